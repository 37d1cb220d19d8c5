//! Keeps ptxas from taking it that lanes have met again, in a function that some never return from.
//!
//! A *way out* is an `exit`, a trap, an endless loop, or a call that never returns. Let a kernel call a
//! function that has one, in a branch or a loop of the whole warp. From sm_90, ptxas then uses the warp's
//! *uniform* registers anew past the way out. But lanes in the other arm of an earlier fork may have yet to read them.
//!
//! It does so only if the whole warp runs the function. So it is made to think that some lanes return at once.

use std::collections::HashSet;

use warpsync_module::ptx::{Edits, Instruction, Statement};

use super::hiding;
use super::paths::{Paths, never_returns};

/// For a function that the module calls. `endless` names the functions that never return.
pub fn secure(body: &[Statement], paths: &Paths, endless: &HashSet<&str>, edits: &mut Edits) {
    let is =
        |at: usize, test: &dyn Fn(&Instruction) -> bool| body[at].instruction().is_some_and(test);
    let returns = paths.leading_to(|at| at == body.len() || is(at, &|it| it.operation() == "ret"));
    let leaves =
        |it: &Instruction| ["exit", "trap"].contains(&it.operation()) || never_returns(it, endless);
    let is_way_out = |at: usize| is(at, &|it| !returns[at] || leaves(it));
    let is_fork = |at: usize| paths.after(at).iter().filter(|&&to| returns[to]).count() > 1;
    if (0..body.len()).any(is_way_out) && (0..body.len()).any(is_fork) {
        edits.insert(body[0].span.start, hiding::EARLY_RETURN);
    }
}

#[cfg(test)]
mod tests {
    use crate::repairs::{hiding::EARLY_RETURN, repair};

    const FORK: &str = "@p bra join; add.u32 a, a, 1; join:";

    /// Whether `f` gets the return, at its start, in a module with this kernel.
    fn is_secured(body: &str, kernel: &str) -> bool {
        let start = ".func stop() .noreturn { trap; } .func other() { ret; } .func f() { ";
        let rest = format!("{body} }} .entry k() {{ {kernel} }}");
        let repaired = repair(&format!("{start}{rest}")).unwrap();
        let is_secured = repaired == format!("{start}{EARLY_RETURN}{rest}");
        assert_eq!(repaired.contains(EARLY_RETURN), is_secured, "{repaired}");
        is_secured
    }

    #[test]
    fn a_function_with_a_fork_and_a_way_out_may_return_at_once() {
        for way in ["exit;", "trap;", "call stop;", "again: st.b32 [a], 1; bra again;"] {
            let out = |code| format!("mov.u32 p, %laneid; {code} @q bra out; ret; out: {way}");
            for fork in [
                FORK,
                "top: call other; @p bra top;",
                "t: .branchtargets a, b; brx.idx i, t; a: b:",
            ] {
                assert!(is_secured(&out(fork), "call f;"), "{fork} {way}");
            }
            assert!(!is_secured(&out(FORK), "call other;"), "{way}");
        }
        assert!(is_secured(&format!("{FORK} @q trap; ret;"), "call f;"));
    }

    #[test]
    fn no_other_function_may() {
        for body in [
            &format!("{FORK} call other; ret;"),
            &format!("{FORK} trap;"),
            "@p bra out; @q bra out; ret; out: call stop; exit;",
        ] {
            assert!(!is_secured(body, "call f;"), "{body}");
        }
        assert!(!is_secured("ret;", &format!("{FORK} @q trap; ret;")));
    }
}
