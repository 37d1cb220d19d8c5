//! No files of a published crate import each other in a circle.
//!
//! A name counts as imported from the file that defines it, whatever re-exports it on the way. A
//! parent and its descendants may use each other.

mod circles;
mod modules;
mod names;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

#[test]
fn no_published_crate_has_a_circle() {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let roots: Vec<&str> = (metadata["packages"].as_array().unwrap().iter())
        .filter(|package| package["publish"].is_null())
        .flat_map(|package| package["targets"].as_array().unwrap())
        .filter(|target| target["kind"][0] != "test")
        .map(|target| target["src_path"].as_str().unwrap())
        .collect();
    assert!(roots.iter().any(|root| root.ends_with("kernels/src/lib.rs")), "{roots:?}");

    let mut report = String::new();
    for root in roots {
        report.extend(circles::find(Path::new(root)).iter().map(|it| format!("{root}: {it}")));
    }
    assert!(report.is_empty(), "{report}");
}

/// The circles of a crate in which `a` uses `b`, and `b::inner` has `code`.
fn circles_with(code: &str) -> Vec<String> {
    let files = [
        ("lib.rs", "mod a; mod b; mod c; pub use a::*; pub use c::C as Renamed; struct Own;"),
        ("a.rs", "pub struct A(crate::b::B); pub fn a() {} made!(Made);"),
        ("b/mod.rs", "mod inner; mod other; use crate::Own; use other::Other; pub struct B;"),
        ("b/inner.rs", &format!("pub struct Inner; {code}")),
        ("b/other.rs", "pub struct Other(super::inner::Inner);"),
        ("c.rs", "pub struct C(crate::A);"),
    ];
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("b")).unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    circles::find(&folder.path().join("lib.rs"))
}

#[test]
fn a_circle_is_found_however_it_is_spelt() {
    let cases = [
        ("use crate::a::A;", "a, b"),
        ("use crate::{A as Mine};", "a, b"),
        ("use crate::a::Made;", "a, b"),
        ("use crate::a::{self}; fn f(_: a::A) {}", "a, b"),
        ("use crate::*; fn f(_: Vec<A>) {}", "a, b"),
        ("fn f() { super::super::a() }", "a, b"),
        ("macro_rules! m { () => { $crate::A::new() } }", "a, b"),
        ("mod inline { use crate::A; }", "a, b"),
        ("use crate::Renamed;", "a, b, c"),
        ("use super::Other;", "inner, other"),
    ];
    for (code, members) in cases {
        let found = circles_with(code);
        let heads: Vec<_> = found.iter().filter_map(|it| it.lines().next()).collect();
        assert_eq!(heads, [format!("circle of {members}")], "{code}");
    }
    assert!(circles_with("use crate::A;")[0].contains("b/inner.rs uses A of a.rs"));
}

#[test]
fn a_parents_items_other_crates_and_tests_make_no_circle() {
    for code in [
        "use super::{B, Own}; use crate::Own as Again;",
        "use std::a::A; fn f(a: A) -> A { a }",
        "#[cfg(test)] mod tests { use crate::A; }",
    ] {
        assert_eq!(circles_with(code), [""; 0], "{code}");
    }
}
