//! Turns the mended module into PTX, with the LLVM 7 and the libnvvm that Rust-CUDA itself needs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use cuda_builder::{CudaBuilder, DebugInfo, LIBDEVICE_BITCODE, NvvmOption, NvvmProgram};

use crate::Error;
use crate::toolchain::answer;

/// libnvvm takes a struct that crosses a call apart into bytes, and a pointer in it loses its address
/// space, so all is inlined first. LLVM 7 copies barriers, but none of these passes copies a call.
const PASSES: [&str; 6] =
    ["-inline-threshold=100000", "-globaldce", "-inline", "-sroa", "-early-cse", "-globaldce"];

pub struct Backend {
    opt: PathBuf,
    options: Vec<NvvmOption>,
}

impl Backend {
    /// With the options of this builder.
    pub fn new(builder: &CudaBuilder) -> Result<Self, Error> {
        println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
        let config = env::var_os("LLVM_CONFIG").unwrap_or_else(|| "llvm-config".into());
        let ask = |question| answer(Command::new(&config).arg(question)).ok();
        let is_7 = ask("--version").is_some_and(|version| version.starts_with("7."));
        let opt = ask("--bindir").map(|folder| Path::new(&folder).join("opt"));
        let opt = opt.filter(|opt| is_7 && opt.exists()).ok_or(Error::NoLlvm7)?;
        let options = [
            (NvvmOption::Arch(builder.arch), true),
            (NvvmOption::NoFmaContraction, true),
            (NvvmOption::Ftz, builder.ftz),
            (NvvmOption::FastSqrt, builder.fast_sqrt),
            (NvvmOption::FastDiv, builder.fast_div),
            (NvvmOption::GenLineInfo, builder.debug != DebugInfo::None),
        ];
        Ok(Self { opt, options: options.into_iter().filter(|it| it.1).map(|it| it.0).collect() })
    }

    pub fn compile(&self, module: &Path) -> Result<String, Error> {
        let (optimized, folder) = (module.with_extension("bc"), module.parent().unwrap_or(module));
        answer(Command::new(&self.opt).args(PASSES).arg(module).arg("-o").arg(&optimized))
            .map_err(|error| error.llvm("opt", folder))?;
        let bitcode = fs::read(&optimized).map_err(Error::io(&optimized))?;
        let failed = |cause: String| Error::Compile(cause).llvm("libnvvm", folder);
        let program = NvvmProgram::new().map_err(|error| failed(error.to_string()))?;
        let ptx = (program.add_module(&bitcode, "kernels".into()))
            .and_then(|()| program.add_lazy_module(LIBDEVICE_BITCODE, "libdevice".into()))
            .and_then(|()| program.verify())
            .and_then(|()| program.compile(&self.options))
            .map_err(|error| {
                failed(program.compiler_log().ok().flatten().unwrap_or_else(|| error.to_string()))
            })?;
        Ok(String::from_utf8_lossy(&ptx).into())
    }
}
