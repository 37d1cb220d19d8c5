//! Compiles a warpsync kernel crate to PTX, with rustc's own `nvptx64-nvidia-cuda` target.
//!
//! In the `build.rs` of the crate that launches the kernels:
//!
//! ```no_run
//! warpsync_build::Builder::new("kernels").embed();
//! ```
//!
//! and in that crate, `static PTX: warpsync::Ptx = warpsync::include_ptx!();`.
//!
//! The toolchain must be Rust 1.95 or 1.96, with the `rust-src` and `llvm-tools` components. It is the
//! one whose root `WARPSYNC_TOOLCHAIN` names; else the one that runs the build; else the first such
//! on `PATH` or among rustup's. Nothing is installed. `WARPSYNC_TRY_UNTESTED_RUST=1` tries a newer one.
//!
//! The kernels get the `Cargo.lock` and `[patch]` section of the workspace that is being built.
//! Optimization, debug information and `rustflags` are the builder's own,
//! whatever your profile says; `overflow-checks` and `debug-assertions` follow your release profile.

mod cargo;
mod error;
mod files;
mod header;
mod host;
mod inputs;
mod llvm;
#[cfg(any(test, feature = "rust-cuda"))]
mod nvvm;
mod releases;
mod repairs;
#[cfg(feature = "rust-cuda")]
pub mod rust_cuda;
mod symbols;
mod sysroot;
mod toolchain;
mod workspace;

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::{env, fs, process, thread};

use warpsync_module::identity::one_sided_mark;
use warpsync_module::manifest::Compiler;
use warpsync_module::ptx::Module;
use warpsync_module::target::Target;

pub use error::Error;
use files::{take_turn, write};
use host::Host;
use toolchain::Toolchain;
use workspace::{Request, Workspace};

/// The inner cargo's target folder. It keeps the GPU targets apart by their flags, and compiles the
/// macros once for all.
const WORK: &str = "kernels";

/// Says which kernel crate to compile, and how.
#[derive(Clone, Debug)]
pub struct Builder {
    path: PathBuf,
    targets: Vec<u32>,
    features: Vec<String>,
    default_features: bool,
    one_sided: Vec<String>,
    line_info: bool,
    limits: repairs::Limits,
    target_dir: Option<PathBuf>,
    enabled: bool,
}

/// The PTX of a kernel crate for one GPU generation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Image {
    /// The compute capability, as in `sm_75`.
    pub target: u32,
    /// The PTX text.
    pub ptx: String,
    /// Every file that the PTX was made from.
    pub inputs: Vec<PathBuf>,
    /// Every environment variable that it depends on.
    pub variables: Vec<String>,
}

impl Image {
    /// A C header with the parameters, shared memory and launch rules of each `#[kernel]` in the PTX.
    pub fn c_header(&self) -> Result<String, Error> {
        Ok(header::of(&Module::parse(&self.ptx).map_err(Error::unreadable(&self.ptx))?))
    }
}

impl Builder {
    /// A builder for the crate in the folder `path`.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().into(),
            targets: vec![Target::OLDEST.sm],
            features: vec![],
            default_features: true,
            one_sided: vec!["std".into()],
            line_info: true,
            limits: repairs::Limits::default(),
            target_dir: None,
            enabled: cuda_enabled(),
        }
    }

    /// The compute capabilities to compile for; the host loads the newest that the GPU can run.
    ///
    /// The default, `[75]`, runs everywhere. Add 80 for faster integer reductions, and for copies
    /// and split barriers in hardware. Add 90 for clusters, bulk copies and dependent launches.
    #[must_use]
    pub fn targets(mut self, targets: &[u32]) -> Self {
        self.targets = targets.into();
        self
    }

    /// Enables a feature of the kernel crate.
    ///
    /// [`embed`](Self::embed) needs no telling: it enables those that the calling crate enables, and
    /// refuses any other, since the GPU would not run what the simulator checks.
    #[must_use]
    pub fn feature(mut self, name: &str) -> Self {
        self.features.push(name.into());
        self
    }

    /// Lets a feature be on for the host or for the GPU alone, because no kernel depends on it.
    ///
    /// [`embed`](Self::embed) then does not pass it on, and a launch does not compare it. A feature
    /// called `std` is always such a one.
    #[must_use]
    pub fn one_sided_feature(mut self, name: &str) -> Self {
        self.one_sided.push(name.into());
        self
    }

    /// Whether the PTX names your source lines, for reports. By default it does; the instructions are
    /// the same either way.
    #[must_use]
    pub fn line_info(mut self, line_info: bool) -> Self {
        self.line_info = line_info;
        self
    }

    /// The stack that each thread gets for recursion: 32 KiB by default, and less than 512 KiB.
    ///
    /// A GPU sets that aside for all the threads that it can hold, if a kernel of the crate recurses.
    #[must_use]
    pub fn stack_bytes(mut self, bytes: usize) -> Self {
        self.limits.recursion_bytes = bytes as u64;
        self
    }

    /// Lets a symbol stay undefined, because you link the PTX with a module that defines it.
    #[must_use]
    pub fn linked_later(mut self, symbol: &str) -> Self {
        self.limits.linked_later.push(symbol.into());
        self
    }

    /// Where to keep intermediate files. The default is `nvptx` in cargo's target folder.
    #[must_use]
    pub fn target_dir(mut self, path: impl AsRef<Path>) -> Self {
        self.target_dir = Some(path.as_ref().into());
        self
    }

    /// Whether [`embed`](Self::embed) compiles. By default it does when the calling crate's `cuda`
    /// feature is on; a program that always uses a GPU passes `true`.
    #[must_use]
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.enabled = enabled;
        self
    }

    /// Compiles the crate for each target.
    pub fn build(&self) -> Result<Vec<Image>, Error> {
        let targets = self.checked_targets()?;
        self.compile(&Toolchain::find()?, &targets, &Host::default())
    }

    /// For a build script: makes the PTX available to `warpsync::include_ptx!`.
    ///
    /// It compiles only if [`enabled`](Self::enabled), so that a simulator-only build needs no GPU
    /// toolchain. On failure it prints the cause and ends the build script.
    pub fn embed(&self) {
        if let Err(error) = self.try_embed() {
            eprintln!("error: {error}");
            process::exit(1);
        }
    }

    fn try_embed(&self) -> Result<(), Error> {
        println!("cargo::rerun-if-env-changed={}", toolchain::CHOSEN);
        println!("cargo::rerun-if-env-changed={}", toolchain::TRY_UNTESTED);
        let images = if self.enabled { self.build_as_for_host()? } else { Vec::new() };
        for input in images.iter().flat_map(|image| &image.inputs) {
            println!("cargo::rerun-if-changed={}", input.display());
        }
        for variable in images.iter().flat_map(|image| &image.variables) {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        write_includes("warpsync_ptx", &images)
    }

    /// Builds the very program that the calling crate runs on the simulator.
    fn build_as_for_host(&self) -> Result<Vec<Image>, Error> {
        let (targets, toolchain) = (self.checked_targets()?, Toolchain::find()?);
        if let Some(release) = &toolchain.untested {
            println!("cargo::warning={}", error::untested_warning(release));
        }
        let host = Host::find(&toolchain, &self.manifest(), &self.own_target_dir()?.join(WORK))?;
        let mut builder = self.clone();
        if let Some(features) = host.features_of(&self.manifest()) {
            builder.default_features = false;
            builder
                .features
                .extend(features.iter().filter(|name| !self.one_sided.contains(name)).cloned());
        }
        builder.compile(&toolchain, &targets, &host)
    }

    /// The mistakes that need no toolchain to be seen come first.
    fn checked_targets(&self) -> Result<Vec<Target>, Error> {
        if !self.manifest().is_file() {
            // A build script runs in its crate's folder.
            let packaged = ["Cargo.toml.orig", ".cargo-checksum.json"]
                .iter()
                .any(|file| Path::new(file).exists());
            let error = if packaged { Error::LeftOutOfPackage } else { Error::NoCrate };
            return Err(error(self.manifest()));
        }
        self.targets
            .iter()
            .map(|&sm| Target::find(sm).ok_or(Error::UnsupportedTarget(sm)))
            .collect()
    }

    fn compile(
        &self,
        toolchain: &Toolchain,
        targets: &[Target],
        host: &Host,
    ) -> Result<Vec<Image>, Error> {
        let (target_dir, manifest) = (self.own_target_dir()?, &self.manifest());
        let workspace = Workspace::of(toolchain, manifest)?;
        let request = Request {
            manifest,
            features: &self.features,
            default_features: self.default_features,
            under: host.kernels_under.as_ref(),
        };
        let sysroot = sysroot::prepare(toolchain, &target_dir)?;
        let work = target_dir.join(WORK);
        let image = |target: Target| {
            let turn = take_turn(&work)?;
            let build = cargo::build(&request, toolchain, &sysroot, &work, target)?;
            host.require_same_features(&build, &self.one_sided)?;
            let mut inputs = inputs::files(&build, &workspace, &work)?;
            inputs.extend(host.inputs.iter().filter(|file| file.exists()).cloned());
            let variables = inputs::variables(&build)?;
            // The next run of cargo overwrites the archive, so LLVM works on a copy.
            let name = build.archive.file_stem().unwrap_or_default().display();
            let own = work.join(format!("{name}-sm{}", target.sm));
            let (_own_turn, archive) = (take_turn(&own)?, own.join("crates.a"));
            fs::copy(&build.archive, &archive).map_err(Error::io(&archive))?;
            drop(turn);
            let library_crates = self.line_info.then(|| build.library_crates());
            let ptx = llvm::compile(toolchain, &archive, &own, target, library_crates.as_deref())?;
            let ptx = repairs::finish(&ptx, Compiler::Rustc, &self.limits)?
                + &one_sided_mark(self.one_sided.iter().map(String::as_str));
            symbols::require_distinct(&ptx)?;
            Ok(Image { target: target.sm, ptx, inputs, variables })
        };
        thread::scope(|scope| {
            let jobs = Vec::from_iter(targets.iter().map(|&it| scope.spawn(move || image(it))));
            jobs.into_iter().map(|job| job.join().unwrap_or_else(|it| resume_unwind(it))).collect()
        })
    }

    fn own_target_dir(&self) -> Result<PathBuf, Error> {
        match &self.target_dir {
            Some(path) => std::path::absolute(path).map_err(Error::io(path)),
            None => Ok(default_target_dir(&out_dir()?)),
        }
    }

    fn manifest(&self) -> PathBuf {
        self.path.join("Cargo.toml")
    }
}

/// `OUT_DIR` is `<target>/<profile>/build/<crate>/out`, and changes with the profile and features.
/// Compiling `core` takes half a minute, so it is kept where all builds share it.
fn default_target_dir(out: &Path) -> PathBuf {
    let usual = out.ancestors().nth(2).is_some_and(|folder| folder.ends_with("build"));
    out.ancestors().nth(4).filter(|_| usual).unwrap_or(out).join("nvptx")
}

fn cuda_enabled() -> bool {
    env::var_os("CARGO_FEATURE_CUDA").is_some()
}

fn out_dir() -> Result<PathBuf, Error> {
    env::var_os("OUT_DIR").map(PathBuf::from).ok_or(Error::NotInBuildScript)
}

/// Writes the images to `OUT_DIR`, and `<name>.rs`: an array of `(target, text)` that includes them.
fn write_includes(name: &str, images: &[Image]) -> Result<(), Error> {
    let out = out_dir()?;
    let mut rows = String::new();
    for Image { target, ptx, .. } in images {
        let file = format!("{name}-sm{target}.ptx");
        write(&out.join(&file), ptx)?;
        rows += &format!("({target}, include_str!({file:?})),");
    }
    write(&out.join(format!("{name}.rs")), &format!("[{rows}]"))
}
