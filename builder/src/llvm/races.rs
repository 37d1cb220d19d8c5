//! Makes the accesses inside `allow_race` volatile, so that neither LLVM nor ptxas hoists or merges
//! them, and no cache keeps an old value for ever.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use warpsync_module::names::{ALLOW_RACES as ALLOW, CHECK_RACES as CHECK};

use crate::Error;

/// Brings each closure between its comments and its variables into registers, and moves nothing.
pub const PREPARATION: &str = "cgscc(inline,function(sroa)),globaldce";

/// A basic block. The first of a function has the empty label.
type Label<'a> = (&'a str, &'a str);

/// Whether a closure begins at this line.
pub fn begins(line: &str) -> bool {
    line.split_once('"').is_some_and(|(_, text)| text.contains(ALLOW))
}

/// The symbols that a line names, each with whether it is called or defined there.
pub fn symbols(line: &str) -> impl Iterator<Item = (&str, bool)> {
    line.split('@').skip(1).map(|rest| {
        let (name, after) = (name(rest), rest.trim_start_matches('"'));
        (name, after[name.len()..].trim_start_matches('"').starts_with('('))
    })
}

/// The functions that a pointer may lead to. Only one that Rust named can be there.
pub fn behind_pointers(module: &str) -> impl Iterator<Item = &str> {
    let named = module.lines().filter(|line| !line.starts_with(['!', ';'])).flat_map(symbols);
    named.filter(|&(name, is_called)| !is_called && name.starts_with("_R")).map(|(name, _)| name)
}

/// Rewrites a module that has been through [`PREPARATION`].
///
/// A function that was not inlined, and that a closure may call, is volatile for all its callers.
pub fn make_volatile(module: &str) -> Result<String, Error> {
    let lines: Vec<&str> = module.lines().collect();
    let blocks = blocks(&lines);
    let marks = blocks.values().flatten().filter(|&&number| begins(lines[number]));
    if marks.count() != lines.iter().filter(|line| begins(line)).count() {
        return Err(Error::PatternGone(format!("define .. {{ {ALLOW} }}")));
    }
    let functions = || blocks.keys().copied().filter(|(_, label)| label.is_empty());
    // Each block is visited for each number of closures that it can start inside of.
    let mut to_visit: Vec<(Label, u32)> = functions().map(|first| (first, 0)).collect();
    let (mut visited, mut racing) = (HashSet::new(), HashSet::new());
    let pointed_to = LazyCell::new(|| Vec::from_iter(behind_pointers(module)));
    while let Some((block @ (function, _), mut depth)) = to_visit.pop() {
        if !block.1.is_empty() && !blocks.contains_key(&block) {
            return Err(Error::PatternGone(format!("{}:", block.1)));
        }
        // What ends in a fault has nothing to wait for.
        let Some(numbers) = blocks.get(&block).filter(|numbers| {
            numbers.last().is_some_and(|&last| !lines[last].starts_with("  unreachable"))
        }) else {
            continue;
        };
        if !visited.insert((block, depth)) {
            continue;
        }
        for &number in numbers {
            let line = lines[number];
            depth += u32::from(line.contains(ALLOW));
            depth = depth.saturating_sub(line.contains(CHECK).into());
            to_visit.extend(line.split("label %").skip(1).map(|to| ((function, name(to)), depth)));
            if depth == 0 {
                continue;
            }
            racing.insert(number);
            match callee(line).map(|callee| callee.strip_prefix('@')) {
                Some(Some(callee)) => to_visit.push(((callee, ""), 1)),
                Some(None) => to_visit.extend(pointed_to.iter().map(|&it| ((it, ""), 1))),
                None => {}
            }
        }
    }
    let rewrite = |(number, line): (usize, &&str)| {
        racing.contains(&number).then(|| volatile(line)).flatten().unwrap_or(line.to_string())
            + "\n"
    };
    Ok(lines.iter().enumerate().map(rewrite).collect())
}

/// The numbers of each block's lines.
fn blocks<'a>(lines: &[&'a str]) -> HashMap<Label<'a>, Vec<usize>> {
    let (mut blocks, mut block) = (HashMap::<_, Vec<_>>::new(), None);
    for (number, line) in lines.iter().enumerate() {
        if line.starts_with("define ") {
            block = line.split_once('@').map(|(_, rest)| (name(rest), ""));
        } else if *line == "}" {
            block = None;
        } else if let Some(block) = &mut block {
            if line.starts_with(' ') {
                blocks.entry(*block).or_default().push(number);
            } else if !line.is_empty() && blocks.contains_key(block) {
                block.1 = name(line);
            }
        }
    }
    blocks
}

/// The name that a text starts with. One in quotes may hold anything else.
fn name(text: &str) -> &str {
    match text.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => text.split([' ', ',', ':', '(', ')', ']']).next(),
    }
    .unwrap_or_default()
}

/// An instruction without the name of its result.
fn operation(line: &str) -> &str {
    let assigned = line.strip_prefix("  %").and_then(|line| line.split_once(" = "));
    assigned.map_or(line.trim_start(), |(_, operation)| operation)
}

/// What a call calls: `@function`, or `%pointer`.
fn callee(line: &str) -> Option<&str> {
    let call = operation(line).trim_start_matches("tail ").strip_prefix("call ")?;
    let mut words = call.split(' ').take_while(|word| *word != "asm");
    words.find(|word| word.starts_with(['@', '%']) && word.contains('(')).map(name)
}

fn volatile(line: &str) -> Option<String> {
    let operation = operation(line);
    let (verb, rest) = operation.split_once(' ')?;
    if matches!(verb, "load" | "store") && !matches!(name(rest), "volatile" | "atomic") {
        return Some(format!("{}{verb} volatile {rest}", line.strip_suffix(operation)?));
    }
    callee(line)?.starts_with("@llvm.mem").then(|| line.replace(", i1 false)", ", i1 true)"))
}

#[cfg(test)]
mod tests {
    /// Each line that must change ends in `; racing`.
    const MODULE: &str = r#"@table = constant [1 x ptr] [ptr @_Rclosure]
define ptx_kernel void @kernel(ptr %p) {
start:
  %before = load i32, ptr %p
  call void asm sideeffect "// warpsync.races.allow", "~{memory}"()
  br label %"a loop"

after:
  call void asm sideeffect "// warpsync.races.check", "~{memory}"()
  store i32 0, ptr %p
  call void @_Rplain(ptr %p)
  ret void

"a loop":
  call void asm sideeffect "// warpsync.races.allow", "~{memory}"()
  call void asm sideeffect "// warpsync.races.check", "~{memory}"()
  %0 = load i1, ptr %p ; racing
  %1 = load volatile i1, ptr %p
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %p, i64 8, i1 false) ; racing
  %2 = call noundef range(i32 0, 2) i32 @helper(ptr %p)
  br i1 %0, label %after, label %"a loop"
}
define internal i32 @helper(ptr %p) {
  store i32 1, ptr %p ; racing
  br label %1

1:
  call void %p()
  ret i32 0
}
define internal void @_Rclosure() {
  store i32 1, ptr null ; racing
  ret void
}
define void @_Rplain(ptr %p) {
  store i32 1, ptr %p
  ret void
}
"#;

    #[test]
    fn exactly_the_accesses_inside_are_made_volatile() {
        let rewritten = super::make_volatile(MODULE).unwrap();
        assert_eq!(rewritten.lines().count(), MODULE.lines().count());
        for (old, new) in MODULE.lines().zip(rewritten.lines()) {
            assert_eq!(old != new, old.ends_with("; racing"), "{new}");
            assert!(old == new || new.contains(" volatile i") || new.contains("i1 true)"), "{new}");
        }
    }
}
