//! For the build scripts of tests: compiles their kernels with Rust-CUDA in place of our builder.

use std::path::{Path, PathBuf};
use std::{env, fs};

use warpsync_build::rust_cuda::build;
use warpsync_build::rust_cuda::cuda_builder::{CudaBuilder, DebugInfo};

/// Leaves `NAME-smNN.ptx` in `OUT_DIR`. With the name `warpsync_ptx`, `include_ptx!` takes them.
#[allow(dead_code, reason = "one build script wants lines")]
pub fn embed(folder: impl AsRef<Path>, name: &str, targets: &[u32]) {
    embed_with(DebugInfo::None, folder.as_ref(), name, targets);
}

pub fn embed_with(debug: DebugInfo, folder: &Path, name: &str, targets: &[u32]) {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut rows = String::new();
    for target in targets {
        let file = format!("{name}-sm{target}.ptx");
        let arch = format!("compute_{target}").parse().expect("Rust-CUDA knows the target");
        let builder = CudaBuilder::new(folder).arch(arch).debug(debug).copy_to(out.join(&file));
        build(builder).unwrap_or_else(|error| panic!("{error}"));
        rows += &format!("({target}, include_str!({file:?})),");
    }
    fs::write(out.join(format!("{name}.rs")), format!("[{rows}]")).expect("OUT_DIR is writable");
}
