//! Keeps ptxas from deleting a loop that has no effect and no result.
//!
//! It takes it that such a loop ends, which Rust does not promise. LLVM may have dropped a later bounds
//! check because of the loop's condition. So the loop gets the cheapest effect that we know: it raises
//! an empty set of the profiler's events.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use warpsync_module::ptx::{Edits, Instruction, Statement, names_in};

use super::paths::Paths;

const EVENT: &str = "\n\tpmevent.mask 0;";
const EFFECTS: &str = "st atom red bar barrier call nanosleep membar fence cp mbarrier";

fn has_effect(it: &Instruction) -> bool {
    EFFECTS.split(' ').any(|effect| effect == it.operation())
        || it.has(&["sync", "volatile", "relaxed", "acquire"])
}

/// Its operands, parted into those that it writes and those that it reads.
fn parted<'a, 'b>(it: &'b Instruction<'a>) -> (&'b [&'a str], &'b [&'a str]) {
    let is_result = |first: &&str| !first.starts_with('[') && it.operation() != "brx";
    it.operands.split_at(it.operands.first().is_some_and(is_result).into())
}

fn written<'a>(it: &Instruction<'a>) -> impl Iterator<Item = &'a str> {
    parted(it).0.iter().flat_map(|operand| names_in(operand))
}

fn read<'a>(it: &Instruction<'a>) -> impl Iterator<Item = &'a str> {
    parted(it).1.iter().flat_map(|operand| names_in(operand)).chain(it.guard.0.map(|it| it.0))
}

pub fn keep(body: &[Statement], paths: &Paths, edits: &mut Edits) {
    let instruction = |at: usize| body.get(at)?.instruction();
    let readers = LazyCell::new(|| {
        let mut readers = HashMap::<_, HashSet<_>>::new();
        for (at, it) in (0..body.len()).filter_map(|at| Some((at, instruction(at)?))) {
            read(it).for_each(|register| _ = readers.entry(register).or_default().insert(at));
        }
        readers
    });
    let past_jumps = |at: usize| {
        let only_leads = |it: &Instruction| it.operation() == "bra" && it.guard.0.is_none();
        let step = |&at: &usize| {
            paths.after(at).first().copied().filter(|_| instruction(at).is_none_or(only_leads))
        };
        // Jumps can form a circle.
        std::iter::successors(Some(at), step).take(body.len()).last()
    };
    for (head, inside) in paths.loops_without(|at| instruction(at).is_some_and(has_effect)) {
        let next = inside.iter().flat_map(|&at| paths.after(at));
        let exits = Vec::from_iter(next.filter(|to| !inside.contains(to)).copied());
        let is_result = |register: &str| {
            let Some(readers) = readers.get(register).filter(|it| !it.is_subset(&inside)) else {
                return false;
            };
            let replaces =
                |it: &Instruction| it.guard.0.is_none() && written(it).any(|it| it == register);
            let (mut pending, mut seen) = (exits.clone(), inside.clone());
            while let Some(at) = pending.pop() {
                if readers.contains(&at) && !inside.contains(&at) {
                    return true;
                } else if seen.insert(at) && !instruction(at).is_some_and(replaces) {
                    pending.extend(paths.after(at));
                }
            }
            false
        };
        let mut values = inside.iter().filter_map(|&at| instruction(at)).flat_map(written);
        // Which of two exits it takes is a result too, and one with none is kept.
        let goals = HashSet::<_>::from_iter(exits.iter().map(|&at| past_jumps(at)));
        if goals.len() == 1 && !values.any(is_result) {
            edits.insert(body[head].span.end, EVENT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::EVENT;
    use crate::repairs::repaired;

    const STEP: &str = "add.u32 i, i, 2; setp.ne.u32 p, i, x;";

    /// Takes the `EVENT`s out, and requires that the repair puts them there and nowhere else.
    #[track_caller]
    fn assert_events(code: &str) {
        let code = code.replace("STEP", STEP);
        assert_eq!(repaired(&code.replace("EVENT", "")).unwrap(), code.replace("EVENT", EVENT));
    }

    #[test]
    fn a_loop_with_no_effect_and_no_result_gets_an_event() {
        assert_events("top:EVENT STEP @p bra top; st.b32 [x], word;");
        assert_events("top:EVENT ld.b32 x, [i]; STEP @p bra top; @q bra top; ret;");
        assert_events("setp.eq.u32 q, i, x; @q bra end; top:EVENT STEP @p bra top; end: ret;");
        assert_events("top:EVENT STEP @q bra end; @p bra top; bra end; trap; end: ret;");
        assert_events("top:EVENT STEP @p bra top; mov.u32 i, 0; st.b32 [i], word;");
        assert_events("outer: st.b32 [x], word; inner:EVENT STEP @p bra inner; @q bra outer;");
    }

    #[test]
    fn a_loop_with_a_result_gets_none() {
        for reader in ["st.b32 [i+4], word;", "@q mov.u32 i, 0; add.u32 a, i, 1;", "@p ret;"] {
            assert_events(&format!("top: STEP @p bra top; {reader}"));
        }
        assert_events("top: STEP @q bra out; @p bra top; ret; out: trap;");
        assert_events("outer:EVENT inner: STEP @p bra inner; setp.ne.u32 q, i, 1; @q bra outer;");
    }

    #[test]
    fn nor_does_one_with_an_effect_or_with_no_exit() {
        for effect in ["st.b32 [x], word;", "ld.relaxed.gpu.b32 x, [a];", "nanosleep.u32 0;"] {
            assert_events(&format!("top: {effect} STEP @p bra top;"));
        }
        assert_events("top: STEP bra top;");
    }
}
