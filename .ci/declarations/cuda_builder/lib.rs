//! Declares the names of `cuda_builder` that `warpsync-build` uses, so that CI can check its types
//! with no Rust-CUDA. Nothing is ever linked against it.

use std::io::Result;
use std::path::{Path, PathBuf};

pub static LIBDEVICE_BITCODE: &[u8] = &[];

#[derive(Clone, Copy)]
pub struct NvvmArch;

#[derive(PartialEq)]
pub enum DebugInfo {
    None,
}

pub enum NvvmOption {
    Arch(NvvmArch),
    FastDiv,
    FastSqrt,
    Ftz,
    GenLineInfo,
    NoFmaContraction,
}

pub struct CudaBuilder {
    pub arch: NvvmArch,
    pub debug: DebugInfo,
    pub fast_div: bool,
    pub fast_sqrt: bool,
    pub final_module_path: Option<PathBuf>,
    pub ftz: bool,
    pub ptx_file_copy_path: Option<PathBuf>,
}

pub struct NvvmProgram;

macro_rules! declare {
    ($([$($signature:tt)*])*) => { $(#[allow(unused_variables)] pub $($signature)* { loop {} })* };
}

impl CudaBuilder {
    declare! {
        [fn release(self, on: bool) -> Self]
        [fn fma_contraction(self, on: bool) -> Self]
        [fn override_libm(self, on: bool) -> Self]
        [fn nvvm_opts(self, on: bool) -> Self]
        [fn final_module_path(self, path: impl AsRef<Path>) -> Self]
        [fn build_args(self, arguments: &[impl AsRef<str>]) -> Self]
        [fn build(self) -> Result<PathBuf>]
    }
}

impl NvvmProgram {
    declare! {
        [fn new() -> Result<Self>]
        [fn add_module(&self, module: &[u8], name: String) -> Result<()>]
        [fn add_lazy_module(&self, module: &[u8], name: String) -> Result<()>]
        [fn verify(&self) -> Result<()>]
        [fn compile(&self, options: &[NvvmOption]) -> Result<Vec<u8>>]
        [fn compiler_log(&self) -> Result<Option<String>>]
    }
}
