//! Declares the names of `cuda_builder` that `warpsync-build` uses, so that CI can check its types
//! with no Rust-CUDA. Nothing is ever linked against it.

use std::path::PathBuf;

pub struct CudaBuilder {
    pub ptx_file_copy_path: Option<PathBuf>,
}

macro_rules! declare {
    ($([$($signature:tt)*])*) => { $(#[allow(unused_variables)] pub $($signature)* { loop {} })* };
}

impl CudaBuilder {
    declare! {
        [fn release(self, on: bool) -> Self]
        [fn fma_contraction(self, on: bool) -> Self]
        [fn override_libm(self, on: bool) -> Self]
        [fn build_args(self, arguments: &[impl AsRef<str>]) -> Self]
        [fn build(self) -> std::io::Result<PathBuf>]
    }
}
