//! What the release's documentation promises is still there. The internal crates promise nothing.
//!
//! `released/` records 0.1.0, commit 1e1f6de. `.ci/run release` runs these tests, and at the next
//! release `WARPSYNC_BLESS=1 .ci/run release` records that one.

mod api;
mod command;
mod features;
mod header;
mod listing;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

fn here() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The record of the release that is called `name`.
fn released(name: &str, today: &str) -> String {
    let path = here().join("released").join(name);
    if env::var_os("WARPSYNC_BLESS").is_some() {
        fs::write(&path, today).unwrap();
    }
    fs::read_to_string(path).unwrap()
}

/// Runs today's command in `folder`.
fn warpsync(arguments: &str, folder: &Path) -> Output {
    let program = env::var_os("WARPSYNC_COMMAND").expect("run this with `.ci/run release`");
    let mut command = Command::new(PathBuf::from(program));
    command.args(arguments.split_whitespace()).current_dir(folder).output().unwrap()
}

fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(here().join("../.."));
    command
}

#[track_caller]
fn stdout_of(Output { status, stdout, stderr }: Output) -> String {
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

fn metadata() -> serde_json::Value {
    let output = cargo().args(["metadata", "--no-deps", "--format-version=1"]).output();
    serde_json::from_str(&stdout_of(output.unwrap())).unwrap()
}

#[track_caller]
fn assert_nothing_lost(lost: &[String]) {
    assert!(lost.is_empty(), "the release had these, and they are gone:\n{}", lost.join("\n"));
}
