//! Why a build failed.

use std::io;
use std::path::{Path, PathBuf};

use warpsync_module::target::TARGETS;

const SAME_NAME: &str = "if these are kernels, rename one: PTX has no modules, so a kernel's name \
                         must differ from every other in its crate and in the crates that it uses";

/// What rustc prints for the usual slips in a kernel crate, and what to do about each.
const HINTS: [(&str, &str); 4] = [
    ("` is already defined", SAME_NAME),
    ("symbol multiply defined", SAME_NAME),
    (
        "can't find crate for `std`",
        "a kernel crate, and all it depends on, must be `#![no_std]`. Name a feature that is for the \
         host alone in `Builder::one_sided_feature`",
    ),
    (
        "`#[panic_handler]` function required",
        "add `warpsync_kernels::panic_handler!();` to the kernel crate",
    ),
];

/// Why a kernel crate could not be compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder holds no crate.
    #[error("{} does not exist: `Builder::new` takes the folder of the kernel crate", .0.display())]
    NoCrate(PathBuf),
    /// The build script's crate was packaged or vendored, which leaves out the crates inside it.
    #[error(
        "{} does not exist, because `cargo package` and `cargo vendor` leave a crate's inner crates \
         out. To publish a program with its kernels, write the PTX of `Builder::build` to a file in \
         the package, and embed that with `Ptx::new(&[(75, include_str!(FILE))])`",
        .0.display()
    )]
    LeftOutOfPackage(PathBuf),
    /// `WARPSYNC_TOOLCHAIN` names a folder that holds no toolchain.
    #[error(
        "WARPSYNC_TOOLCHAIN is {}, which has no bin/rustc: give the absolute path of a toolchain's root",
        .0.display()
    )]
    NoToolchain(PathBuf),
    /// The kernel crate would be compiled with other dependencies for the GPU than for the host.
    #[error(
        "the [patch] section of {} would not apply on the GPU, because the kernel crate is outside \
         that workspace: add it to `members` in a [workspace] section there",
        .0.display()
    )]
    OutsideWorkspace(PathBuf),
    /// One of the user's crates would be another program on the GPU than on the simulator.
    #[error(
        "the feature `{feature}` of {} is on for {side} only, so the GPU would not run what the \
         simulator checks. Enable it for both, or if no kernel depends on it, say so with \
         `Builder::one_sided_feature(\"{feature}\")`",
        .manifest.display()
    )]
    #[non_exhaustive]
    OneSidedFeature {
        /// The crate's manifest.
        manifest: PathBuf,
        /// The feature's name.
        feature: String,
        /// Where it is on.
        side: &'static str,
    },
    /// The kernel crate reads a variable whose value a build script cannot know.
    #[error(
        "the kernel crate reads the variable {0}, which cargo overwrites for a build script, so the \
         GPU might get another value than the simulator: use another name"
    )]
    OverwrittenVariable(String),
    /// The toolchain lacks components.
    #[error(
        "compiling kernels for the GPU needs {names}, which the toolchain at {sysroot} lacks. Run\n    \
         rustup component add {names} --toolchain {version}\n\
         or install conda-forge's toolchain and point WARPSYNC_TOOLCHAIN at it:\n    \
         micromamba create -p ./rust-gpu -c conda-forge --no-deps rust={version} \
         rust-src={version} rust-std-x86_64-unknown-linux-gnu={version}",
        names = .components.join(" "),
        sysroot = .sysroot.display(),
        version = crate::toolchain::VERSION,
    )]
    #[non_exhaustive]
    MissingComponents {
        /// Their rustup names.
        components: Vec<&'static str>,
        /// The toolchain's root.
        sysroot: PathBuf,
    },
    /// The toolchain is not the version whose unstable flags and intrinsics warpsync uses.
    #[error(
        "compiling kernels for the GPU needs Rust {version}, but this is {0}. Name {version} in \
         rust-toolchain.toml, or point WARPSYNC_TOOLCHAIN at the root of that toolchain",
        version = crate::toolchain::VERSION,
    )]
    WrongVersion(String),
    /// A target that the builder cannot compile for.
    #[error(
        "cannot compile for sm_{0}: the targets are {all}; newer GPUs run any of them",
        all = Vec::from_iter(TARGETS.iter().map(|target| target.sm.to_string())).join(", ")
    )]
    UnsupportedTarget(u32),
    /// Cargo failed; this is what it and rustc printed.
    #[error("the kernel crate did not compile for the GPU:\n{0}")]
    Compile(String),
    /// A kernel uses an operation that neither the GPU nor `core` has.
    #[error("the GPU has no instruction for the operation `{operation}` in {function}")]
    #[non_exhaustive]
    NoInstruction {
        /// LLVM's name for it.
        operation: String,
        /// The symbol of the function that it was compiled into.
        function: String,
    },
    /// A kernel uses an `extern` function or static that nothing defines.
    #[error(
        "`{0}` is not defined on the GPU, so the driver would refuse every kernel of the crate. \
         Define it, or if you link it in yourself, say so with `Builder::linked_later(\"{0}\")`"
    )]
    Undefined(String),
    /// A kernel is past a limit of PTX, for which the driver would refuse every kernel of the crate.
    #[error(
        "the kernel `{kernel}` needs {bytes} bytes of {of}, and the limit is {limit}: keep large data \
         in a buffer"
    )]
    #[non_exhaustive]
    TooLarge {
        /// Its name.
        kernel: String,
        /// What it needs too much of.
        of: &'static str,
        /// How much it needs.
        bytes: u64,
        /// How much it can have.
        limit: u64,
    },
    /// The PTX, most likely that of an `asm!`, could not be read for the builder's repairs.
    #[error("cannot read line {line} of the PTX, because {reason}:\n    {text}")]
    #[non_exhaustive]
    UnreadablePtx {
        /// The line's number.
        line: usize,
        /// The line.
        text: String,
        /// What is wrong with it.
        reason: String,
    },
    /// There is no `OUT_DIR`.
    #[error("OUT_DIR is not set: outside a build script, call `target_dir` and `build`")]
    NotInBuildScript,
    /// A file or program could not be used.
    #[error("{}: {source}", .path.display())]
    #[non_exhaustive]
    Io {
        /// Which one.
        path: PathBuf,
        /// What went wrong.
        source: io::Error,
    },
}

impl Error {
    /// What cargo printed, with a hint if the cause is a known one.
    pub(crate) fn compile(stderr: &[u8]) -> Self {
        let mut text = String::from_utf8_lossy(stderr).trim_end().to_owned();
        if let Some((_, hint)) = HINTS.iter().find(|(symptom, _)| text.contains(symptom)) {
            text += &format!("\nhelp: {hint}");
        }
        Self::Compile(text)
    }

    /// Quotes the line of `ptx` that could not be read.
    pub(crate) fn unreadable(ptx: &str) -> impl FnOnce(warpsync_module::ptx::Error) -> Self {
        |error| {
            let line = error.line as usize;
            let text = ptx.lines().nth(line - 1).unwrap_or_default().trim().into();
            Self::UnreadablePtx { line, text, reason: error.reason }
        }
    }

    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { path: path.into(), source }
    }
}
