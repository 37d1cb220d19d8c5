//! Runs the programs of the CUDA toolkit.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// What a program of the toolkit prints, when it is run in this folder.
pub fn run(tool: &str, folder: &Path, arguments: &[&str]) -> Result<String> {
    let toolkit = env::var_os("WARPSYNC_CUDA").context("WARPSYNC_CUDA must name a CUDA toolkit")?;
    let path = std::path::absolute(toolkit)?.join("bin").join(tool);
    let output = Command::new(&path).current_dir(folder).args(arguments).output();
    let output = output.with_context(|| format!("cannot run {}", path.display()))?;
    ensure!(output.status.success(), "{tool} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
