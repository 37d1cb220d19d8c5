//! The modules in `host/generated/`.

use warpsync::Ptx;
use warpsync::ptx::{CASES, EXPORT, OPS};

use crate::Module;
use crate::branches::COLLECTIVES;
use crate::common::{parse, strings};

/// The module's text for each target.
fn texts(module: Ptx) -> [&'static str; 3] {
    [75, 80, 90].map(|target| module.text(target).expect("host/generated/ is stale"))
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

#[test]
fn source_paths_are_relative() {
    let texts = [CASES, OPS, EXPORT].map(texts);
    assert!(texts.iter().flatten().all(|text| parse(text).file(1).is_none()));
    let strings = texts.iter().flatten().flat_map(|text| strings(text));
    let paths: Vec<String> = strings.filter(|string| string.contains(".rs")).collect();
    assert!(paths.iter().any(|path| path.starts_with("kernels/src/")));
    for path in paths {
        // rustc's stand-in for the standard library's folder is the same on every machine.
        let absolute = path.starts_with('/') && !path.starts_with("/rustc/");
        assert!(!absolute && !path.contains(" /") && !path.contains("registry"), "{path}");
    }
}
