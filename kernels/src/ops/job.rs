//! What the kernels of all operations are given: a length, a look-back's state and memory to divide.

use warpsync_kernels::atomic::{AcqRel, Relaxed};
use warpsync_kernels::collective::{LookBack, Team};
use warpsync_kernels::{Global, Group, Plain, View, block, grid, items, views};

/// The threads of a block.
pub const THREADS: usize = 256;
pub(super) const WARPS: usize = THREADS / 32;
/// The largest element that an operation can be declared for.
pub const MOST_BYTES: usize = 128;

/// How many blocks each multiprocessor should hold, for elements of this size.
pub const fn resident(size: usize) -> usize {
    if size <= 8 { 4 } else { 2 }
}

/// The same for the kernels that fold chunks, which hold one in registers and need more besides.
pub const RESIDENT_FOLDING: usize = 2;

/// An element's bytes, followed by zeroes.
pub type Bits = [u32; MOST_BYTES / 4];

/// Why a kernel refused its input. The host reads this and three numbers when it next waits.
#[derive(Clone, Copy)]
pub enum Refusal {
    /// With the count, and the length that it exceeds.
    Count = 1,
    /// With a segment's number, its start and its end.
    Segment = 2,
}

/// How many elements of an input count.
#[views]
pub struct Extent<'a> {
    /// How many it has.
    pub len: usize,
    /// How many of them count, if not all.
    pub count: Option<Global<'a, u64>>,
    /// Four words, for the first [`Refusal`].
    pub refusal: Global<'a, u64>,
}

impl Extent<'_> {
    /// The number. One that is too large is refused, and counts as 0.
    #[inline(always)]
    pub fn get(self) -> usize {
        let Some(count) = self.count.map(|count| count.read(0) as usize) else { return self.len };
        if count > self.len && block().xyz()[0] | block().thread_xyz()[0] == 0 {
            self.refuse(Refusal::Count, [count, self.len, 0]);
        }
        if count > self.len { 0 } else { count }
    }

    #[inline(always)]
    pub(super) fn refuse(self, why: Refusal, numbers: [usize; 3]) {
        if self.refusal.atomic(0).compare_exchange(0, why as u64, Relaxed).is_ok() {
            let rest = self.refusal.slice(1..4);
            (0..3).for_each(|index| rest.write(index, numbers[index] as u64));
        }
    }
}

/// The state of a [`LookBack`], and the arguments of its [`delay`](LookBack::delay).
#[views]
pub struct Chain<'a> {
    /// Enough for the launch's tiles.
    pub state: Global<'a, u64>,
    /// How long a block sleeps before it looks back.
    pub nanos: u32,
    /// How many blocks start together.
    pub first_wave: u32,
}

impl<'a> Chain<'a> {
    #[inline(always)]
    pub(super) fn claim<T: Plain>(self, team: Team<'a>) -> LookBack<'a, T> {
        LookBack::claim(team, self.state).delay(self.nanos, self.first_wave)
    }

    /// The tile that this block should bring into the cache.
    ///
    /// Later tiles wait for the slowest load of all before them. A whole wave ahead, lines are
    /// evicted before their use. The first wave is loading already.
    #[inline(always)]
    pub(super) fn ahead(self) -> Option<usize> {
        let ahead = block().xyz()[0] + self.first_wave / 4;
        (ahead >= self.first_wave).then_some(ahead as usize)
    }
}

/// Whether the caller's block is the last of the grid to get here. It then sees what the others
/// wrote before their calls. `arrivals[0]` is zero before the launch and after it.
#[inline(always)]
pub fn is_last_block(arrivals: Global<u32>) -> bool {
    let blocks = grid().dim()[0];
    block().sync();
    let is_last = block().rank() == 0 && arrivals.atomic(0).fetch_add(1, AcqRel) + 1 == blocks;
    if is_last {
        arrivals.write(0, 0);
    }
    block().any(is_last)
}

/// The bytes as the elements that the host knows them to be.
#[inline(always)]
pub fn typed<T: Plain>(bytes: View<u8>) -> View<T> {
    bytes.cast().expect("the host passes aligned memory")
}

/// The element at the front of `bits`.
#[inline(always)]
pub(super) fn from_bits<T: Plain>(bits: &Bits) -> T {
    bytemuck::pod_read_unaligned(&bytemuck::bytes_of(bits)[..size_of::<T>()])
}

/// Part `index` of `all`, in parts of `len`. It is short, or empty, at the end.
#[inline(always)]
pub fn part<T: Plain>(all: View<T>, index: usize, len: usize) -> View<T> {
    let rest = skip(all, index * len);
    rest.slice(..rest.len().min(len))
}

/// All but the first `len` elements, if there are more.
///
/// A thread that skips to its first element finds the others at constant distances, whose addresses
/// and bounds then take no registers.
#[inline(always)]
pub fn skip<T: Plain>(all: View<T>, len: usize) -> View<T> {
    all.slice(all.len().min(len)..)
}

/// `(start..end).step_by(step)` in 32 bits, for a loop that the compiler must not unroll.
#[inline(always)]
pub fn rolled(start: usize, end: usize, step: usize) -> impl Iterator<Item = usize> {
    let mut next = start as u32;
    core::iter::from_fn(move || {
        let index = next;
        next = items::opaque(index + step as u32);
        (index < end as u32).then_some(index as usize)
    })
}

/// What `carve` takes for `len` elements of this size.
pub const fn carved(len: usize, size: usize) -> usize {
    (len * size).next_multiple_of(16)
}

/// Takes `len` elements from the front of `bytes`, which stay aligned to 16.
#[inline(always)]
pub(super) fn carve<'a, T: Plain>(bytes: &mut View<'a, u8>, len: usize) -> View<'a, T> {
    let taken;
    (taken, *bytes) = bytes.split_at(carved(len, size_of::<T>()));
    typed(taken).slice(..len)
}

/// The room that a total takes, for elements of this size.
pub const fn total_bytes(size: usize) -> usize {
    size.next_multiple_of(4)
}
