//! The PTX memory model as relations on the events of one run.

use super::{Event, Kind, Kind::*};
use crate::rig::*;

/// A relation on events: bit `b` of row `a` says that `a` precedes `b`.
type Relation = Vec<u64>;

fn relation(n: usize, holds: impl Fn(usize, usize) -> bool) -> Relation {
    (0..n).map(|a| (0..n).map(|b| u64::from(holds(a, b)) << b).sum()).collect()
}

fn has(relation: &Relation, a: usize, b: usize) -> bool {
    relation[a] >> b & 1 == 1
}

fn then(first: &Relation, second: &Relation) -> Relation {
    let n = first.len();
    (0..n).map(|a| (0..n).filter(|&b| has(first, a, b)).fold(0, |row, b| row | second[b])).collect()
}

fn closure(mut relation: Relation) -> Relation {
    for via in 0..relation.len() {
        for a in 0..relation.len() {
            if has(&relation, a, via) {
                relation[a] |= relation[via];
            }
        }
    }
    relation
}

/// The pairs of events that race, by the later one. With `as_run`, `fence.sc` operations are ordered
/// as they ran; otherwise only where one's thread can have affected the other's.
pub fn races(e: &[Event], as_run: bool) -> Vec<(Event, Event)> {
    let n = e.len();
    let is = |a: usize, kinds: &[Kind]| kinds.contains(&e[a].step.kind);
    let strong_read = |a| is(a, &[Load, Swap, FailedSwap]);
    let strong_write = |a| is(a, &[Store, Swap]);
    let strong = |a| strong_read(a) || strong_write(a) || is(a, &[Fence]);
    let acquires = |a: usize| !matches!(e[a].step.order, Relaxed | Release);
    let releases = |a: usize| !matches!(e[a].step.order, Relaxed | Acquire);
    let thread = |a: usize| (e[a].block, e[a].thread);
    let po = |a: usize, b: usize| thread(a) == thread(b) && a < b;
    let same_word = |a: usize, b: usize| {
        (e[a].step.offset, e[a].step.bytes) == (e[b].step.offset, e[b].step.bytes)
    };
    let in_scope = |a: usize, b: usize| match e[a].step.scope {
        Block => e[a].block == e[b].block,
        Cluster => e[a].cluster == e[b].cluster,
        _ => true,
    };
    let morally_strong = |a, b| {
        let fence = is(a, &[Fence]) || is(b, &[Fence]);
        strong(a) && strong(b) && in_scope(a, b) && in_scope(b, a) && (fence || same_word(a, b))
    };

    let observation = closure(relation(n, |w, r| {
        strong_write(w) && strong_read(r) && morally_strong(w, r) && e[r].read == e[w].step.value()
    }));
    let release_pattern = relation(n, |head, w| {
        let on_word = strong_write(head) && same_word(head, w) && (head == w || po(head, w));
        releases(head) && strong_write(w) && (on_word || (is(head, &[Fence]) && po(head, w)))
    });
    let acquire_pattern = relation(n, |r, tail| {
        let on_word = strong_read(tail) && same_word(r, tail) && (r == tail || po(r, tail));
        acquires(tail) && strong_read(r) && (on_word || (is(tail, &[Fence]) && po(r, tail)))
    });
    let patterns = then(&then(&release_pattern, &observation), &acquire_pattern);
    let both = |a, b, kind| is(a, &[kind]) && is(b, &[kind]);
    let meet = |a: usize, b: usize, kind| {
        let party = |at: usize| match kind {
            ClusterBarrier => [e[at].cluster, 0],
            BlockBarrier => [e[at].block, 0],
            _ => [e[at].block, e[at].thread / 32],
        };
        both(a, b, kind) && party(a) == party(b) && e[a].place == e[b].place
    };
    let barrier =
        |a, b| [ClusterBarrier, BlockBarrier, WarpBarrier].iter().any(|&it| meet(a, b, it));
    let access = |a| is(a, &[Read, Write, Load, Store, Swap, FailedSwap]);
    let writes = |a| is(a, &[Write, Store, Swap]);
    let conflict = |a: usize, b: usize| {
        let (x, y) = (e[a].step, e[b].step);
        let overlap = x.offset < y.offset + y.bytes && y.offset < x.offset + x.bytes;
        access(a) && access(b) && overlap && (writes(a) || writes(b))
    };
    // At least all the pairs that reads-from, coherence order and from-reads relate.
    let communicates = |a: usize, b: usize| {
        let atomics = strong(a) && strong(b) && same_word(a, b);
        let in_order = match atomics && !writes(b) {
            true => e[b].read == e[a].step.value(),
            false => a < b,
        };
        conflict(a, b) && (in_order || (atomics && writes(b) && e[a].behind))
    };
    let affects = closure(relation(n, |a, b| {
        po(a, b) || barrier(a, b) || meet(a, b, Vote) || communicates(a, b)
    }));
    let base = closure(relation(n, |a, b| {
        let sc_fences = both(a, b, Fence) && [a, b].iter().all(|&f| e[f].step.order == SeqCst);
        let in_order = sc_fences && a < b && (as_run || has(&affects, a, b));
        po(a, b) || barrier(a, b) || ((in_order || has(&patterns, a, b)) && morally_strong(a, b))
    }));
    let observed_before = then(&observation, &base);

    let race = |&(a, b): &(usize, usize)| {
        let ordered = has(&base, a, b) || has(&observed_before, a, b);
        let allowed = e[a].step.allowed || e[b].step.allowed;
        conflict(a, b) && !allowed && !morally_strong(a, b) && !ordered
    };
    let pairs = (0..n).flat_map(|b| (0..b).map(move |a| (a, b)));
    pairs.filter(race).map(|(a, b)| (e[a], e[b])).collect()
}
