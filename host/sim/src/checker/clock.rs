//! Vector clocks that share their structure.
//!
//! A clock maps each thread to the latest of its moments that the clock's owner is ordered after.
//! It is a persistent tree whose leaves are warps, so a copy is a pointer, and a change copies one
//! path. A lock that passes through a million threads thus carries one tree, not a million vectors.
//!
//! Joins are cheap for a second reason: a node made from another continues its *lineage*, unless
//! some other node already did. Of two nodes of one lineage the later holds all that the earlier
//! does, so they join without a look inside.
//!
//! Where many threads release into one word at once, its clock would change lineage all the time.
//! So the nodes that [gather](Clock::gather) them are *reserved*: no thread continues those.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// A thread, numbered over all launches that are checked together. Blocks are padded to whole warps.
pub type ThreadId = u32;
/// A moment. It advances at each synchronizing operation of any thread; 0 is before the launch.
pub type Time = u32;

const FANOUT_BITS: u32 = 4;
pub const FANOUT: usize = 1 << FANOUT_BITS;

#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

/// A node's lineage and version, which name what it holds without keeping it alive.
pub type Stamp = (u64, u64);

struct Node {
    lineage: u64,
    version: u64,
    /// Whether a later node of this lineage exists.
    continued: Cell<bool>,
    reserved: bool,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Lanes([Time; 32]),
    /// `shift` is the lowest bit of a warp's number that picks the child.
    Children {
        shift: u8,
        children: [Clock; FANOUT],
    },
}

/// How two clocks compare, with their join if it is neither.
enum Joined {
    Equal,
    Left,
    Right,
    New(Clock),
}

thread_local! {
    static LINEAGES: Cell<u64> = const { Cell::new(0) };
    #[cfg(test)]
    pub static NODES_JOINED: Cell<u64> = const { Cell::new(0) };
}

impl Node {
    /// A node that holds at least what each of `parents` does.
    fn after(parents: &[&Node], body: Body) -> Clock {
        let open = parents.iter().filter(|parent| parent.is_open());
        Node::continuing(open.max_by_key(|parent| parent.version).copied(), false, body)
    }

    /// With no `parent`, it starts a lineage.
    fn continuing(parent: Option<&Node>, reserved: bool, body: Body) -> Clock {
        let (lineage, version) = match parent {
            Some(parent) => {
                parent.continued.set(true);
                (parent.lineage, parent.version + 1)
            }
            None => (LINEAGES.replace(LINEAGES.get() + 1), 0),
        };
        Clock(Some(Rc::new(Node { lineage, version, continued: Cell::new(false), reserved, body })))
    }

    fn is_open(&self) -> bool {
        !(self.continued.get() || self.reserved)
    }
}

impl Clock {
    /// How many levels of nodes lie above the leaves in a launch of this many warps.
    pub fn height(warps: u64) -> u32 {
        warps.next_power_of_two().ilog2().div_ceil(FANOUT_BITS)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the two are copies of one clock.
    #[inline]
    pub fn is(&self, other: &Clock) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    #[inline]
    pub fn get(&self, thread: ThreadId) -> Time {
        let mut clock = self;
        while let Some(node) = &clock.0 {
            match &node.body {
                Body::Lanes(times) => return times[thread as usize % 32],
                Body::Children { shift, children } => {
                    clock = &children[((thread as usize / 32) >> shift) % FANOUT];
                }
            }
        }
        0
    }

    /// Sets these lanes of a warp to `now`, than which no time in the clock is later.
    pub fn advance(&mut self, height: u32, warp: u32, lanes: u32, now: Time) {
        let reusable = self.0.as_mut().and_then(Rc::get_mut).is_some_and(|n| n.is_open());
        if !reusable {
            *self = match (&self.0, height.checked_sub(1)) {
                (Some(node), _) => Node::after(&[node], node.body.clone()),
                (None, None) => Node::after(&[], Body::Lanes([0; 32])),
                (None, Some(below)) => {
                    let (shift, children) = ((below * FANOUT_BITS) as u8, Default::default());
                    Node::after(&[], Body::Children { shift, children })
                }
            };
        }
        let node = self.0.as_mut().and_then(Rc::get_mut).expect("the node is ours alone");
        node.version += 1;
        match &mut node.body {
            Body::Lanes(times) => crate::model::lanes(lanes).for_each(|l| times[l as usize] = now),
            Body::Children { shift, children } => {
                children[(warp as usize >> *shift) % FANOUT].advance(height - 1, warp, lanes, now);
            }
        }
    }

    /// A clock that has all the lanes of these warps at `time`. Whole parts of it are one node.
    pub fn spanning(height: u32, warps: Range<u32>, time: Time) -> Clock {
        if warps.is_empty() {
            return Clock::default();
        }
        let Some(below) = height.checked_sub(1) else {
            return Node::after(&[], Body::Lanes([time; 32]));
        };
        let (shift, mut whole) = (below * FANOUT_BITS, None);
        let children = std::array::from_fn(|index| {
            let own = |warp: u32| warp.saturating_sub((index as u32) << shift).min(1 << shift);
            let (part, warps) =
                (|it| Clock::spanning(below, it, time), own(warps.start)..own(warps.end));
            match warps.len() == 1 << shift {
                true => Clock::clone(whole.get_or_insert_with(|| part(warps))),
                false => part(warps),
            }
        });
        Node::after(&[], Body::Children { shift: shift as u8, children })
    }

    /// Numbers this thread's next lineages from `next` or later, and returns where it has got to.
    /// Clocks that move to another thread must take that with them.
    pub fn number_from(next: u64) -> u64 {
        LINEAGES.set(LINEAGES.get().max(next));
        LINEAGES.get()
    }

    /// The part for one sixteenth of the warps, of a clock that is not a leaf.
    pub fn child(&self, index: usize) -> Clock {
        match self.0.as_ref().map(|node| &node.body) {
            Some(Body::Children { children, .. }) => children[index].clone(),
            _ => Clock::default(),
        }
    }

    pub fn stamp(&self) -> Option<Stamp> {
        self.0.as_ref().map(|node| (node.lineage, node.version))
    }

    /// Whether this clock is known at a glance to hold all that the stamped one did.
    pub fn continues(&self, (lineage, version): Stamp) -> bool {
        self.0.as_ref().is_some_and(|node| node.lineage == lineage && node.version >= version)
    }

    /// The same, for a clock that is at hand.
    pub fn descends_from(&self, other: &Clock) -> bool {
        other.stamp().is_some_and(|stamp| self.continues(stamp))
    }

    #[inline]
    pub fn join(&mut self, other: &Clock) {
        self.take(self.joined(other, false), other);
    }

    /// A [`join`](Self::join) with what a word has gathered so far, which the result replaces.
    #[inline]
    pub fn gather(&mut self, so_far: &Clock) {
        self.take(self.joined(so_far, true), so_far);
    }

    #[inline]
    fn take(&mut self, joined: Joined, other: &Clock) {
        match joined {
            Joined::Left => {}
            Joined::Equal | Joined::Right => self.clone_from(other),
            Joined::New(clock) => *self = clock,
        }
    }

    #[inline]
    fn joined(&self, other: &Clock, gathers: bool) -> Joined {
        match (&self.0, &other.0) {
            (None, None) => Joined::Equal,
            (_, None) => Joined::Left,
            (None, _) => Joined::Right,
            (Some(a), Some(b)) if Rc::ptr_eq(a, b) => Joined::Equal,
            (Some(a), Some(b)) if a.lineage != b.lineage => join_nodes(a, b, gathers),
            (Some(a), Some(b)) if a.version > b.version => Joined::Left,
            _ => Joined::Right,
        }
    }
}

fn join_nodes(a: &Node, b: &Node, gathers: bool) -> Joined {
    #[cfg(test)]
    NODES_JOINED.set(NODES_JOINED.get() + 1);
    let verdict = |left_gains, right_gains, body: &dyn Fn() -> Body| match (left_gains, right_gains)
    {
        (false, false) => Joined::Equal,
        (_, true) if gathers && (left_gains || (b.reserved && !a.reserved)) => {
            Joined::New(Node::continuing(Some(b).filter(|b| !b.continued.get()), true, body()))
        }
        (false, true) => Joined::Left,
        (true, false) => Joined::Right,
        (true, true) => Joined::New(Node::after(&[a, b], body())),
    };
    match (&a.body, &b.body) {
        (Body::Lanes(left), Body::Lanes(right)) => {
            let times = std::array::from_fn(|lane| left[lane].max(right[lane]));
            verdict(times != *left, times != *right, &|| Body::Lanes(times))
        }
        (Body::Children { shift, children: left }, Body::Children { children: right, .. }) => {
            let joins: [Joined; FANOUT] =
                std::array::from_fn(|i| left[i].joined(&right[i], gathers));
            let left_gains = joins.iter().any(|j| matches!(j, Joined::Right | Joined::New(_)));
            let right_gains = joins.iter().any(|j| matches!(j, Joined::Left | Joined::New(_)));
            let child = |i: usize| match &joins[i] {
                Joined::Left => left[i].clone(),
                Joined::Equal | Joined::Right => right[i].clone(),
                Joined::New(clock) => clock.clone(),
            };
            let body = || Body::Children { shift: *shift, children: std::array::from_fn(child) };
            verdict(left_gains, right_gains, &body)
        }
        _ => unreachable!("the clocks of a launch have one height"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_has_its_warps_and_no_others() {
        for warps in [0..0, 0..1, 5..16, 15..17, 16..512, 255..4096, 0..4096] {
            let clock = Clock::spanning(3, warps.clone(), 7);
            let is_right = |thread| (clock.get(thread) == 7) == warps.contains(&(thread / 32));
            assert!((0..4096 * 32).step_by(31).all(is_right), "{warps:?}");
        }
    }

    #[test]
    fn clocks_agree_with_plain_vectors() {
        const WARPS: u32 = 300;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut pairs = vec![(Clock::default(), vec![0; 32 * WARPS as usize]); 6];
        for now in 1..3000 {
            let (target, other) = (rng.usize(..6), pairs[rng.usize(..6)].clone());
            let (clock, vector) = &mut pairs[target];
            match rng.u32(..20) {
                0 => (*clock, *vector) = other,
                1..10 => {
                    if rng.bool() {
                        clock.join(&other.0)
                    } else {
                        clock.gather(&other.0)
                    }
                    vector.iter_mut().zip(other.1).for_each(|(a, b)| *a = b.max(*a));
                }
                _ => {
                    drop(other);
                    let (warp, lane) = (rng.u32(..WARPS / 20) * 20, rng.u32(..4));
                    clock.advance(Clock::height(WARPS.into()), warp, 1 << lane, now);
                    vector[(warp * 32 + lane) as usize] = now;
                }
            }
            for (clock, vector) in &pairs {
                let mut used = (0..WARPS).step_by(20).flat_map(|warp| warp * 32..warp * 32 + 5);
                assert!(used.all(|thread| clock.get(thread) == vector[thread as usize]));
            }
        }
    }
}
