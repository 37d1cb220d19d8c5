//! warpsync in other people's programs: its locks called from CUDA C++, and the word count example.

mod from_cpp;
mod words;

use anyhow::Result;

use crate::harness::Bench;

pub fn run(bench: &Bench) -> Result<()> {
    from_cpp::run(bench)?;
    words::run(bench)
}
