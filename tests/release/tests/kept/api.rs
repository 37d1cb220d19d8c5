//! The reference of the three crates that users name.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::listing::{self, Listing};
use crate::{assert_nothing_lost, cargo, here, metadata, released, stdout_of};

const CRATES: [&str; 3] = ["warpsync", "warpsync-build", "warpsync-kernels"];

/// Has rustdoc describe the crates, and the simulator for what they re-export. Gives its folder.
fn document(features: &str) -> PathBuf {
    let mut command = cargo();
    command.args(["doc", "--lib", "--no-deps", "--no-default-features", "--package=warpsync-sim"]);
    command.args(CRATES.map(|name| format!("--package={name}")));
    command.arg(format!("--features=warpsync/verify,warpsync-kernels/sim,{features}"));
    stdout_of(command.env("RUSTDOC", here().join("rustdoc-json")).output().unwrap());
    Path::new(metadata()["target_directory"].as_str().unwrap()).join("doc")
}

fn lost(released: &str, today: &Listing) -> Vec<String> {
    released.lines().filter(|line| !today.contains(*line)).map(String::from).collect()
}

fn text<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    lines.into_iter().flat_map(|line| [line, "\n"]).collect()
}

#[test]
fn every_released_item_is_there_with_and_without_cuda() {
    let folder = document("");
    let plain = CRATES.map(|package| listing::reference(&folder, package));
    let records: Vec<String> = (CRATES.iter().zip(&plain))
        .map(|(package, today)| released(&format!("{package}.txt"), &text(today)))
        .collect();
    let mut gone: Vec<_> =
        records.iter().zip(&plain).flat_map(|(old, new)| lost(old, new)).collect();

    let with_cuda = listing::reference(&document("warpsync/cuda"), CRATES[0]);
    let added = released("warpsync-cuda.txt", &text(with_cuda.difference(&plain[0])));
    let lines = lost(&(added + &records[0]), &with_cuda);
    gone.extend(lines.iter().map(|line| format!("with `cuda`: {line}")));
    assert_nothing_lost(&gone);
}

/// Has rustdoc describe a crate named `it`. Gives the file.
fn describe(source: &str, folder: &Path) -> PathBuf {
    fs::write(folder.join("it.rs"), source).unwrap();
    let mut rustdoc = Command::new(here().join("rustdoc-json"));
    stdout_of(rustdoc.args(["--edition=2024", "it.rs"]).current_dir(folder).output().unwrap());
    folder.join("doc/it.json")
}

#[test]
fn of_an_internal_crate_only_what_is_reexported_is_held() {
    const SOURCE: &str = "
        #[derive(Clone)] pub enum Shown { A { b: u32 } }
        impl Shown { pub fn c() {} }
        pub struct Internal { pub d: u32 }";
    let folder = tempfile::tempdir().unwrap();
    let list = |source: &str| {
        let own = ["pub use outer::check::Shown".into()].into();
        listing::with_reexports(own, "outer::check", &describe(source, folder.path()))
    };
    let record = text(&list(SOURCE));
    let edits = [
        ("b: u32", "b: u64", true),
        ("b: u32 }", "b: u32 }, Z", true),
        ("pub fn c", "fn c", true),
        ("#[derive(Clone)]", "", true),
        ("Internal { pub d: u32 }", "Other;", false),
        (SOURCE, &format!("pub mod moved {{ {SOURCE} }}"), false),
    ];
    for (old, new, breaks) in edits {
        let gone = lost(&record, &list(&SOURCE.replace(old, new)));
        assert_eq!(!gone.is_empty(), breaks, "`{old}` to `{new}` lost {gone:?}");
    }
}

#[test]
fn a_break_loses_a_line_and_an_addition_does_not() {
    const SOURCE: &str = "
        mod inner { #[derive(Clone)] pub struct Open { pub a: u32, b: u32 } pub trait Seal {} }
        impl Open { pub fn f(self) -> inner::Open { self } }
        pub trait Ours: inner::Seal {}
        impl<T: Copy + Send> From<Vec<T>> for Shut { fn from(_: Vec<T>) -> Self { todo!() } }
        pub struct Guard { g: u8 } impl Drop for Guard { fn drop(&mut self) {} }
        pub use inner::Open;
        pub mod nested { pub fn take(_: super::Open, _: u32) {} }
        pub struct Shut { pub c: u32 }
        pub enum Fixed { A, B { d: u32 } }
        #[non_exhaustive] pub enum Growing { C }
        pub trait Shape { fn e(); }";
    let folder = tempfile::tempdir().unwrap();
    let list = |source: &str| listing::read(&describe(source, folder.path()), |_| true);
    let record = text(&list(SOURCE));
    let edits = [
        ("pub fn take", "fn take", true),
        ("mod nested", "mod moved", true),
        ("pub fn take", "pub unsafe fn take", true),
        ("_: u32", "_: u64", true),
        ("#[derive(Clone)]", "", true),
        ("b: u32", "b: *mut u32", true),
        ("pub c: u32", "pub c: u32, z: u32", true),
        ("A,", "A, Z,", true),
        ("d: u32", "d: u32, z: u32", true),
        ("fn e();", "fn e(); fn z();", true),
        ("fn e();", "fn e(); fn z() {}", false),
        ("{ C }", "{ C, Z }", false),
        ("b: u32", "b: u32, pub z: u32", false),
        ("inner", "elsewhere", false),
        ("pub fn f", "fn f", true),
        ("Copy + Send", "Copy + Send + Sync", true),
        (
            ": Copy + Send> From<Vec<T>> for Shut",
            "> From<Vec<T>> for Shut where T: Send + Copy",
            false,
        ),
        ("Seal", "Renamed", false),
        ("Guard { g: u8 } impl Drop for Guard", "Guard(Raw); struct Raw; impl Drop for Raw", false),
    ];
    for (old, new, breaks) in edits {
        let gone = lost(&record, &list(&SOURCE.replace(old, new)));
        assert_eq!(!gone.is_empty(), breaks, "`{old}` to `{new}` lost {gone:?}");
    }
}
