//! Lets LLVM 7 prepare only the kernels that use `allow_race`. To inline all, with so little else done,
//! takes many times as long as the rest of a build.

use std::collections::{HashMap, HashSet};

use crate::llvm::races;

/// Stands for `alwaysinline`, which even a function that is left alone would obey.
const INLINE: &str = "\"warpsync-inline\"";

type Links<'a> = HashMap<&'a str, Vec<&'a str>>;

/// These functions, and all that the links lead to from them.
fn spread<'a>(mut pending: Vec<&'a str>, links: &Links<'a>) -> HashSet<&'a str> {
    let mut found = HashSet::new();
    while let Some(function) = pending.pop() {
        if found.insert(function) {
            pending.extend(links.get(function).into_iter().flatten());
        }
    }
    found
}

/// Has every pass leave alone the functions that a kernel with `allow_race` cannot reach.
pub fn narrow(module: &str) -> String {
    let (mut callees, mut callers, mut marked) = (Links::new(), Links::new(), Vec::new());
    let mut function = "";
    for line in module.lines() {
        if line.starts_with("define ") {
            function = races::symbols(line).next().unwrap_or_default().0;
        } else if line.starts_with(' ') {
            marked.extend(races::begins(line).then_some(function));
            for (callee, _) in races::symbols(line) {
                callees.entry(function).or_default().push(callee);
                callers.entry(callee).or_default().push(function);
            }
        }
    }
    let roots = spread(marked, &callers).into_iter().chain(races::behind_pointers(module));
    let reached = spread(roots.collect(), &callees);
    with_attributes(module, |line| {
        let is_left = races::symbols(line).next().is_some_and(|it| !reached.contains(it.0));
        let line = line.replace(" alwaysinline", &format!(" {INLINE}"));
        if is_left { line.replacen(" convergent", " convergent optnone", 1) } else { line }
    })
}

/// Undoes [`narrow`].
pub fn widen(module: &str) -> String {
    with_attributes(module, |line| line.replace(" optnone", "").replace(INLINE, "alwaysinline"))
}

/// Changes each line that may hold a function's attributes.
fn with_attributes(module: &str, change: impl Fn(&str) -> String) -> String {
    let has_some = |line: &str| line.starts_with("define ") || line.starts_with("attributes ");
    module
        .split_inclusive('\n')
        .map(|it| if has_some(it) { change(it) } else { it.into() })
        .collect()
}
