//! The instructions in the PTX of this crate's probes, and of the shipped modules.
//!
//! It needs a toolchain that compiles for the GPU: see `scripts/toolchain.sh`.

mod atomics;
mod branches;
#[path = "../common/mod.rs"]
mod common;
mod locks;
mod maths;
mod shipped;

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use warpsync_build::Builder;
use warpsync_module::names::FAULT_RECORD;

const SCOPES: [(&str, &str); 3] = [("Block", "cta"), ("Device", "gpu"), ("System", "sys")];

/// The probes, for the oldest target.
static PROBES: LazyLock<Module> = LazyLock::new(|| {
    let target_dir = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("nvptx");
    let images = Builder::new(env!("CARGO_MANIFEST_DIR")).target_dir(target_dir).build();
    Module::parse(&images.unwrap_or_else(|error| panic!("{error}"))[0].ptx)
});

/// The opcodes of each function, in the order of the text.
struct Module(HashMap<String, Vec<String>>);

impl Module {
    fn parse(ptx: &str) -> Self {
        let module = common::parse(ptx);
        let mut functions =
            HashMap::from_iter(module.functions().map(|it| (it.name.into(), vec![])));
        for it in common::instructions(ptx) {
            // A path that ends in a fault first reads where to report it.
            if !it.operands.iter().any(|operand| operand.contains(FAULT_RECORD)) {
                let opcodes: &mut Vec<String> = functions.entry(it.function.into()).or_default();
                opcodes.push(it.opcode.into());
            }
        }
        Self(functions)
    }

    /// The opcodes in `function` that start with one of `starts`.
    fn find(&self, function: &str, starts: &[&str]) -> Vec<&str> {
        let opcodes = self.0.get(function).unwrap_or_else(|| panic!("no function `{function}`"));
        let wanted = |opcode: &&str| starts.iter().any(|start| opcode.starts_with(start));
        opcodes.iter().map(String::as_str).filter(wanted).collect()
    }

    /// The atomic accesses and fences in `function`, without their address space.
    ///
    /// A probe's pointer may be to either space, so each access is there for both. One is kept.
    fn atomics(&self, function: &str) -> Vec<String> {
        let starts = ["ld.relaxed", "ld.acquire", "ld.volatile", "st.relaxed", "st.release"];
        let starts = [starts, ["st.volatile", "atom.", "red.", "fence", "membar"]].concat();
        let (shared, rest): (Vec<_>, Vec<_>) =
            self.find(function, &starts).into_iter().partition(|opcode| opcode.contains(".shared"));
        for opcode in shared {
            let twin = opcode.replace(".shared", ".global");
            assert!(rest.contains(&&*twin), "{function} has {opcode} for shared memory only");
        }
        rest.into_iter().map(|opcode| opcode.replace(".global", "")).collect()
    }
}
