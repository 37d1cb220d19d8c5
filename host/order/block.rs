//! An allocation, with the streams that use it and the safe work that may still be under way on it.

use std::mem;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use warpsync_kernels::__private::Span;

use super::lane::{Lane, Lanes, Point};
use super::lock;
use crate::Result;
use crate::backend::{Allocation, size_of_span};

/// With this many uses on record, a block looks for those that have ended.
const FEW_USES: usize = 32;

#[derive(Default)]
pub(crate) struct Block {
    allocation: Option<Box<dyn Allocation>>,
    pub bytes: usize,
    pub is_pinned: bool,
    /// The lane that was last admitted.
    admitted: AtomicU64,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    birth: Option<Arc<Point>>,
    lanes: Lanes,
    /// Oldest first.
    uses: Vec<Use>,
}

struct Use {
    addresses: Range<u64>,
    is_write: bool,
    point: Arc<Point>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Read,
    Write,
    /// A launch's. It only follows the making of the memory, and keeps that alive.
    Unordered,
}

#[derive(Clone)]
pub(crate) struct Access<'a> {
    pub block: &'a Arc<Block>,
    pub addresses: Range<u64>,
    pub kind: Kind,
}

impl<'a> Access<'a> {
    pub fn new(block: &'a Arc<Block>, span: Span, kind: Kind) -> Self {
        Self { block, addresses: span.address..span.address + size_of_span(span) as u64, kind }
    }

    /// `None` for memory that no block has.
    pub fn of(span: Span<'a>, kind: Kind) -> Option<Self> {
        Some(Self::new(span.owner?.downcast_ref()?, span, kind))
    }

    /// Notes safe work that ends at `point`, and adds the points that it must follow to `earlier`.
    pub(super) fn claim(self, point: &Arc<Point>, earlier: &mut Vec<Arc<Point>>) {
        let (Range { mut start, mut end }, mut is_write) =
            (self.addresses, self.kind == Kind::Write);
        if self.kind == Kind::Unordered || start == end {
            return;
        }
        let uses = &mut lock(&self.block.usage).uses;
        for it in
            uses.iter().filter(|it| it.point.lane != point.lane && it.clashes(start..end, is_write))
        {
            earlier.retain(|known| !Arc::ptr_eq(known, &it.point));
            earlier.push(it.point.clone());
        }
        // Whatever must follow those that it stands for will follow this one.
        let is_replaced = |it: &Use| {
            let is_inside = start <= it.addresses.start && it.addresses.end <= end;
            is_inside && (is_write || !it.is_write && it.point.lane == point.lane)
        };
        uses.retain(|it| !is_replaced(it));
        if uses.len() >= FEW_USES && uses.len().is_power_of_two() {
            uses.retain(|it| !it.point.is_passed());
        }
        if let Some(last) = uses.pop_if(|last| Arc::ptr_eq(&last.point, point)) {
            (start, end) = (start.min(last.addresses.start), end.max(last.addresses.end));
            is_write |= last.is_write;
        }
        uses.push(Use { addresses: start..end, is_write, point: point.clone() });
    }
}

impl Use {
    fn clashes(&self, addresses: Range<u64>, is_write: bool) -> bool {
        let overlaps =
            self.addresses.start.max(addresses.start) < self.addresses.end.min(addresses.end);
        overlaps && (is_write || self.is_write)
    }
}

impl Block {
    pub(super) fn borrowed() -> Self {
        Self::default()
    }

    pub(super) fn ready(allocation: Box<dyn Allocation>, bytes: u128, is_pinned: bool) -> Self {
        let (admitted, usage) = Default::default();
        Self { allocation: Some(allocation), bytes: bytes as usize, is_pinned, admitted, usage }
    }

    pub(super) fn born(
        allocation: Box<dyn Allocation>,
        bytes: u128,
        lane: &Arc<Lane>,
        birth: Arc<Point>,
    ) -> Self {
        let mut block = Self::ready(allocation, bytes, false);
        block.usage =
            Usage { birth: Some(birth), lanes: Lanes(vec![lane.clone()]), uses: Vec::new() }.into();
        block.admitted = lane.id.into();
        block
    }

    /// Its first `len` elements of this size.
    pub fn span(self: &Arc<Self>, device: u64, len: usize, element_bytes: usize) -> Span<'_> {
        let allocation = self.allocation.as_ref().expect("borrowed memory has spans of its own");
        let (memory, address) = (allocation.simulated(), allocation.address());
        Span { device, memory, owner: Some(self), address, len, element_bytes }
    }

    /// Lets a lane use it. The caller has the lane's turn.
    #[inline]
    pub(super) fn admit(&self, lane: &Arc<Lane>) -> Result<()> {
        if self.admitted.load(Relaxed) != lane.id {
            let mut usage = lock(&self.usage);
            if !usage.lanes.has(lane) {
                usage.birth.iter().try_for_each(|birth| lane.follow(birth))?;
                usage.lanes.add(lane);
            }
            self.admitted.store(lane.id, Relaxed);
        }
        Ok(())
    }

    /// Whether its safe work is known to have ended.
    pub fn is_idle(&self) -> bool {
        lock(&self.usage).uses.iter().all(|it| it.point.is_passed())
    }

    /// For pinned memory: waits for the copies that use these addresses.
    pub fn wait(&self, addresses: Range<u64>) -> Result<()> {
        let points = |uses: &[Use]| {
            let clashing = uses.iter().filter(|it| it.clashes(addresses.clone(), true));
            Vec::from_iter(clashing.map(|it| it.point.clone()))
        };
        let points = points(&lock(&self.usage).uses);
        points.iter().rev().filter_map(|point| point.mark()).try_for_each(|mark| mark.wait())
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Some(allocation) = self.allocation.take().filter(|it| it.simulated().is_none()) else {
            return;
        };
        let Usage { lanes: Lanes(lanes), uses, .. } = mem::take(&mut *lock(&self.usage));
        if self.is_pinned {
            return allocation.free(
                None,
                &Vec::from_iter(uses.iter().filter_map(|it| it.point.mark().cloned())),
            );
        }
        if let [lane] = &lanes[..]
            && let Some(stream) = lane.turn().live_stream()
        {
            return allocation.free(Some(stream), &[]);
        }
        let mut after = Vec::new();
        for lane in &lanes {
            let tail = lane.turn().tail();
            let Some(tail) = tail else {
                let mut rest = Self::ready(allocation, 0, false);
                rest.usage = Usage { lanes: Lanes(lanes.clone()), ..Usage::default() }.into();
                return lane.postpone(rest);
            };
            after.extend(tail);
        }
        allocation.free(None, &after);
    }
}
