//! Why a build failed.

use std::io;
use std::path::{Path, PathBuf};

use warpsync_module::target::TARGETS;

use crate::releases::TESTED;

const SAME_NAME: &str = "if these are kernels, rename one: PTX has no modules, so a kernel's name \
                         must differ from every other in its crate and in the crates that it uses";

/// What rustc prints for the usual slips in a kernel crate, and what to do about each.
const HINTS: [(&str, &str); 3] = [
    ("` is already defined", SAME_NAME),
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
    /// The build script's crate is a dependency, and the workspace that depends on it was not found.
    #[error(
        "{} is built for another workspace, whose Cargo.lock and [patch] the kernels must get, but \
         that workspace was not found: run cargo in its folder, or keep the target folder inside it",
        .0.display()
    )]
    UnknownWorkspace(PathBuf),
    /// The GPU would get a version of a dependency that the host does not have.
    #[error(
        "the GPU would get the published {package}, but {} has another: a patch must be in the \
         workspace's manifest or its .cargo/config.toml, and not on cargo's command line",
        .lock.display()
    )]
    #[non_exhaustive]
    OtherDependency {
        /// Its name and version.
        package: String,
        /// The host's lock file.
        lock: PathBuf,
    },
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
         rustup component add {names} --toolchain {toolchain}\n{conda}",
        names = .components.join(" "),
        sysroot = .sysroot.display(),
        toolchain = rustup_name(.sysroot, .release),
        conda = from_conda(),
    )]
    #[non_exhaustive]
    MissingComponents {
        /// Their rustup names.
        components: Vec<&'static str>,
        /// The toolchain's root.
        sysroot: PathBuf,
        /// Its version.
        release: String,
    },
    /// The toolchain is older than those whose unstable flags and intrinsics warpsync uses.
    #[error("Rust {0} is too old to compile kernels for the GPU. {advice}", advice = get_tested())]
    WrongVersion(String),
    /// The toolchain is newer than those, and no other was found.
    #[error(
        "warpsync has not been tested with Rust {0}, which may compile kernels wrongly. {advice}\n\
         To try Rust {0} all the same, set WARPSYNC_TRY_UNTESTED_RUST=1",
        advice = get_tested()
    )]
    UntestedVersion(String),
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
    /// One of LLVM's programs crashed, or refused its input.
    #[error(
        "LLVM's {program} failed{}: {cause}\nThe GPU target cannot compile something in the kernel \
         crate, as it is written. Its input is in {}",
        .function.as_ref().map_or(String::new(), |name| format!(" in {name}")),
        .folder.display()
    )]
    #[non_exhaustive]
    Llvm {
        /// Which one.
        program: String,
        /// The symbol that it was compiling.
        function: Option<String>,
        /// What it said.
        cause: String,
        /// Where its input is.
        folder: PathBuf,
    },
    /// One of the builder's passes did not find what it rewrites.
    #[error(
        "LLVM's text is not as the builder knows it, at `{0}`, so the PTX could be wrong or slow. If \
         Rust, or the crate that this names, is newer than warpsync, use an older one"
    )]
    PatternGone(String),
    /// Under Rust-CUDA, a kernel uses an operation that would be wrong and cannot be mended.
    #[error("Rust-CUDA would compute {operation} wrongly, in {function}")]
    #[non_exhaustive]
    WrongUnderRustCuda {
        /// What it is.
        operation: String,
        /// Where it stands.
        function: String,
    },
    /// The build under Rust-CUDA found no `opt` of LLVM 7.
    #[error("LLVM 7's `opt` was not found: set LLVM_CONFIG to the `llvm-config` beside it")]
    NoLlvm7,
    /// Rust-CUDA cannot be given a path that has a space.
    #[error(
        "Rust-CUDA cannot write its module to {}, since the path has a space: move the project",
        .0.display()
    )]
    SpaceInTargetFolder(PathBuf),
    /// A kernel has the name of a routine that the compiler calls.
    #[error(
        "a kernel cannot be named `{0}` here: the compiler calls a routine of that name, as it does \
         `fmod` for `%` and `memcmp` to compare slices. Rename the kernel"
    )]
    NamedAsRoutine(String),
    /// Two things would have one symbol, for which the driver would refuse every kernel of the crate.
    #[error(
        "the name `{0}` is taken, by PTX itself or by a symbol that warpsync makes, such as that of a \
         shared array: rename the kernel, function or static that has it"
    )]
    NameTaken(String),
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

fn from_conda() -> String {
    let version = format!("1.{}", TESTED[TESTED.len() - 1]);
    format!(
        "or install conda-forge's toolchain and point WARPSYNC_TOOLCHAIN at it:\n    \
         micromamba create -p ./rust-gpu -c conda-forge --no-deps rust={version} \
         rust-src={version} rust-std-x86_64-unknown-linux-gnu={version}"
    )
}

/// rustup keeps `stable` apart from the same release by its number.
fn rustup_name(sysroot: &Path, release: &str) -> String {
    let is_rustups = sysroot.parent().is_some_and(|folder| folder.ends_with("toolchains"));
    sysroot.file_name().filter(|_| is_rustups).map_or(release.into(), |it| it.display().to_string())
}

fn get_tested() -> String {
    let tested = TESTED.map(|minor| format!("1.{minor}"));
    format!(
        "Kernels are compiled with Rust {}, whichever builds the host. Install one, and unless \
         WARPSYNC_TOOLCHAIN names another, the builder finds it:\n    \
         rustup toolchain install {} --profile minimal --component rust-src,llvm-tools\n{}",
        tested.join(" or "),
        tested[tested.len() - 1],
        from_conda()
    )
}

pub(crate) fn untested_warning(release: &str) -> String {
    format!(
        "the kernels are compiled with Rust {release}, which warpsync has not been tested with: \
         compare the results of their PTX with those of their source"
    )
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

    /// Two crates export this symbol.
    pub(crate) fn defined_twice(symbol: &str) -> Self {
        Self::compile(format!("error: symbol `{symbol}` is already defined").as_bytes())
    }

    /// Finds the cause in what one of LLVM's programs printed, which may be a whole stack dump.
    pub(crate) fn llvm(self, program: &str, folder: &Path) -> Self {
        let Self::Compile(log) = &self else { return self };
        let after = |words| log.split_once(words).and_then(|(_, rest)| rest.lines().next());
        let node = after("Cannot select: ").map(|it| it.split_once(" = ").map_or(it, |it| it.1));
        let in_pass = log.rsplit_once(" on function ").and_then(|(_, rest)| rest.lines().next());
        let function = after("In function: ").or(in_pass);
        let function = function.map(|name| name.trim_matches(['\'', '"', '@']).to_owned());
        if let Some(text) = after("no libcall available for ").or(node) {
            let words = text.split(' ').take_while(|word| !word.starts_with("0x"));
            let operation = Vec::from_iter(words).join(" ");
            return Self::NoInstruction {
                operation,
                function: function.unwrap_or("a kernel".into()),
            };
        }
        let said = log.split("PLEASE submit").next().unwrap_or_default();
        let said = Vec::from_iter(said.lines().take(8)).join("\n").replace("LLVM ERROR: ", "");
        let cause =
            if said.trim().is_empty() { "it crashed, and gave no cause".into() } else { said };
        Self::Llvm { program: program.into(), function, cause, folder: folder.into() }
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

#[cfg(test)]
mod tests {
    use super::Error;

    #[test]
    fn a_stack_dump_becomes_its_cause_and_its_function() {
        let message =
            |log: &str| Error::compile(log.as_bytes()).llvm("llc", "work".as_ref()).to_string();
        let dump =
            "PLEASE submit a bug report\nStack dump:\n2.\tRunning pass 'A' on function '@f'\n #0";
        let told = message(&format!("LLVM ERROR: no such call\n{dump}"));
        assert!(told.starts_with("LLVM's llc failed in f: no such call\nThe GPU"), "{told}");
        assert!(message(dump).contains("in f: it crashed, and gave no cause"));
    }
}
