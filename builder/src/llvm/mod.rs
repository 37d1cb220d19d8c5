//! Links what rustc made into one module, mends it, optimizes it and turns it into PTX.
//!
//! rustc's own linker does the same with no room for the mending. The files stay in the work folder.
//!
//! LLVM's text may change with any release, so each pass fails if what it rewrites is not there.

mod fences;
mod halves;
mod libcalls;
pub(crate) mod lines;
mod link;
mod panics;
pub(crate) mod races;
mod shifts;
mod tools;

use std::path::Path;

use warpsync_module::manifest::Compiler;
use warpsync_module::names;

use crate::files::{read, write};
use crate::toolchain::Toolchain;
use crate::{Error, Target};
use link::Symbols;
#[cfg(any(test, feature = "rust-cuda"))]
pub use panics::MESSAGES;
use tools::Tools;

/// For rustc's own runs of LLVM too.
pub const OPTIONS: [&str; 2] = [
    // Merging the loads of a value of 5 to 7 bytes can make it zero.
    "-aggressive-instcombine-max-scan-instrs=0",
    // An instruction that stands for two keeps the line of one of them.
    "-pick-merged-source-locations",
];

/// What llc says of a pointer at an odd place in a static, and the version of PTX that can have one.
const PACKED_POINTER: (&str, u32) = ("packed aggregate with pointers", 71);

/// Compiles a static library. With `library_crates`, the PTX names the lines of all other crates.
pub fn compile(
    toolchain: &Toolchain,
    archive: &Path,
    work: &Path,
    target: Target,
    library_crates: Option<&[String]>,
) -> Result<String, Error> {
    let tools = &Tools { toolchain, folder: work };
    let listing =
        tools.run("llvm-nm", |it| it.args(["--defined-only", "--extern-only"]).arg(archive))?;
    let symbols = Symbols::new(&listing)?;
    let plain_panic = panics::plain_panic(&symbols.mangled)?;
    let routines = [&libcalls::routines(&symbols.weak)?[..], &[plain_panic]].concat();
    let linked = link::link(tools, archive, &symbols, &routines)?;
    let mended = mend(&linked, plain_panic)?;
    symbols.require_uncalled(&mended)?;
    write(&work.join("mended.ll"), &mended)?;

    write(&work.join("public.txt"), &symbols.exports.join("\n"))?;
    let optimize = |passes: &str| {
        tools.run("opt", |opt| {
            opt.args(["-S", "--internalize-public-api-file=public.txt"]);
            opt.args(library_crates.is_none().then_some("--strip-debug"));
            // As CUDA C++ does, it inlines all it can. A pointer that crosses a call loses its address space.
            opt.args([
                &format!("--passes=internalize,globaldce,{passes}"),
                "-inline-threshold=100000",
            ]);
            opt.args(OPTIONS).arg("mended.ll")
        })
    };
    if mended.lines().any(races::begins) {
        write(&work.join("mended.ll"), &races::make_volatile(&optimize(races::PREPARATION)?)?)?;
    }
    // First what rustc would have run on each crate.
    let optimized = optimize("thinlto-pre-link<O3>,default<O3>")?;
    libcalls::require_no_remainder(&optimized)?;
    let (optimized, lines) =
        lines::number(&optimized, library_crates.unwrap_or_default(), Compiler::Rustc)?;
    write(&work.join("optimized.ll"), &shifts::keep_tests(&optimized))?;

    let llc = |isa: u32| {
        tools.run("llc", |llc| {
            llc.args([format!("--mcpu={}", target.name), format!("--mattr=+ptx{isa}")]);
            // The optimizer can narrow a 128-bit conversion to a width that no routine takes.
            llc.args(["-expand-fp-convert-bits=64", "--asm-verbose=false"]).args(OPTIONS);
            llc.args(["optimized.ll", "-o", "raw.ptx"])
        })
    };
    // A later version needs a later driver, so only a module that must have it asks for it.
    llc(target.isa).or_else(|error| match &error {
        Error::Llvm { cause, .. } if cause.contains(PACKED_POINTER.0) => llc(PACKED_POINTER.1),
        _ => Err(error),
    })?;
    let ptx = lines.name(&read(&work.join("raw.ptx"))?)? + &constants(&optimized);
    Ok(ptx.replace("\t// begin inline asm\n", "").replace("\t// end inline asm\n", ""))
}

/// The passes that rewrite a line or a function. They share one walk over the text, which is long.
fn mend(module: &str, plain_panic: &str) -> Result<String, Error> {
    let (mut output, mut lines) = (String::with_capacity(module.len()), module.lines());
    let (mut halves, mut inlines_panics) = (halves::Conversions::default(), false);
    while let Some(line) = lines.next() {
        let new = match line.as_bytes() {
            [b' ', b' ', b'%', ..] => libcalls::call(line),
            [b' ', b' ', b'f', ..] => fences::as_assembly(line),
            [b'a', ..] => {
                let inlined = panics::inlined(line);
                inlined
                    .inspect(|it| inlines_panics |= it.contains("alwaysinline"))
                    .or_else(|| convergent(line))
            }
            [b'd', ..] => {
                let function = panics::with_plain_message(line, plain_panic)?;
                let function = function.or_else(|| halves.in_hardware(line));
                function.inspect(|_| _ = lines.find(|&line| line == "}"))
            }
            _ => None,
        };
        output += new.as_deref().unwrap_or(line);
        output.push('\n');
    }
    halves.require_found()?;
    inlines_panics.then_some(output).ok_or_else(|| Error::PatternGone("noreturn".into()))
}

/// Says that a function may hold a shuffle or a barrier, if this line is its attributes. Before it has
/// inlined a call, LLVM would else copy it into both arms of a branch. It drops the word where it can.
fn convergent(attributes: &str) -> Option<String> {
    let is_function =
        attributes.starts_with("attributes #") && attributes.contains("\"target-cpu\"");
    is_function.then(|| attributes.replacen('{', "{ convergent", 1))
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

#[cfg(test)]
mod tests {
    use super::{Compiler, libcalls, lines, mend, panics, races};
    use crate::Error;

    #[track_caller]
    fn is_gone<T>(result: Result<T, Error>, pattern: &str) {
        let Err(Error::PatternGone(found)) = result else { panic!("`{pattern}` was not missed") };
        assert!(found.contains(pattern), "{found}");
    }

    #[test]
    fn each_pass_fails_when_its_pattern_is_gone() {
        let attributes = "attributes #0 = { cold noinline noreturn \"target-cpu\"=\"sm_75\" }";
        let mended = |function: &str| mend(&format!("{function}\n}}\n{attributes}"), "panic");
        let number = |module| lines::number(module, &["core".into()], Compiler::Rustc);
        assert!(mended("define void @f() {").is_ok());
        is_gone(mend("attributes #0 = { cold never_returns }", "panic"), "noreturn");
        is_gone(mended("define float @_R_4half8binary164arch10f16_to_f32(i16 %i) {"), "f16_to_f32");
        is_gone(mended("define void @_R_4core6option13expect_failed() {"), "expect_failed");
        is_gone(panics::plain_panic(&["_RNvNtCs1_4core9panicking5panic"]), "expect_failed");
        is_gone(libcalls::routines(&["fmodf16", "fmod"]), "fmodf");
        is_gone(races::make_volatile("def @f() {\n  asm \"// warpsync.races.allow\"\n}"), "races");
        is_gone(races::make_volatile("define @f() {\n  br label %next\n}"), "next");
        is_gone(number("  ret void, !dbg !1\n!1 = !Place(3)"), "DILocation");
        is_gone(number("!1 = !DILocation(line: 3)"), "DICompileUnit");
        is_gone(lines::Lines::default().name("  .loc 1 1000000000 0"), ".loc");
        assert!(libcalls::require_no_remainder("  %a = frem <2 x float> %b, %c").is_err());
    }
}
