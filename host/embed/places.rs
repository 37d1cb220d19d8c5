//! Keeps the lines in the shipped PTX's panic locations true when only comments have changed.
//!
//! Each location ends in a comment that names its token, as in `// token kernels/src/lib.rs#57`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use crate::source;

/// What stands between a location's line and column, and the name of its token.
pub const TOKEN: &str = "}; // token ";

/// Where the tokens of the source are today.
pub struct Places<'a> {
    root: &'a Path,
    files: BTreeMap<String, Vec<u64>>,
}

impl<'a> Places<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, files: BTreeMap::new() }
    }

    /// Each token's place in `file`, as a panic location holds it: the column above the line.
    pub fn of(&mut self, file: &str) -> Result<&[u64]> {
        if !self.files.contains_key(file) {
            let text = source::read(&self.root.join(file))?;
            let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
            let line_starts: Vec<usize> = [0].into_iter().chain(breaks).collect();
            let places = source::tokens(&text).into_iter().map(|(at, _)| {
                let line = line_starts.partition_point(|&start| start <= at);
                let column = text[line_starts[line - 1]..at].chars().count() + 1;
                (column as u64) << 32 | line as u64
            });
            self.files.insert(file.into(), places.collect());
        }
        Ok(&self.files[file])
    }

    /// The module, with each location where its token is today.
    pub fn update(&mut self, ptx: &str) -> Result<String> {
        let mut text = String::with_capacity(ptx.len());
        for line in ptx.lines() {
            match line.split_once(TOKEN) {
                Some((location, token)) => {
                    let (head, _) = location.rsplit_once(", ").context("no location")?;
                    let (file, index) = token.rsplit_once('#').context("no token")?;
                    let place = self.of(file)?.get(index.parse::<usize>()?);
                    let place = place.with_context(|| format!("there is no token {token}"))?;
                    text += &format!("{head}, {place}{TOKEN}{token}");
                }
                None => text += line,
            }
            text.push('\n');
        }
        Ok(text)
    }
}
