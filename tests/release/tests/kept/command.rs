//! The command's flags and exit codes, and the names and JSON of `verify`.

use std::fs;
use std::mem::discriminant;

use serde_json::Value;

use crate::{assert_nothing_lost, here, released, stdout_of, warpsync};

/// Arguments, the exit code, and a part of the output. Each runs where the earlier ones did.
const RUNS: &[(&str, i32, &str)] = &[
    ("--version", 0, "warpsync "),
    ("--help", 0, "verify"),
    ("bogus", 2, ""),
    ("devices", 0, "sim "),
    ("verify ballot", 0, "1 passed, 0 failed, 0 skipped"),
    ("verify --device sim --grid 3,2 --block 4,2,2 --seed 9 ballot mutex", 0, "2 passed"),
    ("verify --device sim --unsynchronized --grid 9 mutex", 1, "1 failed"),
    ("verify --device sim --json --grid 10000 --block 1 grid-barrier", 2, "\"reason\":"),
    ("verify --device ptx --sm 75 ballot", 0, "1 passed"),
    ("verify --device cuda:4096", 2, ""),
    ("verify no-such-case", 2, ""),
    ("ptx --out ptx", 0, ""),
    ("ptx --out ptx --sm 80", 2, ""),
    ("ptx --out ptx --sm 80 --force", 0, ""),
    ("new from-registry", 0, ""),
    ("new from-registry", 2, ""),
    ("new from-git --git file:///a/repository", 0, ""),
    ("new from-path --path checkout", 0, ""),
    ("litmus --seeds 10 store.litmus", 0, "store.litmus\treached\n"),
    ("litmus missing.litmus", 2, ""),
];

const LITMUS: &str = "PTX store\n{ x=0; }\nP0@cta 0,gpu 0 ;\nst.weak x, 1 ;\nexists (x == 1)\n";

#[test]
fn every_flag_is_taken_and_every_exit_code_is_the_same() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("store.litmus"), LITMUS).unwrap();
    std::os::unix::fs::symlink(here().join("../.."), folder.path().join("checkout")).unwrap();
    for &(arguments, code, text) in RUNS {
        let output = warpsync(arguments, folder.path());
        assert_eq!(output.status.code(), Some(code), "`{arguments}`: {output:?}");
        assert!(String::from_utf8_lossy(&output.stdout).contains(text), "{output:?}");
    }
}

/// The JSON of the release, and today's.
fn verdicts() -> [Value; 2] {
    let today = stdout_of(warpsync("verify --json --device sim --grid 2 --block 32", here()));
    [released("verify.json", &today), today].map(|text| serde_json::from_str(&text).unwrap())
}

/// Each case and key must be there. Texts stay as they were, and other values keep their types.
fn lost([released, today]: &[Value; 2]) -> Vec<String> {
    let mut pairs = vec![(released, today)];
    for case in released["cases"].as_array().unwrap() {
        let mut cases = today["cases"].as_array().into_iter().flatten();
        pairs.push((case, cases.find(|it| it["name"] == case["name"]).unwrap_or(&Value::Null)));
    }
    let mut gone = Vec::new();
    for (old, new) in pairs {
        for (key, value) in old.as_object().unwrap() {
            let is_prose = key == "reason" || !value.is_string();
            if discriminant(value) != discriminant(&new[key]) || !is_prose && *value != new[key] {
                gone.push(format!("`{key}` of {}", old["name"].as_str().unwrap_or("the whole")));
            }
        }
    }
    gone
}

#[test]
fn verify_keeps_its_cases_and_its_json() {
    assert_nothing_lost(&lost(&verdicts()));
}

#[test]
fn a_renamed_case_or_key_is_noticed() {
    let [released, today] = verdicts();
    let edits = [
        ("\"ballot\"", "\"vote\"", "`name` of ballot"),
        ("\"observed\"", "\"seen\"", "`observed` of ballot"),
        ("\"passed\"", "\"ok\"", "`status` of ballot"),
    ];
    for (old, new, report) in edits {
        let edited = serde_json::from_str(&today.to_string().replace(old, new)).unwrap();
        assert!(lost(&[released.clone(), edited]).contains(&report.into()), "{new}");
    }
}
