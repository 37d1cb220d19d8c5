//! Compiles a kernel crate with [Rust-CUDA](https://github.com/Rust-GPU/rust-cuda) in place of
//! rustc's own GPU target.
//!
//! It needs that project's current source, patched in over its 2021 releases.

mod backend;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io, mem};

use backend::Backend;
pub use cuda_builder;
use cuda_builder::{CudaBuilder, DebugInfo};
use warpsync_module::manifest::Compiler;

use crate::files::{read, take_turn, write};
use crate::{Error, default_target_dir, inputs, nvvm, out_dir, repairs, symbols};

const FLAGS: [&str; 6] = [
    // Jump threading copies a barrier or vote into both arms of a branch.
    "-Zmir-enable-passes=-JumpThreading",
    // A pass would make use of the faults that are yet to be mended.
    "-Cno-prepopulate-passes",
    // The repairs find some functions of `core` by name.
    "-Zinline-mir=no",
    "-Csymbol-mangling-version=v0",
    // Some casts are gone from the module.
    "--emit=mir",
    // Only this tells which of a crate's builds was linked.
    "-Zbinary-dep-depinfo",
];

/// For a build script: what [`CudaBuilder::build`] does, made right for kernels that use warpsync.
///
/// ```no_run
/// use warpsync_build::rust_cuda::{self, cuda_builder::CudaBuilder};
///
/// let ptx = rust_cuda::build(CudaBuilder::new("kernels"))?;
/// println!("cargo::rustc-env=KERNELS={}", ptx.display());
/// # Ok::<(), warpsync_build::Error>(())
/// ```
///
/// It adds the flags that keep a barrier from being duplicated, builds in release mode, and turns
/// off `fma_contraction` and `override_libm`, which give other results than Rust's. It mends the
/// arithmetic that Rust-CUDA gets wrong, and has a panic report its line. The PTX then gets the
/// launch bounds, repairs and checks that [`Builder`](crate::Builder) applies. The result is its
/// path: that of `copy_to`, if there is one.
///
/// With `debug(DebugInfo::LineTables)`, the PTX names your source lines, and so does a time limit's report.
///
/// The kernel crate must depend on `warpsync-kernels` directly.
pub fn build(mut builder: CudaBuilder) -> Result<PathBuf, Error> {
    // Taken, so that nothing unrepaired ever lies there.
    let (copy, module_copy) = (builder.ptx_file_copy_path.take(), builder.final_module_path.take());
    let backend = Backend::new(&builder)?;
    let work = match out_dir() {
        Ok(out) => default_target_dir(&out),
        Err(_) => env::current_dir().map_err(Error::io(".".as_ref()))?.join("target/nvptx"),
    };
    // All builds of a workspace share `cuda_builder`'s folder.
    let _turn = take_turn(&work)?;
    let raw = link(builder, &work)?;
    watch_inputs(&raw)?;
    let mended = nvvm::mend(&read(&linked(&raw))?, &casts(&raw)?)?;
    if let Some(path) = module_copy {
        write(&path, &mended)?;
    }
    let path = copy.unwrap_or_else(|| raw.with_extension("warpsync.ptx"));
    let text = repairs::finish(
        &repairs::nvvm::mended(&backend.compile(&mended, &raw)?),
        Compiler::RustCuda,
        &repairs::Limits::default(),
    )?;
    symbols::require_distinct(&text)?;
    write(&path, &text)?;
    Ok(path)
}

/// Where the linked module is kept that this PTX came from.
fn linked(ptx: &Path) -> PathBuf {
    ptx.with_extension("linked.ll")
}

/// The casts in the crates that went into this PTX.
fn casts(ptx: &Path) -> Result<nvvm::Casts, Error> {
    let rules = as_written(ptx).with_extension("d");
    let mut casts = nvvm::Casts::default();
    for (crate_name, path) in nvvm::mir_files(&rules, &read(&rules)?) {
        casts.read(&crate_name, &read(&path)?);
    }
    casts.require_sample()?;
    Ok(casts)
}

/// Where rustc wrote the file that cargo has linked here.
fn as_written(ptx: &Path) -> PathBuf {
    ptx.with_file_name("deps").join(ptx.file_name().unwrap_or_default())
}

/// Runs `cuda_builder` for the module that it links. Its PTX, whose path this returns, is not used.
fn link(mut builder: CudaBuilder, work: &Path) -> Result<PathBuf, Error> {
    // The path is among the flags of every crate, so one for each kernel crate would build all anew.
    let written = work.join("rust-cuda.ll");
    if written.to_string_lossy().contains(char::is_whitespace) {
        return Err(Error::SpaceInTargetFolder(work.into()));
    }
    // What lies there is from another build.
    if written.exists() {
        fs::remove_file(&written).map_err(Error::io(&written))?;
    }
    let has_lines = mem::replace(&mut builder.debug, DebugInfo::None) != DebugInfo::None;
    let exact = builder.fma_contraction(false).override_libm(false).release(true);
    let built = exact
        .nvvm_opts(false)
        .final_module_path(&written)
        .build_args(&arguments(has_lines))
        .build();
    let ptx = built.map_err(|error| Error::Compile(format!("cuda_builder: {error}")))?;
    // Cargo compiles only what has changed. The two files have one date to show that they match.
    let (kept, date) = (linked(&ptx), |path: &Path| fs::metadata(path)?.modified());
    if written.exists() {
        let keep = || -> io::Result<()> {
            fs::copy(&written, &kept)?;
            File::options().append(true).open(&kept)?.set_modified(date(&ptx)?)
        };
        keep().map_err(Error::io(&kept))?;
    }
    if date(&kept).ok() != date(&ptx).ok() {
        let cargos = as_written(&ptx);
        fs::remove_file(&cargos).map_err(Error::io(&cargos))?;
        return Err(Error::Compile("an earlier build was cut short: build again".into()));
    }
    Ok(ptx)
}

/// `cuda_builder` replaces `RUSTFLAGS`, so the flags go into the profile.
fn arguments(has_lines: bool) -> Vec<String> {
    let flags = format!("rustflags={FLAGS:?}");
    // Unoptimized or incremental, Rust-CUDA passes parameters otherwise than it declares them.
    let settings = ["opt-level=3", "incremental=false", "codegen-units=1"];
    // With lines in `cuda_std`, LLVM 7 refuses its intrinsics.
    let lines = [if has_lines { "debug=1" } else { "debug=0" }, "package.cuda_std.debug=0"];
    let profile = settings.into_iter().chain(lines).chain([&flags, "build-override.rustflags=[]"]);
    let others = [
        "--features=warpsync-kernels/rust-cuda".into(),
        "-Zprofile-rustflags".into(),
        // The build script of `warpsync-kernels` refuses a build without it.
        format!("--config=env.WARPSYNC_RUST_CUDA_FLAGS={:?}", FLAGS.join(" ")),
    ];
    profile.map(|setting| format!("--config=profile.release.{setting}")).chain(others).collect()
}

/// `cuda_builder` watches only the kernel crate's own folder, so an edit elsewhere would be missed.
fn watch_inputs(ptx: &Path) -> Result<(), Error> {
    let inputs = inputs::prerequisites(&read(&ptx.with_extension("d"))?);
    // What this build wrote would look like an edit made since it began.
    let target_dir = ptx.ancestors().nth(3).unwrap_or(ptx);
    for file in inputs.iter().filter(|file| !file.starts_with(target_dir)) {
        println!("cargo::rerun-if-changed={}", file.display());
    }
    Ok(())
}
