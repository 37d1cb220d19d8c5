//! Keeps a warp from waiting for its lanes above a store that one of them needs.
//!
//! ptxas splits a barrier, shuffle or vote into a wait for the warp and the operation itself, and
//! may move that wait above earlier stores, release stores included. A lane that holds a lock then
//! waits for the lanes that wait for the lock.
//!
//! So a warp barrier that never runs follows each strong store. Its condition is a word that the
//! host could write, so ptxas must keep it, and it both ends the basic block and orders memory.

use warpsync_module::names::ZERO;
use warpsync_module::ptx::Instruction;

/// What must follow this instruction, if another thread may be waiting for what it writes.
pub fn guard(instruction: &Instruction) -> Option<String> {
    let is_strong = instruction.has(&["relaxed", "release", "volatile"]);
    (instruction.operation() == "st" && is_strong).then(|| {
        format!(
            "{{ .reg .b32 %zero; .reg .pred %never; ld.const.b32 %zero, [{ZERO}]; \
             setp.ne.b32 %never, %zero, 0; @%never bar.warp.sync %zero; }}"
        )
    })
}

#[cfg(test)]
mod tests {
    use crate::repairs::repaired;

    #[test]
    fn each_strong_store_is_guarded_and_no_plain_one() {
        let ptx = "st.b32 [a], %r1; @p st.release.gpu.b32 [a], %r1; st.volatile.b8 [a], %r1; \
                   st.relaxed.cta.shared.v2.b32 [a], {%r1, %r2};";
        let repaired = repaired(ptx).unwrap();
        assert_eq!(repaired.matches("@%never bar.warp.sync").count(), 3, "{repaired}");
        assert!(repaired.contains("st.b32 [a], %r1; @p st.release.gpu.b32 [a], %r1;\n\t{ .reg"));
    }
}
