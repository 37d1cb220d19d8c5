//! Mends the module that Rust-CUDA has linked, before any pass has run on it.
//!
//! rustc must have inlined nothing, since the functions of `core` are found by name.

pub mod ballots;
mod barriers;
pub mod branches;
mod constants;
mod counts;
pub mod endless;
mod floats;
pub mod library;
pub mod loops;
pub mod offsets;
mod panics;
pub mod races;
pub mod selects;
#[cfg(test)]
mod tests;
mod text;
mod wide;

use std::collections::BTreeSet;

use warpsync_module::names;

use crate::Error;
pub use constants::{Casts, mir_files};
use text::Function;

/// The functions of `core` that one of `warpsync-kernels` replaces. It takes the same parameters.
const REPLACED: [(&str, &str); 4] = [
    ("9panicking9panic_fmt", names::PANIC),
    ("3numo11rotate_left", names::ROTATE_LEFT),
    ("3numo12rotate_right", names::ROTATE_RIGHT),
    (wide::PRODUCT, names::OVERFLOWING_MUL),
];

/// What the repairs leave for the end of the module.
#[derive(Default)]
struct Notes {
    /// Definitions and declarations that they need.
    items: BTreeSet<String>,
    /// The patterns that they found.
    found: BTreeSet<&'static str>,
}

pub fn mend(module: &str, casts: &Casts) -> Result<String, Error> {
    if !module.contains(names::SAMPLES) {
        return Err(Error::Compile(
            "the kernel crate does not use `warpsync-kernels`: add `use warpsync_kernels as _;`"
                .into(),
        ));
    }
    let (mut output, mut notes) = (String::with_capacity(module.len()), Notes::default());
    let mut lines = module.lines();
    while let Some(line) = lines.next() {
        if line.starts_with("define ") {
            let body = lines.by_ref().take_while(|&line| line != "}").collect();
            let function = Function::new(module, line, body)?;
            casts.refuse_lost(&function)?;
            output += &mended(&function, &mut notes)?;
        // That list would be left with holes where our functions were.
        } else if !line.starts_with("!cg_nvvm_used") && !library::is_declared_here(line) {
            output += line;
        }
        output.push('\n');
    }
    // `warpsync-kernels` puts a sample of each into every module.
    let mut wanted = REPLACED.iter().map(|(path, _)| *path).chain(wide::PATTERNS);
    if let Some(pattern) = wanted.find(|pattern| !notes.found.contains(pattern)) {
        return Err(Error::PatternGone(pattern.into()));
    }
    Ok(output + &library::declarations() + &Vec::from_iter(notes.items).join("\n"))
}

fn mended(function: &Function, notes: &mut Notes) -> Result<String, Error> {
    wide::refuse_checked_products(function, notes)?;
    if let Some((path, ours)) = REPLACED.iter().find(|(path, _)| function.is_cores(path)) {
        notes.found.insert(path);
        return Ok(function.as_call_of(ours));
    }
    if let Some(replaced) = panics::with_plain_message(function, notes) {
        return Ok(replaced);
    }
    let mut output = barriers::header(&header(function)) + "\n";
    let (mut counts, mut shifts) = (counts::Counts::default(), wide::Shifts::default());
    for line in &function.body {
        let new = floats::exact(line, function, notes)?;
        let new = new.or_else(|| counts.stored(line)).or_else(|| shifts.guarded(line, notes));
        let new = new.or_else(|| barriers::assembly(line));
        let new = new.or_else(|| wide::assumption(line, function));
        output += new.as_deref().unwrap_or(line);
        output.push('\n');
    }
    counts.require_stored()?;
    Ok(output + "}")
}

/// Ours were exported only so that they came this far.
fn header(function: &Function) -> String {
    let mut ours = REPLACED.iter().map(|it| it.1).chain([names::PLAIN_PANIC, names::SAMPLES]);
    match ours.any(|symbol| symbol == function.symbol) {
        true => {
            function.header.replacen("define ", "define internal ", 1).replace(" dso_local", "")
        }
        false => function.header.into(),
    }
}
