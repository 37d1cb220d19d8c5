//! Links what rustc made into one module, mends it, optimizes it and turns it into PTX.
//!
//! rustc's own linker does the same with no room for the mending. The files stay in the work folder.

mod halves;
mod libcalls;
mod lines;
mod panics;
mod races;

use std::path::Path;

use warpsync_module::names;

use crate::toolchain::{Toolchain, answer};
use crate::{Error, Target, read, write};

/// For rustc's own runs of LLVM too.
pub const OPTIONS: [&str; 2] = [
    // Merging the loads of a value of 5 to 7 bytes can make it zero.
    "-aggressive-instcombine-max-scan-instrs=0",
    // An instruction that stands for two keeps the line of one of them.
    "-pick-merged-source-locations",
];

/// Compiles a static library. With `library_crates`, the PTX names the lines of all other crates.
pub fn compile(
    toolchain: &Toolchain,
    archive: &Path,
    work: &Path,
    target: Target,
    library_crates: Option<&[String]>,
) -> Result<String, Error> {
    let tool = |name| {
        let mut command = toolchain.tool(name);
        command.current_dir(work);
        command
    };
    let keep_only = |symbols: &[&str]| {
        write(&work.join("public.txt"), &symbols.join("\n"))?;
        let mut opt = tool("opt");
        opt.args(["-S", "--internalize-public-api-file=public.txt"]);
        Ok::<_, Error>(opt)
    };
    let symbols = answer(tool("llvm-nm").args(["--defined-only", "--extern-only"]).arg(archive))?;
    let exports = exports(&symbols);

    write(&work.join("shared_pointer.ll"), &pointers())?;
    let files = ["shared_pointer.ll", "--ignore-non-bitcode", "-o", "linked.bc"];
    answer(tool("llvm-link").arg(archive).args(files))?;
    let wanted = [&exports[..], &libcalls::routines(), &[panics::PLAIN_PANIC]].concat();
    let mut opt = keep_only(&wanted)?;
    opt.args(["--passes=internalize,globaldce", "linked.bc"]);
    let linked = answer(opt.args(library_crates.is_none().then_some("--strip-debug")))?;
    let mended = panics::cheapen(&libcalls::call_routines(&linked));
    let mended = halves::convert_in_hardware(&mended);
    write(&work.join("mended.ll"), &mended)?;

    let optimize = |passes: &str| {
        let mut opt = keep_only(&exports)?;
        // As CUDA C++ does, it inlines all it can. A pointer that crosses a call loses its address space.
        opt.args([&format!("--passes=internalize,globaldce,{passes}"), "-inline-threshold=100000"]);
        answer(opt.args(OPTIONS).arg("mended.ll"))
    };
    if mended.contains(names::ALLOW_RACES) {
        write(&work.join("mended.ll"), &races::make_volatile(&optimize(races::PREPARATION)?))?;
    }
    // First what rustc would have run on each crate.
    let optimized = optimize("thinlto-pre-link<O3>,default<O3>")?;
    let (optimized, lines) = lines::number(&optimized, library_crates.unwrap_or_default());
    write(&work.join("optimized.ll"), &optimized)?;

    let mut llc = tool("llc");
    llc.args([format!("--mcpu={}", target.name), format!("--mattr=+ptx{}", target.isa)]);
    // The optimizer can narrow a 128-bit conversion to a width that no routine takes.
    llc.args(["-expand-fp-convert-bits=64", "--asm-verbose=false"]).args(OPTIONS);
    answer(llc.args(["optimized.ll", "-o", "raw.ptx"])).map_err(libcalls::explain)?;
    let ptx = lines.name(&read(&work.join("raw.ptx"))?) + &constants(&optimized);
    Ok(ptx.replace("\t// begin inline asm\n", "").replace("\t// end inline asm\n", ""))
}

/// The functions that cast between address spaces, under the names by which kernels call them.
fn pointers() -> String {
    include_str!("shared_pointer.ll")
        .replace("SHARED_POINTER", names::SHARED_POINTER)
        .replace("GLOBAL_POINTER", names::GLOBAL_POINTER)
        .replace("SHARED_ADDRESS", names::SHARED_ADDRESS)
}

/// A mark for each named variable that never changes, which PTX does not tell from one that does.
fn constants(module: &str) -> String {
    let variables = module.lines().filter_map(|line| line.strip_prefix("@_")?.split_once(" = "));
    let is_constant = |rest: &str| {
        rest.split(' ').find(|word| ["global", "constant"].contains(word)) == Some("constant")
    };
    let constants = variables.filter(|(_, rest)| is_constant(rest));
    constants.map(|(name, _)| format!("{} _{name}\n", names::CONSTANT)).collect()
}

/// The symbols that were given names of their own. Those of `compiler_builtins` are weak.
fn exports(listing: &str) -> Vec<&str> {
    let symbols = listing.lines().filter_map(|line| line.strip_prefix("---------------- "));
    let strong = symbols.filter_map(|symbol| symbol.strip_prefix(['T', 'D']));
    strong.map(str::trim).filter(|name| !name.starts_with("_R")).collect()
}
