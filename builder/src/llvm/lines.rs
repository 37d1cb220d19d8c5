//! Makes `.loc` name the user's line, where LLVM would name the innermost one, inside the library.
//!
//! A `.loc` says nothing of inlining. So each location in the IR is given a line number that stands
//! for the user's frame of it, and those numbers are looked up again in the PTX.

use std::collections::{BTreeSet, HashMap};
use std::iter::successors;

use warpsync_module::manifest::Compiler;

use crate::Error;

/// No real file is this long, and llc writes real lines too: where each function begins.
const FIRST: usize = 1_000_000_000;

/// What else llc writes only because there are lines.
const LEFT_OVER: [&str; 3] = ["$L__tmp", "\t.file\t", "\t.section\t.debug_macinfo\t{\t}"];

/// The user's places. `FIRST + n` stands for the `n`th.
#[derive(Default)]
pub struct Lines {
    files: Vec<String>,
    /// The number of a file, a line and a column, as `.loc` takes them.
    places: Vec<String>,
}

/// A module's debug information, by the names of its nodes.
struct Nodes<'a>(HashMap<&'a str, &'a str>);

/// The value of `name` in a node such as `!DILocation(line: 3, scope: !7)`.
fn field<'a>(node: &'a str, name: &str) -> Option<&'a str> {
    let value = node.split_once(name)?.1;
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split([',', ')']).next(),
    }
}

/// The bytes of a string in the IR, where `\5C` is one.
fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    while let [first, after @ ..] = rest {
        let digits =
            after.get(..2).filter(|_| *first == b'\\').and_then(|two| str::from_utf8(two).ok());
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(escaped.unwrap_or(*first));
        rest = &after[if escaped.is_some() { 2 } else { 0 }..];
    }
    String::from_utf8_lossy(&bytes).into()
}

impl<'a> Nodes<'a> {
    fn follow(&self, node: &str, name: &str) -> Option<&'a str> {
        self.0.get(field(node, name)?).copied()
    }

    /// The file of a function, a block or a whole crate.
    fn path(&self, scope: &str) -> Option<String> {
        let file = self.follow(scope, " file: ")?;
        let (name, folder) = (field(file, "(filename: ")?, field(file, ", directory: ")?);
        let whole = name.starts_with(folder) || name.starts_with('/') || folder == ".";
        Some(unescape(&if whole { name.into() } else { format!("{folder}/{name}") }))
    }

    /// The source folders of these crates. rustc calls a crate's file `src/lib.rs/@/NAME.HASH`.
    fn folders(&self, crates: &[String]) -> Vec<String> {
        let units = self.0.values().filter(|node| node.starts_with("distinct !DICompileUnit("));
        let folder = |unit: &&str| {
            let path = self.path(unit)?;
            let (root, name) = path.rsplit_once("/@/")?;
            let wanted = crates.iter().any(|wanted| name.split('.').next() == Some(wanted));
            wanted.then(|| root.trim_end_matches(|letter| letter != '/').to_owned())
        };
        units.filter_map(folder).collect()
    }

    /// The files that hold functions of these crates. Rust-CUDA keeps no unit for each crate.
    fn files(&self, crates: &[String]) -> Vec<String> {
        let is_wanted = |function: &&&str| {
            let scopes = successors(Some(**function), |inner| self.follow(inner, " scope: "));
            let name = scopes.last().and_then(|outermost| field(outermost, "!DINamespace(name: "));
            crates.iter().any(|wanted| name == Some(wanted))
        };
        let functions = self.0.values().filter(|node| node.starts_with("distinct !DISubprogram("));
        let files = functions.filter(is_wanted).filter_map(|function| self.path(function));
        Vec::from_iter(BTreeSet::from_iter(files))
    }
}

/// The module with its lines replaced by numbers, and what those stand for.
pub fn number(
    module: &str,
    library_crates: &[String],
    compiler: Compiler,
) -> Result<(String, Lines), Error> {
    fn definition(line: &str) -> Option<(&str, &str)> {
        line.starts_with('!').then(|| line.split_once(" = "))?
    }
    let nodes = Nodes(module.lines().filter_map(definition).collect());
    let library = match compiler {
        Compiler::RustCuda => nodes.files(library_crates),
        Compiler::Rustc => nodes.folders(library_crates),
    };
    let has_locations = nodes.0.values().any(|node| node.contains("!DILocation(line: "));
    if !has_locations && module.lines().any(|line| line.starts_with(' ') && line.contains("!dbg !"))
    {
        return Err(Error::PatternGone("!DILocation(line: ..)".into()));
    }
    if has_locations && !library_crates.is_empty() && library.is_empty() {
        return Err(Error::PatternGone("!DICompileUnit(file: ../@/core..)".into()));
    }
    let mut lines = Lines::default();
    let (mut files, mut numbers) = (HashMap::new(), HashMap::new());
    let mut own_place = |location: &str| {
        let line = field(location, "(line: ").filter(|&line| line != "0")?;
        let scope = nodes.follow(location, " scope: ")?;
        let file = *files.entry(field(scope, " file: ")?).or_insert_with(|| {
            let path = nodes
                .path(scope)
                .filter(|path| !library.iter().any(|folder| path.starts_with(folder)))?;
            let known = lines.files.iter().position(|known| *known == path);
            lines.files.extend(known.is_none().then_some(path));
            Some(known.map_or(lines.files.len(), |index| index + 1))
        });
        let place = format!("{} {line} {}", file?, field(location, " column: ").unwrap_or("0"));
        Some(*numbers.entry(place).or_insert_with_key(|place| {
            lines.places.push(place.clone());
            FIRST + lines.places.len() - 1
        }))
    };
    let mut output = String::with_capacity(module.len());
    for line in module.lines() {
        match definition(line)
            .and_then(|(_, node)| Some((node, field(node, "!DILocation(line: ")?)))
        {
            Some((location, old)) => {
                let mut frames =
                    successors(Some(location), |inner| nodes.follow(inner, " inlinedAt: "));
                let new = frames.find_map(&mut own_place).unwrap_or(0);
                output += &line.replacen(&format!("(line: {old}"), &format!("(line: {new}"), 1);
            }
            None => output += line,
        }
        output.push('\n');
    }
    Ok((output, lines))
}

impl Lines {
    /// The PTX with the user's places for llc's. A function that has none is left with no `.loc`.
    pub fn name(&self, ptx: &str) -> Result<String, Error> {
        let (mut output, mut in_force) = (String::with_capacity(ptx.len()), None);
        for line in ptx.lines() {
            if let Some(place) = line.strip_prefix("\t.loc\t") {
                let number = place.split(' ').nth(1).and_then(|line| line.parse::<usize>().ok());
                let place = number.and_then(|number| self.places.get(number.checked_sub(FIRST)?));
                if let Some(place) = place.filter(|&place| in_force.replace(place) != Some(place)) {
                    output += &format!("\t.loc {place}\n");
                }
            } else if line.trim_start().starts_with(".loc ") {
                return Err(Error::PatternGone("\\t.loc\\t".into()));
            } else if line.starts_with("$L__func_") {
                in_force = None;
            } else if !LEFT_OVER.iter().any(|start| line.starts_with(start)) {
                output += line;
                output.push('\n');
            }
        }
        for (number, path) in (1..).zip(&self.files) {
            // PTX is ASCII, and its strings have no escapes.
            let plain = |letter: char| (' '..='~').contains(&letter) && !"\"\\".contains(letter);
            output +=
                &format!(".file {number} \"{}\"\n", path.replace(|letter| !plain(letter), "?"));
        }
        Ok(output)
    }
}

#[test]
fn under_rust_cuda_a_librarys_files_are_known_by_its_functions() {
    let module = r#"!1 = !DIFile(filename: "src/lock.rs", directory: "/library")
!2 = !DIFile(filename: "src/lib.rs", directory: "/own")
!3 = !DINamespace(name: "library", scope: null)
!4 = !DINamespace(name: "own", scope: !3)
!5 = distinct !DISubprogram(name: "wait", scope: !4, file: !1, line: 2)
!6 = !DINamespace(name: "own", scope: null)
!7 = distinct !DISubprogram(name: "kernel", scope: !6, file: !2, line: 8)
!8 = !DILocation(line: 3, column: 4, scope: !5, inlinedAt: !9)
!9 = distinct !DILocation(line: 9, column: 5, scope: !7)"#;
    let (numbered, lines) = number(module, &["library".into()], Compiler::RustCuda).unwrap();
    assert!(numbered.contains("!8 = !DILocation(line: 1000000000,"), "{numbered}");
    let named = lines.name("\t.loc\t7 1000000000 4").unwrap();
    assert_eq!(named, "\t.loc 1 9 5\n.file 1 \"/own/src/lib.rs\"\n");
}
