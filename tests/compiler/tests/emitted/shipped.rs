//! The modules in `ptx/`.

use warpsync::Ptx;
use warpsync::ptx::{CASES, EXPORT, OPS};

use crate::Module;
use crate::branches::COLLECTIVES;

/// The module's text for each target.
fn texts(module: Ptx) -> [&'static str; 2] {
    [75, 80].map(|target| module.text(target).expect("host/generated/ is stale"))
}

#[test]
fn the_cases_hold_one_ballot_and_locks_of_device_scope() {
    for module in texts(CASES).map(Module::parse) {
        assert_eq!(module.find("indexed_ballot", COLLECTIVES), ["vote.sync.ballot.b32"]);
        for kernel in ["count_with_mutex", "count_with_spin_lock"] {
            let atomics = module.atomics(kernel);
            assert!(atomics.iter().all(|opcode| opcode.contains(".gpu.")), "{atomics:?}");
            for order in [".acquire.", ".release."] {
                assert!(atomics.iter().any(|opcode| opcode.contains(order)), "{atomics:?}");
            }
        }
    }
}

/// The text that a line such as `.global .b8 name[2] = {104, 105};` holds.
fn string_in(line: &str) -> Option<String> {
    let (bytes, _) = line.split_once(" = {")?.1.split_once('}')?;
    bytes.split(", ").map(|byte| byte.parse::<u8>().ok().map(char::from)).collect()
}

#[test]
fn source_paths_are_relative() {
    let texts = [CASES, OPS, EXPORT].map(texts);
    let lines = texts.iter().flatten().flat_map(|text| text.lines());
    let strings = lines.map(|line| string_in(line).unwrap_or(line.into()));
    let paths: Vec<String> = strings.filter(|string| string.contains(".rs")).collect();
    assert!(paths.iter().any(|path| path.starts_with("kernels/src/")));
    for path in paths {
        // rustc's stand-in for the standard library's folder is the same on every machine.
        let absolute = path.starts_with('/') && !path.starts_with("/rustc/");
        assert!(!absolute && !path.contains(" /") && !path.contains("registry"), "{path}");
    }
}
