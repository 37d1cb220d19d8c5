//! Compiles the Rust kernels a second time, with Rust-CUDA.

use std::path::Path;

use warpsync_build::rust_cuda::build;
use warpsync_build::rust_cuda::cuda_builder::{CudaBuilder, NvvmArch};

pub fn compile_all(cuda: &Path, arch: &str, out: &Path) {
    let compile = |folder: &str, arguments: &[&str]| {
        let builder = CudaBuilder::new(folder).arch(NvvmArch::Compute80).build_args(arguments);
        let ptx = out.join(format!("rust-cuda-{folder}.ptx"));
        build(builder.copy_to(ptx)).unwrap_or_else(|error| panic!("{error}"))
    };
    compile("kernels", &[]);
    let matrix = compile("matrix", &["--features=whole"]);
    crate::compile(cuda, arch, &["-cubin"], &matrix, &matrix.with_extension("cubin"));
}
