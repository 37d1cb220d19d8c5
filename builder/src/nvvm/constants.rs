//! Refuses a cast of a float constant that may have been lost.
//!
//! rustc computes most such casts, but none of a generic constant. LLVM 7 computes those as they are
//! written, and makes `undef` of one that is out of range. That leaves no cast to mend, and after one more
//! step not even the `undef`. So they are looked for in rustc's own code for each crate, its *MIR*.
//!
//! No level of optimization keeps them. `-Zsaturating-float-casts` keeps only the unsigned ones.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::text::Function;
use crate::{Error, inputs};

const CAST: &str = " (FloatToInt)";

/// A function that casts a constant.
struct Suspect {
    /// Its crate, and as much of its path as MIR prints.
    path: Vec<String>,
    /// Whether LLVM may compute more from the result, so that no `undef` shows.
    leaves_no_trace: bool,
}

#[derive(Default)]
pub struct Casts {
    suspects: Vec<Suspect>,
    /// Whether any cast was seen. `core` has some.
    has_sample: bool,
}

impl Casts {
    /// Takes in what `--emit=mir` wrote for a crate.
    pub fn read(&mut self, crate_name: &str, mir: &str) {
        // What runs only at compile time starts otherwise.
        let functions = mir.split("\n}\n").filter_map(|item| item.split_once("\nfn "));
        let at_run_time = functions.filter(|(before, _)| !before.ends_with("FOR CTFE"));
        for (_, function) in at_run_time.filter(|(_, function)| function.contains(CAST)) {
            self.has_sample = true;
            let steps =
                Vec::from_iter(function.lines().filter_map(|it| it.trim().split_once(" = ")));
            let header = function.lines().next().unwrap_or_default();
            let constants = constants(header, &steps);
            let is_constant = |value: &str| is_computed(value, &constants);
            let casts = steps.iter().filter(|it| it.1.contains(CAST) && is_constant(it.1));
            let results = HashSet::<_>::from_iter(casts.map(|it| it.0));
            // The distance of a shift is masked first.
            let leaves_no_trace = steps.iter().any(|(_, value)| {
                locals(value).any(|it| results.contains(it))
                    && (is_constant(value) || value.starts_with("Shl") || value.starts_with("Shr"))
            });
            if !results.is_empty() {
                let path = parts(&format!("{crate_name}::{header}"));
                self.suspects.push(Suspect { path, leaves_no_trace });
            }
        }
    }

    pub fn require_sample(&self) -> Result<(), Error> {
        if self.has_sample { Ok(()) } else { Err(Error::PatternGone(CAST.trim().into())) }
    }

    pub fn refuse_lost(&self, function: &Function) -> Result<(), Error> {
        // A struct is begun as `undef` too.
        let has_trace = || {
            let mut before = function.body.iter().flat_map(|line| line.rsplit(" undef").skip(1));
            before.any(|text| text.ends_with(|last: char| last == ',' || last.is_ascii_digit()))
        };
        let is_lost = |it: &Suspect| {
            // A symbol has the parts in another order, and spells only these as they are.
            let mut plain = it.path.iter().filter(|part| part.is_ascii() && !part.starts_with('{'));
            let path = || parts(&format!("{:#}", rustc_demangle::demangle(function.symbol)));
            plain.all(|part| function.symbol.contains(part))
                && own_name(&path()) == own_name(&it.path)
                && (it.leaves_no_trace || has_trace())
        };
        match self.suspects.iter().any(is_lost) {
            true => Err(function.refusal("a cast of a float constant (put it in `const { }`)")),
            false => Ok(()),
        }
    }
}

/// The name and the MIR file of a crate and of each that it links, by rustc's dep-info at `path`.
/// Its folder may hold other builds of the same crates, with other features or of other versions.
pub fn mir_files(path: &Path, rules: &str) -> BTreeSet<(String, PathBuf)> {
    let inputs = inputs::prerequisites(rules.lines().next().unwrap_or_default());
    let libraries = inputs.iter().filter(|file| file.parent() == path.parent());
    let stems = libraries.filter_map(|file| file.file_stem()?.to_str()?.strip_prefix("lib"));
    let located = |stem: &str| {
        let crate_name = stem.split_once('-').map_or(stem, |(name, _hash)| name);
        (crate_name.into(), path.with_file_name(format!("{stem}.mir")))
    };
    stems.chain(path.file_stem().and_then(|stem| stem.to_str())).map(located).collect()
}

/// The variables in a piece of MIR, such as `_3`.
fn locals(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| letter != '_' && !letter.is_alphanumeric());
    words.filter(|word| word.strip_prefix('_').is_some_and(|rest| rest.parse::<u32>().is_ok()))
}

/// Whether this value needs no call and no load, and reads only these variables.
fn is_computed(value: &str, constants: &HashSet<&str>) -> bool {
    let is_known = |it| constants.contains(it) && !value.contains(&format!("{it}["));
    !value.contains(" -> [") && !value.contains("(*_") && locals(value).all(is_known)
}

/// The variables that are constants to LLVM. One that is borrowed or set twice lies in memory.
fn constants<'a>(header: &'a str, steps: &[(&'a str, &'a str)]) -> HashSet<&'a str> {
    let mut writes = HashMap::<_, u32>::new();
    let borrowed = steps.iter().map(|it| it.1).filter(|value| value.starts_with('&'));
    for local in steps.iter().map(|it| it.0).chain(borrowed).chain([header]).flat_map(locals) {
        *writes.entry(local).or_default() += 1;
    }
    let mut constants = HashSet::new();
    while let Some((local, _)) = steps.iter().find(|(local, value)| {
        writes.get(local) == Some(&1)
            && !constants.contains(local)
            && is_computed(value, &constants)
    }) {
        constants.insert(*local);
    }
    constants
}

/// The names in the path at the start of this text, without what stands in `<>`.
fn parts(text: &str) -> Vec<String> {
    let mut depth = 0;
    let plain = String::from_iter(text.replace("->", "").chars().filter(|&letter| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        depth == 0 && letter != '>'
    }));
    let path = plain.split('(').next().unwrap_or_default();
    path.split("::").filter(|it| !it.is_empty()).map(String::from).collect()
}

/// The last function of a path, and the closures after it.
fn own_name(path: &[String]) -> &[String] {
    &path[path.iter().rposition(|it| !it.starts_with('{')).unwrap_or(0)..]
}

#[cfg(test)]
mod tests {
    use crate::nvvm::{Casts, Function, mir_files};

    const CAST: &str = "_2 = const <T as L>::INF as i16 (FloatToInt);";
    const LOST: &str = "  call void @write(i8* %0, i16 undef)";
    const KEPT: &str = "  %1 = insertvalue { i16, i16 } undef, i16 7, 0";

    fn is_refused(header: &str, mir: &str, symbol: &str, code: &str) -> bool {
        let mut casts = Casts::default();
        let steps = mir.replace("; ", ";\n");
        casts.read("users", &format!("{header}(_1: f32) -> () {{\n{steps}\n}}\n"));
        let header = format!("define void @{symbol}() {{");
        casts.refuse_lost(&Function::new("", &header, vec![code]).unwrap()).is_err()
    }

    /// Whether it is refused if `undef` shows, and if it does not.
    fn verdicts(mir: &str) -> [bool; 2] {
        [LOST, KEPT].map(|code| is_refused("\nfn f", mir, "_RINvCs2_5users1fhE", code))
    }

    #[test]
    fn a_cast_of_a_constant_is_refused_if_it_is_lost_or_nothing_would_show_that() {
        let computed = "_2 = move _4 as u8 (FloatToInt); _3 = const N as f32 (IntToFloat); \
                        _4 = Mul(move _3, const 0.75f32);";
        for cast in [CAST, computed] {
            assert_eq!(verdicts(cast), [true, false]);
            for used in ["_5 = g(move _2) -> [return: bb1];", "_5 = Add(copy _1, move _2);"] {
                assert_eq!(verdicts(&format!("{cast} {used}")), [true, false], "{used}");
            }
            for used in ["_5 = move _2 as i32 (IntToInt);", "_5 = Shl(copy _1, move _2);"] {
                assert_eq!(verdicts(&format!("{cast} {used}")), [true, true], "{used}");
            }
        }
    }

    #[test]
    fn a_cast_of_anything_else_is_never_refused() {
        for value in [
            "_3 = Mul(copy _1, const 2f32);",
            "_3 = g() -> [return: bb1];",
            "_3 = const 0f32; _3 = Add(copy _3, const 1f32);",
            "_3 = const 0f32; _4 = &mut _3;",
            "_4 = const T::TABLE; _3 = copy _4[0 of 1];",
            "_4 = const {alloc1: &f32}; _3 = copy (*_4);",
        ] {
            let mir = format!("{value} _2 = move _3 as u8 (FloatToInt); _0 = Not(move _2);");
            assert_eq!(verdicts(&mir), [false, false], "{value}");
        }
    }

    #[test]
    fn only_the_function_with_the_cast_is_refused() {
        let method = "\nfn m::<impl at src/lib.rs:3:1: 3:9>::f::{closure#0}";
        for (header, symbol, is_it) in [
            (method, "_RNCNvMNtCs2_5users1mNtCs2_5users1S1f0", true),
            (method, "_RNvMNtCs2_5users1mNtCs2_5users1S1f", false),
            ("\nfn Trait::f", "_RNvYhNtCs2_5users5Trait1f", true),
            ("\nfn first::f", "_RNvNtCs2_5users6second1f", false),
            ("\nfn f", "_RNvCs2_5users1g", false),
            ("\nfn f", "_RNvCs2_6others1f", false),
            ("\n// MIR FOR CTFE\nfn f", "_RNvCs2_5users1f", false),
        ] {
            assert_eq!(is_refused(header, CAST, symbol, LOST), is_it, "{header} {symbol}");
        }
        assert!(Casts::default().require_sample().is_err());
    }

    #[test]
    fn each_build_that_was_linked_is_read() {
        let rules = "/a\\ b/library.d: src/lib.rs /a\\ b/libmath-01.rlib /a\\ b/libmath-01.rmeta \
                     /a\\ b/libmath-02.rlib /host/libmacros-03.so\n\n/a\\ b/library.ptx: src/lib.rs\n";
        let expected = [("library", "library"), ("math", "math-01"), ("math", "math-02")]
            .map(|(name, stem)| (name.into(), format!("/a b/{stem}.mir").into()));
        assert_eq!(mir_files("/a b/library.d".as_ref(), rules), expected.into());
    }
}
