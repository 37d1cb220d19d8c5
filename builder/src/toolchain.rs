//! Finds a toolchain that can compile for the GPU, or says what it lacks. It installs nothing.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Error;
use crate::releases::{self, Standing};

/// Names a toolchain's root, to use instead of any other.
pub const CHOSEN: &str = "WARPSYNC_TOOLCHAIN";
/// Lets a release that is newer than the tested ones be tried.
pub const TRY_UNTESTED: &str = "WARPSYNC_TRY_UNTESTED_RUST";
/// The source of `core`, in a toolchain.
const LIBRARY: &str = "lib/rustlib/src/rust/library";

pub struct Toolchain {
    programs: Programs,
    /// The folder of LLVM's programs.
    tools: PathBuf,
    /// The source of `core`.
    pub library: PathBuf,
    /// The commit that rustc was built from.
    pub commit: String,
    /// Its release, if that is not a tested one.
    pub untested: Option<String>,
}

struct Programs {
    cargo: PathBuf,
    rustc: PathBuf,
    /// Whether they are those that run the build.
    are_running: bool,
}

fn setting(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Programs {
    fn running() -> Self {
        let program = |name: &str| setting(&name.to_uppercase()).unwrap_or(name.into());
        Self { cargo: program("cargo"), rustc: program("rustc"), are_running: true }
    }

    fn at(root: &Path) -> Result<Self, Error> {
        let program = |name| root.join("bin").join(name).with_extension(env::consts::EXE_EXTENSION);
        let programs =
            Self { cargo: program("cargo"), rustc: program("rustc"), are_running: false };
        programs.rustc.is_file().then_some(programs).ok_or_else(|| Error::NoToolchain(root.into()))
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        if !self.are_running {
            // Cargo points this at its own toolchain, whose compiler library another would load.
            command.env_remove("LD_LIBRARY_PATH");
        }
        command.env("RUSTC_BOOTSTRAP", "1");
        command
    }

    fn examine(self) -> Result<Toolchain, Error> {
        let ask = |argument| answer(self.command(&self.rustc).arg(argument));
        let about = ask("-vV")?;
        let field = |name| about.lines().find_map(|it| it.strip_prefix(name)).unwrap_or("unknown");
        let release = field("release: ").to_owned();
        let untested = match releases::standing(&release) {
            Standing::Older => return Err(Error::WrongVersion(release)),
            Standing::Tested => None,
            Standing::Untested if setting(TRY_UNTESTED).is_some() => Some(release.clone()),
            Standing::Untested => return Err(Error::UntestedVersion(release)),
        };
        let sysroot = PathBuf::from(ask("--print=sysroot")?);
        let library = sysroot.join(LIBRARY);
        let tools = sysroot.join("lib/rustlib").join(field("host: ")).join("bin");
        let llc = tools.join("llc").with_extension(env::consts::EXE_EXTENSION);
        let parts = [("rust-src", library.join("core")), ("llvm-tools", llc)];
        let components: Vec<_> =
            parts.into_iter().filter(|(_, path)| !path.exists()).map(|(name, _)| name).collect();
        if !components.is_empty() {
            return Err(Error::MissingComponents { components, sysroot, release });
        }
        let commit = field("commit-hash: ").into();
        Ok(Toolchain { programs: self, tools, library, commit, untested })
    }
}

/// The roots of the toolchains on `PATH`, and then of rustup's.
///
/// Each has the source of `core`, so none is a proxy of rustup's, which might download one.
fn installed() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).filter_map(|bin| Some(bin.parent()?.to_owned()));
    let rustup = setting("RUSTUP_HOME").or_else(|| Some(env::home_dir()?.join(".rustup")));
    let entries = rustup.and_then(|home| fs::read_dir(home.join("toolchains")).ok());
    let mut rustups = Vec::from_iter(entries.into_iter().flatten().flatten().map(|it| it.path()));
    rustups.sort();
    on_path
        .chain(rustups)
        .filter(|root| root.is_absolute() && root.join(LIBRARY).is_dir())
        .collect()
}

impl Toolchain {
    /// The chosen one; else the one that runs the build; else any that is tested and complete.
    pub fn find() -> Result<Self, Error> {
        if let Some(root) = setting(CHOSEN) {
            return Programs::at(&root)?.examine();
        }
        let running = Programs::running().examine();
        if setting(TRY_UNTESTED).is_some() {
            return running;
        }
        let usable = |root: &PathBuf| Programs::at(root).and_then(Programs::examine).ok();
        running.or_else(|error| installed().iter().find_map(usable).ok_or(error))
    }

    pub fn cargo(&self) -> Command {
        let mut cargo = self.programs.command(&self.programs.cargo);
        // A wrapper is for the host's code: a coverage tool's adds what the GPU cannot run. Empty
        // values override those in `.cargo/config.toml` too.
        cargo.envs([("RUSTC_WRAPPER", ""), ("RUSTC_WORKSPACE_WRAPPER", "")]);
        cargo.env("RUSTC", &self.programs.rustc);
        cargo
    }

    pub fn rustc(&self) -> Command {
        self.programs.command(&self.programs.rustc)
    }

    /// One of LLVM's programs.
    pub fn tool(&self, name: &str) -> Command {
        self.programs.command(&self.tools.join(name))
    }
}

/// What a program prints when it succeeds.
pub fn answer(command: &mut Command) -> Result<String, Error> {
    let output = command.output().map_err(Error::io(command.get_program().as_ref()))?;
    if !output.status.success() {
        return Err(Error::compile(&output.stderr));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
