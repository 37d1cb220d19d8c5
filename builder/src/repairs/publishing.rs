//! Keeps a warp from waiting for its lanes above a store that one of them needs.
//!
//! ptxas splits a barrier, shuffle or vote into a wait for the warp and the operation itself, and
//! may move that wait above earlier stores, release stores included. A lane that holds a lock then
//! waits for the lanes that wait for the lock.
//!
//! So every path from a strong store to such an operation passes a *guard*: a warp barrier that
//! never runs. Its condition is a word that the host could write, so ptxas must keep it, and it both
//! ends the basic block and orders memory. It stands as late as it can without entering a loop, so
//! that a run of stores has one guard. One after each store made the combiner 1.9 times slower.

use std::collections::BTreeSet;

use warpsync_module::names::ZERO;
use warpsync_module::ptx::{Edits, Statement};

use super::paths::Paths;

/// Whether another thread may be waiting for what it writes.
fn publishes(statement: &Statement) -> bool {
    let Some(it) = statement.instruction() else { return false };
    it.operation() == "st" && it.has(&["relaxed", "release", "volatile"])
}

/// Whether it may wait for the warp, or begins a call or a return, after which anything may come.
fn may_wait(statement: &Statement, is_kernel: bool) -> bool {
    let Some(it) = statement.instruction() else { return false };
    match it.operation() {
        "bar" | "barrier" | "call" => true,
        "ret" => !is_kernel,
        "st" => it.has(&["param"]),
        _ => it.has(&["sync", "aligned"]),
    }
}

pub fn add_guards(body: &[Statement], paths: &Paths, is_kernel: bool, edits: &mut Edits) {
    let mut pending = Vec::from_iter((0..body.len()).filter(|&at| publishes(&body[at])));
    if pending.is_empty() {
        return;
    }
    // Past its last statement, a function returns.
    let waits = |at: usize| body.get(at).map_or(!is_kernel, |it| may_wait(it, is_kernel));
    let leads_to_a_wait = paths.leading_to(waits);
    let (mut guarded, mut seen) = (BTreeSet::new(), vec![false; body.len()]);
    while let Some(from) = pending.pop() {
        for &at in paths.after(from).iter().filter(|&&at| leads_to_a_wait[at]) {
            // What stands before a label is not on the way of a branch to it.
            let jumps_into_loop =
                || paths.after(at).iter().any(|&to| to != at + 1 && paths.enters_loop(at, to));
            if waits(at) || paths.enters_loop(from, at) || jumps_into_loop() {
                guarded.insert(at);
            } else if !std::mem::replace(&mut seen[at], true) {
                pending.push(at);
            }
        }
    }
    for at in guarded {
        let place = body.get(at).map_or(body[body.len() - 1].span.end, |it| it.span.start);
        let guard = format!(
            "{{ .reg .b32 %zero; .reg .pred %never; ld.const.b32 %zero, [{ZERO}]; \
             setp.ne.b32 %never, %zero, 0; @%never bar.warp.sync %zero; }}\n\t"
        );
        edits.insert(place, guard);
    }
}

#[cfg(test)]
mod tests {
    use crate::repairs::{assert_inserted, repair};

    /// Takes the `GUARD`s out of a body, and requires that the repair puts them there and nowhere else.
    #[track_caller]
    fn assert_guards(keyword: &str, body: &str) {
        let store = "st.release.gpu.b32 [a], 1;";
        let ptx = format!("{keyword} f() {{ {} }}", body.replace("STORE", store));
        assert_inserted(&ptx, "GUARD ", "{ .reg .b32 %zero;");
    }

    #[test]
    fn a_guard_stands_between_a_strong_store_and_whatever_waits_for_the_warp() {
        for store in
            ["STORE", "@p st.volatile.b8 [a], 1;", "st.relaxed.cta.shared.v2.b32 [a], {1, 2};"]
        {
            for wait in [
                "barrier.sync 0;",
                "bar.arrive 1, 64;",
                "@p shfl.sync.up.b32 a, b, 1, 0, -1;",
                "call g;",
            ] {
                assert_guards(
                    ".entry",
                    &format!("{wait} {store} add.u32 a, a, 1; GUARD {wait} {wait}"),
                );
            }
        }
        assert_guards(".entry", "STORE { .param .b32 x; GUARD st.param.b32 [x], 1; call g, (x); }");
    }

    #[test]
    fn nothing_is_guarded_that_no_strong_store_leads_to() {
        assert_guards(".entry", "st.b32 [a], 1; barrier.sync 0; top: STORE @p bra top; ret;");
        assert_guards(".entry", "@p bra other; STORE ret; other: barrier.sync 0;");
    }

    #[test]
    fn a_caller_may_wait_next() {
        assert_guards(".func", "STORE GUARD @p ret; STORE GUARD ret;");
        assert!(repair(".func f() { st.volatile.b32 [a], 1; }").unwrap().contains("%never"));
    }

    #[test]
    fn a_run_of_stores_has_one_guard_on_every_path() {
        assert_guards(".entry", "@p bra a; STORE a: @q bra b; STORE b: GUARD barrier.sync 0;");
        assert_guards(
            ".entry",
            "top: GUARD barrier.sync 0; STORE @p bra top; GUARD barrier.sync 0;",
        );
        assert_guards(
            ".entry",
            "STORE t: .branchtargets a, b; brx.idx i, t; a: ret; b: GUARD barrier.sync 0;",
        );
    }

    #[test]
    fn a_guard_stays_out_of_a_loop_that_has_no_store() {
        assert_guards(".entry", "STORE GUARD top: barrier.sync 0; @p bra top;");
        assert_guards(".entry", "STORE GUARD bra test; top: barrier.sync 0; test: @p bra top;");
    }
}
