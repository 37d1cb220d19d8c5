//! Bounds what each function takes of a GPU's stack.
//!
//! ptxas decides that, from the registers that it saves and the values that it spills. Neither can
//! be more than the values that it keeps at once. Those are the ones that are live in the PTX, the
//! loads that it may move up, and some of its own.

use crate::interpreter::code::{Action, Function, Space, Step};
use crate::interpreter::kernel::Kernel;

/// For the return address, the alignment, and the routines that ptxas calls, such as for division.
const SPARE_WORDS: usize = 16;
/// This much of the arguments and results travels in registers.
const PASSED_BYTES: u32 = 64;
/// No thread has more registers than this, and ptxas moves no load up only to spill it.
const MOST_REGISTERS: usize = 255;
/// ptxas unrolls a loop: any by this much, and a short one until it has so many more words in flight.
const UNROLLED: (usize, usize) = (4, 32);

/// `words` has the size of each register of `function`, whose steps are the last.
pub fn stack_bytes(function: &Function, words: &[u8], kernel: &Kernel) -> usize {
    let start = function.start as usize;
    let steps = &kernel.steps[start..];
    let mut sources = vec![Vec::new(); steps.len()];
    for (at, step) in steps.iter().enumerate() {
        let (targets, goes_on) = step.successors(&kernel.tables);
        let targets = targets.iter().map(|&target| target as usize - start);
        targets.chain(goes_on.then_some(at + 1)).for_each(|to| sources[to].push(at));
    }
    let live = most_live(steps, &sources, words);
    let early = most_loaded(steps, &sources, words).min(MOST_REGISTERS);
    let in_memory = function.frame_bytes.saturating_sub(PASSED_BYTES).max(function.local_bytes);
    in_memory as usize + 4 * (live + live / 4 + early + SPARE_WORDS)
}

/// The most words that are live at one step. `sources` has the steps that lead to each.
fn most_live(steps: &[Step], sources: &[Vec<usize>], words: &[u8]) -> usize {
    let mut readers = vec![Vec::new(); words.len()];
    for (at, step) in steps.iter().enumerate() {
        let registers = step.from.iter().filter(|value| value.is_register());
        registers.for_each(|value| readers[value.index()].push(at));
    }
    let (mut live, mut counted) = (vec![0; steps.len()], vec![usize::MAX; steps.len()]);
    for (register, mut pending) in readers.into_iter().enumerate() {
        while let Some(at) = pending.pop() {
            if std::mem::replace(&mut counted[at], register) != register {
                live[at] += usize::from(words[register]);
                pending.extend(sources[at].iter().filter(|&&at| steps[at].to.index() != register));
            }
        }
    }
    live.into_iter().max().unwrap_or(0)
}

/// The most words that one run of steps loads, with no way into it but at its start.
fn most_loaded(steps: &[Step], sources: &[Vec<usize>], words: &[u8]) -> usize {
    let (mut most, mut loaded, mut is_loop) = (0, 0, false);
    for (at, step) in steps.iter().enumerate() {
        if sources[at].len() > 1 {
            (loaded, is_loop) = (0, sources[at].iter().any(|&source| source >= at));
        }
        if matches!(step.action, Action::Load(access, _) if access.space != Space::Frame) {
            loaded += usize::from(words[step.to.index()]);
            most = most.max(if is_loop { UNROLLED.0 * loaded + UNROLLED.1 } else { loaded });
        }
    }
    most
}

/// Takes back the module's request for stack from a kernel whose needs the driver can work out: one
/// that calls through no pointer, and has no function that can reach itself.
pub fn spare_bounded(kernel: &mut Kernel) {
    let callees = |function: &Function| {
        let steps = kernel.steps[function.start as usize..function.end as usize].iter();
        let calls = steps.filter(|step| matches!(step.action, Action::Call(_)));
        calls.map(|step| {
            (!step.from[0].is_register()).then(|| kernel.constants[step.from[0].index()])
        })
    };
    // A function is bounded once all that it calls are. The kernel has no address.
    let all = kernel.functions.iter().chain([(&0, &kernel.entry)]);
    let mut open: Vec<(u64, Vec<_>)> = all.map(|(&at, it)| (at, callees(it).collect())).collect();
    let is_open = |open: &[(u64, _)], callee: &Option<u64>| {
        callee.is_none_or(|callee| open.iter().any(|(at, _)| *at == callee))
    };
    while let Some(bounded) =
        open.iter().position(|(_, all)| !all.iter().any(|it| is_open(&open, it)))
    {
        open.swap_remove(bounded);
    }
    kernel.stack_bytes.take_if(|_| open.is_empty());
}
