//! Programs that must not compile: one for each thing that safe code is promised not to do.
//!
//! The test has rustc check this very file with the programs switched on. A comment `//~ X` marks
//! each line that must get an error whose code, message or notes hold `X`. No other line may get one.

#![allow(unexpected_cfgs, reason = "only this test sets `refused`")]

#[cfg(refused)]
mod clusters;
#[cfg(refused)]
mod data;
#[cfg(refused)]
mod launches;
#[cfg(refused)]
mod locks;
#[cfg(refused)]
mod overlap;
#[cfg(refused)]
mod signatures;

use std::process::Command;

use serde_json::Value;

const PROGRAMS: [(&str, &str); 6] = [
    ("refused/clusters.rs", include_str!("clusters.rs")),
    ("refused/data.rs", include_str!("data.rs")),
    ("refused/launches.rs", include_str!("launches.rs")),
    ("refused/locks.rs", include_str!("locks.rs")),
    ("refused/overlap.rs", include_str!("overlap.rs")),
    ("refused/signatures.rs", include_str!("signatures.rs")),
];

/// The file and line of a span, or of the macro call that it came from.
fn place(span: &Value) -> Option<(&'static str, u64)> {
    let name = span["file_name"].as_str()?.replace('\\', "/");
    match PROGRAMS.iter().find(|(file, _)| name.ends_with(file)) {
        Some((file, _)) => Some((file, span["line_start"].as_u64()?)),
        None => place(&span["expansion"]["span"]),
    }
}

#[test]
fn each_marked_line_is_refused_for_its_reason() {
    let output = Command::new(env!("CARGO"))
        .args(["rustc", "--test", "refused", "--message-format=json", "--", "--cfg", "refused"])
        .output()
        .unwrap();
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let mut errors = Vec::new();
    for message in lines.map(|line| line.unwrap()["message"].take()) {
        if message["level"] == "error" {
            let mut spans = message["spans"].as_array().unwrap().iter();
            let at = spans.find(|span| span["is_primary"] == true).and_then(place);
            let (code, text) = (&message["code"]["code"], &message["message"]);
            errors.push((at, format!("{code} {text} {}", message["children"])));
            // A user could do nothing with these names.
            assert!(
                !["Pod", "__private"].iter().any(|name| text.to_string().contains(name)),
                "{text}"
            );
        }
    }

    let (mut marked, mut wrong) = (Vec::new(), Vec::new());
    for (file, text) in PROGRAMS {
        for (number, line) in (1..).zip(text.lines()) {
            let Some((_, reason)) = line.split_once("//~ ") else { continue };
            let here = Some((file, number));
            marked.push(here);
            if !errors.iter().any(|(at, error)| *at == here && error.contains(reason)) {
                let found: Vec<_> = errors.iter().filter(|(at, _)| *at == here).collect();
                wrong.push(format!("{file}:{number} should get {reason}, but got {found:?}"));
            }
        }
    }
    let unmarked = errors.iter().filter(|(at, _)| !marked.contains(at));
    wrong.extend(unmarked.map(|(at, error)| format!("{at:?} should compile, but got {error}")));
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(!marked.is_empty() && wrong.is_empty(), "{}\n{log}", wrong.join("\n"));
}
