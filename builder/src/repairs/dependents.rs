//! Has a kernel that starts early work out its addresses, and check their bounds, before it waits.
//!
//! Code and parameters are fetched when they are first used. Past the wait, each such delay adds to
//! the time of the whole chain of launches. The offer of an early start moves with the wait.

use warpsync_module::ptx::{Edits, Statement, StatementKind};

use super::flow::COMPUTATIONS;
use super::paths::Paths;

/// Whether it is as good before a wait as after. A clock is not.
fn only_computes(statement: &Statement) -> bool {
    match &statement.kind {
        StatementKind::Instruction(it) => match it.operation() {
            "ld" => it.has(&["param"]),
            "mov" => !it.operands.iter().any(|it| it.contains("clock") || it.contains("timer")),
            "bra" => true,
            "griddepcontrol" => it.guard.0.is_none(),
            operation => COMPUTATIONS.split(' ').any(|known| known == operation),
        },
        kind => matches!(kind, StatementKind::Source(..) | StatementKind::Label(_)),
    }
}

/// Moves each `griddepcontrol` down every way that only it leads to, as far as the first effect.
pub fn delay(body: &[Statement], paths: &Paths, edits: &mut Edits) {
    let instruction = |at: usize| body[at].instruction();
    let controls = (0..body.len()).filter_map(|at| Some((at, instruction(at)?)));
    let controls = Vec::from_iter(controls.filter(|it| it.1.operation() == "griddepcontrol"));
    if controls.is_empty() {
        return;
    }
    let mut ways = vec![0; body.len() + 1];
    (0..body.len()).flat_map(|from| paths.after(from)).for_each(|&to| ways[to] += 1);
    ways[0] += 1;
    let ends = |at: usize| {
        let next = (at..body.len()).find_map(instruction);
        next.is_some_and(|it| it.operation() == "ret" && it.guard.0.is_none())
    };
    let is_own = |&to: &usize| to < body.len() && (ways[to] == 1 || ends(to));
    for (start, control) in controls.into_iter().filter(|it| it.1.guard.0.is_none()) {
        edits.replace(body[start].span.clone(), "");
        let (mut pending, mut seen) = (vec![start], vec![false; body.len()]);
        while let Some(at) = pending.pop() {
            if std::mem::replace(&mut seen[at], true) {
                continue;
            }
            // What stands before a label is not on the way of a branch to it.
            match (&body[at].kind, only_computes(&body[at]), paths.after(at).iter().all(is_own)) {
                (_, true, true) => pending.extend(paths.after(at)),
                (StatementKind::Label(_), ..) => {
                    edits.insert(body[at].span.end, format!("\n\t{control}"))
                }
                _ => edits.insert(body[at].span.start, format!("{control}\n\t")),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::repairs::repaired;

    /// `WAS` is where the wait stands at first, and `IS` where it must stand then.
    #[track_caller]
    fn assert_moves(code: &str) {
        let wait = "griddepcontrol.launch_dependents; griddepcontrol.wait;";
        let words = |text: String| text.split_whitespace().collect::<String>();
        let moved = repaired(&code.replace("WAS", wait).replace("IS", "")).unwrap();
        assert_eq!(words(moved), words(code.replace("WAS", "").replace("IS", wait)));
    }

    #[test]
    fn the_wait_passes_arithmetic_and_no_effect() {
        for effect in
            ["ld.global.b32 a, [b];", "st.b32 [b], word;", "call g;", "mov.u32 a, %clock;", "ret;"]
        {
            assert_moves(&format!("WAS ld.param.b64 a, [p]; add.s64 b, a, 4; IS {effect} ret;"));
        }
    }

    #[test]
    fn each_way_out_of_a_branch_gets_it() {
        assert_moves("WAS @p bra a; bra b; a: IS ld.b32 x, [y]; ret; b: IS call g; exit;");
        assert_moves("WAS @p bra end; IS ld.b32 x, [y]; end: IS ret;");
    }

    #[test]
    fn it_enters_no_loop_and_no_way_that_others_share() {
        assert_moves("WAS IS add.s32 a, a, 1; top: ld.volatile.b32 x, [y]; @p bra top; ret;");
        assert_moves("@q bra both; WAS IS @p bra both; ret; both: ld.b32 x, [y]; ret;");
        assert_moves("top: WAS add.s32 a, a, 1; IS @p bra top; st.b32 [a], word;");
        assert_moves("WAS IS top: ld.volatile.b32 x, [y]; @p bra top; ret;");
    }
}
