//! Turns the mended module into PTX, with the LLVM 7 and the libnvvm that Rust-CUDA itself needs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use cuda_builder::{CudaBuilder, DebugInfo, LIBDEVICE_BITCODE, NvvmOption, NvvmProgram};

use warpsync_module::manifest::Compiler;

use crate::Error;
use crate::files::{read, write};
use crate::llvm::{lines, races};
use crate::nvvm::races::{narrow, widen};
use crate::nvvm::{ballots, branches, endless, library, loops, offsets, selects};
use crate::toolchain::answer;

/// libnvvm takes a struct that crosses a call apart into bytes, and a pointer in it loses its address
/// space. It also leaves a loop over an array rolled, and the array in local memory. So all is inlined and
/// unrolled first. `-O3` has passes that copy a barrier, and ones that change a function's parameters.
/// After `-functionattrs`, the call of an endless loop would be deleted.
const PASSES: &str = "-nvvm-intr-range -basicaa -scoped-noalias -sroa -early-cse -simplifycfg -lower-expect -inline \
    -sroa -early-cse-memssa -jump-threading -correlated-propagation -simplifycfg \
    -instcombine -simplifycfg -loop-rotate -instcombine -indvars -loop-deletion -loop-unroll -sroa \
    -gvn -memcpyopt -sccp -instcombine -jump-threading -dse -adce -simplifycfg -globaldce";
/// As [`races::PREPARATION`], and it gives each block a name.
const BEFORE_RACES: &str = "-inline -sroa -sccp -simplifycfg -globaldce -instnamer -S";
/// These remove the bounds checks that [`offsets`] has made plain.
const AFTER_OFFSETS: &str = "-instcombine -correlated-propagation -simplifycfg";
/// LLVM 7 has other types than libnvvm for some intrinsics, and would refuse the module.
const OPTIONS: &str = "-disable-verify -inline-threshold=100000 -unroll-runtime=false \
    -unroll-allow-partial=false -nvvm-intr-range-sm=75 -globaldce";

/// The crates whose lines are not the user's.
const LIBRARIES: [&str; 7] =
    ["core", "compiler_builtins", "cuda_std", "warpsync_kernels", "bytemuck", "half", "libm"];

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

    /// The files stay beside `stem`.
    pub fn compile(&self, mended: &str, stem: &Path) -> Result<String, Error> {
        let [input, bitcode, text] =
            ["mended.ll", "bc", "optimized.ll"].map(|it| stem.with_extension(it));
        let folder = stem.parent().unwrap_or(stem);
        let opt = |from: &Path, passes: &str, to: &Path| {
            let mut opt = Command::new(&self.opt);
            opt.args(OPTIONS.split_whitespace()).args(passes.split_whitespace());
            answer(opt.arg(from).arg("-o").arg(to)).map_err(|it| it.llvm("opt", folder))
        };
        if mended.lines().any(races::begins) {
            write(&input, &narrow(mended))?;
            opt(&input, BEFORE_RACES, &text)?;
            write(&input, &races::make_volatile(&widen(&read(&text)?))?)?;
        } else {
            write(&input, mended)?;
        }
        let optimized = |from: &Path, passes: &str| {
            opt(from, passes, &bitcode)?;
            // Inlining makes the names of values very long.
            opt(&bitcode, "-discard-value-names -S", &text)?;
            read(&text)
        };
        write(&text, &offsets::moved_to_bounds(&optimized(&input, PASSES)?))?;
        let (module, libraries) = (optimized(&text, AFTER_OFFSETS)?, LIBRARIES.map(String::from));
        let (module, lines) = lines::number(&module, &libraries, Compiler::RustCuda)?;
        // For full debugging, ptxas would optimize nothing.
        let module = module.replace("emissionKind: FullDebug", "emissionKind: DebugDirectivesOnly");
        let module = loops::keep_rolled(&library::complete(&selects::of_values(&module)));
        let module = endless::keep_called(&module);
        let failed = |cause: String| Error::Compile(cause).llvm("libnvvm", folder);
        let program = NvvmProgram::new().map_err(|error| failed(error.to_string()))?;
        let ptx = (program.add_module(module.as_bytes(), "kernels".into()))
            .and_then(|()| program.add_lazy_module(LIBDEVICE_BITCODE, "libdevice".into()))
            .and_then(|()| program.verify())
            .and_then(|()| program.compile(&self.options))
            .map_err(|error| {
                failed(program.compiler_log().ok().flatten().unwrap_or_else(|| error.to_string()))
            })?;
        // The last section names the inlined functions, for lines that are not kept.
        let ptx = String::from_utf8_lossy(&ptx);
        let code = ptx.split("\t.section\t.debug_str").next().unwrap_or_default();
        Ok(ballots::with_a_spare_predicate(&branches::joined(&lines.name(code)?)))
    }
}
