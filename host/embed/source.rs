//! The source of the shipped PTX, as the compiler sees it: tokens, without comments or layout.

use std::fs;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustc_lexer::TokenKind;

use crate::modules::{GENERATED, Shipped};

/// What every module is made from. Of the builder, that is the parts that shape its output: its
/// messages are in `error.rs`.
const COMMON: [&str; 12] = [
    "kernels/build.rs",
    "kernels/src/**/*.rs",
    "kernels/macros/src/**/*.rs",
    "builder/module/src/identity.rs",
    "builder/module/src/names.rs",
    "builder/module/src/target.rs",
    "builder/src/cargo.rs",
    "builder/src/releases.rs",
    "builder/src/sysroot.rs",
    "builder/src/llvm/**/*.rs",
    "builder/src/llvm/**/*.ll",
    "builder/src/repairs/**/*.rs",
];

pub fn read(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))?;
    Ok(text.replace("\r\n", "\n"))
}

/// Where the module's [`hash`] is kept. A second line is for `warpsync-regenerate` alone.
pub fn hash_file(root: &Path, module: &Shipped) -> PathBuf {
    root.join(GENERATED).join(module.name).with_extension("hash")
}

/// The files that the module is made from, in a fixed order.
pub fn files(root: &Path, module: &Shipped) -> Result<Vec<PathBuf>> {
    let root = glob::Pattern::escape(&root.to_string_lossy());
    let mut files = Vec::new();
    for pattern in COMMON.iter().chain(module.sources) {
        for file in glob::glob(&format!("{root}/{pattern}"))? {
            files.push(file?);
        }
    }
    Ok(files)
}

/// A hash of the tokens of those files.
pub fn hash(files: &[PathBuf]) -> Result<String> {
    let mut hasher = fnv::FnvHasher::default();
    for file in files {
        let text = read(file)?;
        let words: Vec<&str> = if file.extension().is_some_and(|it| it == "ll") {
            let code = text.lines().flat_map(|line| line.split(';').take(1));
            code.flat_map(str::split_whitespace).collect()
        } else {
            tokens(&text).into_iter().map(|(_, token)| token).collect()
        };
        for word in words {
            hasher.write(word.as_bytes());
            hasher.write_u8(0);
        }
    }
    Ok(format!("{:016x}", hasher.finish()))
}

/// Each token of Rust, with its offset.
pub fn tokens(text: &str) -> Vec<(usize, &str)> {
    use TokenKind::{BlockComment, LineComment, Whitespace};
    let (mut tokens, mut start) = (Vec::new(), 0);
    for token in rustc_lexer::tokenize(text) {
        let mut end = start + token.len;
        if !matches!(token.kind, Whitespace | LineComment | BlockComment { .. }) {
            // The lexer splits operators, and `a && b` is not `a & &b`.
            end += usize::from(["&&", "||"].iter().any(|pair| text[start..].starts_with(pair)));
            tokens.push((start, &text[start..end]));
        }
        start += token.len;
    }
    tokens
}
