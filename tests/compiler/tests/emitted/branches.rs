//! A collective between two like branches stays one instruction. Two would deadlock, or miscount.

use crate::PROBES;

pub const COLLECTIVES: &[&str] = &["bar.", "barrier.", "vote.", "shfl.", "match."];

#[test]
fn one_collective_where_a_branch_precedes_and_follows() {
    let probes = [
        ("around_sync", "barrier.sync"),
        ("around_warp_sync", "bar.warp.sync"),
        ("around_ballot", "vote.sync.ballot.b32"),
        ("around_shuffle", "shfl.sync.bfly.b32"),
        ("around_match", "match.any.sync.b64"),
    ];
    for (probe, instruction) in probes {
        assert_eq!(PROBES.find(probe, COLLECTIVES), [instruction], "{probe}");
    }
}

/// ptxas misplaces the result of a `barrier.red` that lanes reach through two copies.
#[test]
fn each_block_vote_is_one_unaligned_instruction_in_the_whole_module() {
    let all =
        PROBES.0.keys().flat_map(|function| PROBES.find(function, &["bar.red", "barrier.red"]));
    let mut votes: Vec<_> = all.collect();
    votes.sort_unstable();
    assert_eq!(votes, ["barrier.red.and.pred", "barrier.red.or.pred", "barrier.red.popc.u32"]);
    for probe in ["around_all", "around_any", "around_count"] {
        assert!(PROBES.find(probe, COLLECTIVES).is_empty(), "{probe}");
    }
}

#[test]
fn views_compile_to_plain_global_accesses() {
    let accesses = PROBES.find("around_sync", &["ld.global", "st.global"]);
    assert_eq!(accesses.len(), 2, "{accesses:?}");
    assert!(PROBES.atomics("around_sync").is_empty());
}

/// Checks of the scratch's bounds in the loop made it 1.6 times slower.
#[test]
fn a_reduction_can_fault_only_for_its_data_and_for_a_thread_that_has_left() {
    // One call counts the threads for the interpreter, and the ledger has it again.
    assert_eq!(PROBES.find("sums", &["call"]).len(), 3);
}
