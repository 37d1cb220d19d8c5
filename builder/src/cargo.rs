//! One run of cargo, which leaves a kernel crate and all it uses as LLVM bitcode.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::releases::SYSROOT_CRATES;
use crate::toolchain::Toolchain;
use crate::workspace::Request;
use crate::{Error, Target, llvm};

pub const TRIPLE: &str = "nvptx64-nvidia-cuda";

/// Our own crates on the GPU, which are the library even when they come from a folder.
const OURS: [&str; 2] = ["warpsync_kernels", "warpsync_module"];

const FLAGS: [&str; 6] = [
    // Jump threading copies a barrier or ballot into both arms of a branch.
    "-Zmir-enable-passes=-JumpThreading",
    // Leaves unrolling and the like until all crates are one module.
    "-Clinker-plugin-lto",
    // What starts with `_R` is then Rust's, and all else is exported.
    "-Csymbol-mangling-version=v0",
    // Unlike `PROFILE`, these also override `[profile.release.package.NAME]`.
    "-Copt-level=3",
    "-Cdebuginfo=line-directives-only",
    "-Ccodegen-units=1",
];

/// Overrides the user's release profile, which is written for the host.
const PROFILE: [(&str, &str); 8] = [
    ("OPT_LEVEL", "3"),
    ("LTO", "false"),
    ("CODEGEN_UNITS", "1"),
    ("DEBUG", "false"),
    ("INCREMENTAL", "false"),
    ("PANIC", "abort"),
    ("STRIP", "false"),
    // Panic locations must not hold this machine's paths. Diagnostics keep them.
    ("TRIM_PATHS", "object"),
];

/// How the variables start that the outer build set for itself.
const OUTER: [&str; 4] = ["RUSTFLAGS", "CARGO_BUILD_TARGET", "CARGO_FEATURE_", "CARGO_CFG_"];
/// Cargo sets these for a build script, whatever they were for the compiler of the host's code.
pub const OVERWRITTEN: [&str; 7] =
    ["DEBUG", "HOST", "NUM_JOBS", "OPT_LEVEL", "OUT_DIR", "PROFILE", "TARGET"];

/// What cargo said of a build.
pub struct Build {
    pub archive: PathBuf,
    pub messages: Vec<Value>,
}

/// rustc's flags for every crate.
pub fn flags(target: Target) -> Vec<String> {
    let options = llvm::OPTIONS.map(|option| format!("-Cllvm-args={option}"));
    [&FLAGS.map(String::from)[..], &options, &[format!("-Ctarget-cpu={}", target.name)]].concat()
}

pub fn build(
    request: &Request,
    toolchain: &Toolchain,
    sysroot: &Path,
    target_dir: &Path,
    target: Target,
) -> Result<Build, Error> {
    let mut flags = flags(target);
    flags.push(format!("-Ctarget-feature=+ptx{}", target.isa));
    // LLVM must not move an access before `llvm::races` has seen it.
    flags.push("-Cno-prepopulate-passes".into());
    flags.push(format!("--sysroot={}", sysroot.display()));

    let mut cargo = toolchain.cargo();
    for (name, _) in env::vars_os() {
        let outer = OUTER.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
        if outer || OVERWRITTEN.iter().any(|overwritten| name == *overwritten) {
            cargo.env_remove(name);
        }
    }
    cargo
        .envs(PROFILE.map(|(name, value)| (format!("CARGO_PROFILE_RELEASE_{name}"), value)))
        // Each of these three overrides a setting that the user's `.cargo/config.toml` may have.
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env("CARGO_BUILD_BUILD_DIR", target_dir)
        .env("CARGO_BUILD_DEP_INFO_BASEDIR", target_dir.join("unused"))
        .args(["rustc", "--quiet", "--release", "--lib", "--crate-type=staticlib"])
        .args(["-Ztrim-paths", "--target", TRIPLE, "--message-format=json-render-diagnostics"])
        // That is the oldest Rust for the host, which may well be newer than this one.
        .arg("--ignore-rust-version")
        .arg("--target-dir")
        .arg(target_dir);
    request.run(&mut cargo, target_dir, run)
}

fn run(cargo: &mut Command) -> Result<Build, Error> {
    let output = cargo.output().map_err(Error::io(cargo.get_program().as_ref()))?;
    let messages: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().flatten().collect();
    let archive = messages.iter().filter_map(file).rfind(|file| file.ends_with(".a"));
    match archive.filter(|_| output.status.success()).map(PathBuf::from) {
        Some(archive) => Ok(Build { archive, messages }),
        None => Err(Error::compile(&output.stderr)),
    }
}

/// The file that a message says was made.
pub fn file(message: &Value) -> Option<&str> {
    message["filenames"][0].as_str()
}

/// Whether a message is about a crate in a folder, and not one from a registry or a repository.
pub fn is_local(message: &Value) -> bool {
    message["package_id"].as_str().is_some_and(|id| id.starts_with("path+"))
}

/// A crate that was compiled for the GPU.
pub struct Crate<'a> {
    pub name: &'a str,
    pub manifest: &'a Path,
    pub features: Vec<&'a str>,
    /// Whether it is the kernel crate, or another in the user's own folders.
    pub is_users: bool,
}

impl Build {
    pub fn crates(&self) -> impl Iterator<Item = Crate<'_>> {
        self.messages.iter().filter_map(|message| {
            let file = Path::new(file(message)?);
            let name = message["target"]["name"].as_str()?;
            let features = message["features"].as_array()?.iter().filter_map(Value::as_str);
            file.starts_with(self.archive.parent()?).then_some(Crate {
                name,
                manifest: message["manifest_path"].as_str()?.as_ref(),
                features: features.collect(),
                is_users: file == self.archive || is_local(message) && !OURS.contains(&name),
            })
        })
    }

    /// The names of all crates but the user's.
    pub fn library_crates(&self) -> Vec<String> {
        let others = self.crates().filter(|found| !found.is_users).map(|found| found.name.into());
        others.chain(SYSROOT_CRATES.map(|(name, ..)| name.into())).collect()
    }
}
