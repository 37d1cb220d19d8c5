//! Keeps a warp from waiting for its lanes above a store that one of them needs.
//!
//! ptxas splits a barrier, shuffle or vote into a wait for the warp and the operation itself, and
//! may move that wait above earlier stores, release stores included. A lane that holds a lock then
//! waits for the lanes that wait for the lock.
//!
//! So a warp barrier that never runs follows each strong store. Its condition is a word that the
//! host could write, so ptxas must keep it, and it both ends the basic block and orders memory.

use super::statement::{Instruction, words};

/// A word of constant memory that nothing writes. It is weak, since linked modules each have it.
pub const ZERO: &str = ".weak .const .align 8 .b64 warpsync_zero;";

const NEVER: &str = "{ .reg .b32 %zero; .reg .pred %never; ld.const.b32 %zero, [warpsync_zero]; \
                     setp.ne.b32 %never, %zero, 0; @%never bar.warp.sync %zero; }";

/// What must follow this instruction, if another thread may be waiting for what it writes.
pub fn guard_after(instruction: &Instruction) -> Option<&'static str> {
    let is_strong = |word| [".relaxed", ".release", ".volatile"].contains(&word);
    let opcode = instruction.opcode;
    let publishes = opcode.starts_with("st.") && words(opcode).any(is_strong);
    publishes.then_some(NEVER)
}

#[cfg(test)]
mod tests {
    use crate::repairs::repair;

    #[test]
    fn each_strong_store_is_guarded_and_no_plain_one() {
        let ptx = ".address_size 64\n.reg .b32 r; st.b32 [a], r; @p st.release.gpu.b32 [a], r; \
                   st.volatile.b8 [a], r; st.relaxed.cta.shared.v2.b32 [a], {r, r};";
        let repaired = repair(ptx).unwrap();
        assert_eq!(repaired.matches("@%never bar.warp.sync").count(), 3, "{repaired}");
        assert!(repaired.contains("st.b32 [a], r; @p st.release.gpu.b32 [a], r;\n\t{ .reg"));
        assert_eq!(repaired.matches(super::ZERO).count(), 1);
    }
}
