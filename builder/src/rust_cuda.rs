//! Compiles a kernel crate with [Rust-CUDA](https://github.com/Rust-GPU/rust-cuda) in place of
//! rustc's own GPU target.
//!
//! It needs that project's current source, patched in over its 2021 releases.

use std::path::{Path, PathBuf};

pub use cuda_builder;
use cuda_builder::CudaBuilder;
use warpsync_module::manifest::Compiler;

use crate::files::{read, take_turn, write};
use crate::{Error, default_target_dir, inputs, out_dir, repairs, symbols};

const FLAGS: [&str; 6] = [
    // Jump threading copies a barrier or vote into both arms of a branch.
    "-Zmir-enable-passes=-JumpThreading",
    // The LLVM 7 inside Rust-CUDA copies barriers too. The passes below copy no call.
    "-Cno-prepopulate-passes",
    // Rust-CUDA stores a count of 64 or 128 bits into its `u32` whole. `sroa` drops such a store,
    // so `gvn` must first hand the count to its users.
    "-Cpasses=gvn sroa early-cse",
    // So it inlines nothing, and rustc must. libnvvm takes a struct that crosses a call apart
    // into bytes, and a pointer in it loses its address space.
    "-Zinline-mir-hint-threshold=100000",
    "-Zinline-mir-forwarder-threshold=100000",
    "-Zinline-mir-threshold=100000",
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
/// off `fma_contraction` and `override_libm`, which give other results than Rust's. The PTX then
/// gets the launch bounds, repairs and checks that [`Builder`](crate::Builder) applies. The result
/// is its path: that of `copy_to`, if there is one.
///
/// The kernel crate must depend on `warpsync-kernels` directly.
pub fn build(mut builder: CudaBuilder) -> Result<PathBuf, Error> {
    // Taken, so that no unrepaired PTX ever lies there.
    let copy = builder.ptx_file_copy_path.take();
    // All builds of a workspace share `cuda_builder`'s folder.
    let _turn = out_dir().ok().map(|out| take_turn(&default_target_dir(&out))).transpose()?;
    let exact = builder.fma_contraction(false).override_libm(false);
    let built = exact.release(true).build_args(&arguments()).build();
    let raw = built.map_err(|error| Error::Compile(format!("cuda_builder: {error}")))?;
    watch_inputs(&raw)?;
    let path = copy.unwrap_or_else(|| raw.with_extension("warpsync.ptx"));
    let text = repairs::finish(
        &repairs::nvvm::mended(&read(&raw)?),
        Compiler::RustCuda,
        &repairs::Limits::default(),
    )?;
    symbols::require_distinct(&text)?;
    write(&path, &text)?;
    Ok(path)
}

/// `cuda_builder` replaces `RUSTFLAGS`, so the flags go into the profile.
fn arguments() -> Vec<String> {
    let flags = format!("rustflags={FLAGS:?}");
    // Unoptimized or incremental, Rust-CUDA passes parameters otherwise than it declares them.
    let settings = ["opt-level=3", "incremental=false", "codegen-units=1"];
    let profile = settings.into_iter().chain([&flags, "build-override.rustflags=[]"]);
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
    for file in inputs::prerequisites(&read(&ptx.with_extension("d"))?) {
        println!("cargo::rerun-if-changed={}", file.display());
    }
    Ok(())
}
