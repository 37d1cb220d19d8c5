//! Combiners whose operations do not commute. Each reply carries its place in the history.
//!
//! A server is unrolled dozens of times. So that the module loads quickly, only the allocator, which
//! has no branch, is inlined there.

use super::mutex::EXIT;
use warpsync_kernels::{Combine, Combiner, Global, grid, kernel, plain};

/// The most keys in a [`Queue`].
pub const QUEUE_CAPACITY: usize = 30;

/// A bounded priority queue: a binary heap with the least key first. Too large for registers.
#[plain]
#[derive(Default)]
pub struct Queue {
    served: u32,
    len: u32,
    keys: [u32; QUEUE_CAPACITY],
}

impl Queue {
    /// Takes out the least key, and sinks `key` from its place.
    #[inline(always)]
    fn replace_least(&mut self, key: u32) -> u32 {
        let (least, len, mut hole) = (self.keys[0], self.len as usize, 0);
        loop {
            let mut child = 2 * hole + 1;
            if child + 1 < len && self.keys[child + 1] < self.keys[child] {
                child += 1;
            }
            if child >= len || key <= self.keys[child] {
                self.keys[hole] = key;
                return least;
            }
            (self.keys[hole], hole) = (self.keys[child], child);
        }
    }

    #[inline(always)]
    fn push(&mut self, key: u32) {
        let mut hole = self.len as usize;
        self.len += 1;
        while hole > 0 && key < self.keys[(hole - 1) / 2] {
            (self.keys[hole], hole) = (self.keys[(hole - 1) / 2], (hole - 1) / 2);
        }
        self.keys[hole] = key;
    }
}

impl Combine for Queue {
    /// A key to push, or zero to pop the least.
    type Request = u32;
    /// The place, and the key that left: popped, or pushed out of a full queue. Else zero.
    type Reply = [u32; 2];

    #[inline(never)]
    fn apply(&mut self, mut key: u32) -> [u32; 2] {
        let mut left = 0;
        if key != 0 && (self.len as usize) < QUEUE_CAPACITY {
            self.push(key);
        } else if self.len != 0 {
            if key == 0 {
                self.len -= 1;
                key = self.keys[self.len as usize];
            }
            left = if key < self.keys[0] { key } else { self.replace_least(key) };
        }
        self.served += 1;
        [self.served - 1, left]
    }
}

/// The cells of an [`Allocator`]. As a request it means "allocate", and as a reply "no".
pub const CELLS: u32 = 15;

/// A free-list allocator, small enough to be served from registers.
#[plain]
pub struct Allocator {
    /// The free cells, four bits each from the low end, and then [`CELLS`].
    list: u64,
    taken: u32,
    served: u32,
}

impl Default for Allocator {
    fn default() -> Self {
        Self { list: 0xfedc_ba98_7654_3210, taken: 0, served: 0 }
    }
}

impl Combine for Allocator {
    /// A cell to free, or [`CELLS`] to allocate one.
    type Request = u32;
    /// The place times 16, plus the cell that was allocated or freed, or plus [`CELLS`].
    type Reply = u32;

    #[inline(always)]
    fn apply(&mut self, request: u32) -> u32 {
        let head = self.list as u32 % 16;
        let (mut cell, mut list) = (CELLS, self.list);
        if (request == CELLS) & (head != CELLS) {
            (cell, list) = (head, self.list >> 4);
        }
        if self.taken >> request & 1 == 1 {
            (cell, list) = (request, self.list << 4 | u64::from(request));
        }
        let taken = (self.taken ^ 1 << cell) % (1 << CELLS);
        *self = Self { list, taken, served: self.served + 1 };
        (self.served - 1) * 16 + cell
    }
}

macro_rules! digests {
    ($($name:ident: $request:literal => $reply:literal;)*) => {$(
        /// The number of requests so far, and a digest of them. It replies with its old value.
        #[plain]
        pub struct $name([u8; 4], [u8; $reply - 4]);

        impl Default for $name {
            fn default() -> Self {
                bytemuck::Zeroable::zeroed()
            }
        }

        impl Combine for $name {
            type Request = [u8; $request];
            type Reply = [u8; $reply];

            #[inline(never)]
            fn apply(&mut self, request: Self::Request) -> Self::Reply {
                let before = bytemuck::cast(*self);
                self.0 = (u32::from_le_bytes(self.0) + 1).to_le_bytes();
                for (index, byte) in request.into_iter().enumerate() {
                    let digest = &mut self.1[index % ($reply - 4)];
                    *digest = digest.wrapping_mul(5).wrapping_add(byte);
                }
                before
            }
        }
    )*};
}

digests! {
    OddDigest: 7 => 11;
    WideDigest: 32 => 32;
    WidestDigest: 64 => 64;
}

/// The number of times that each thread may call.
pub const CALLS: usize = 2;

/// What one thread does.
#[plain]
pub struct Plan {
    /// The combiner that it names, or [`EXIT`].
    pub combiner: u32,
    /// Whether its warp calls `apply_warp`. It is the same in all lanes.
    pub with_warp: u16,
    /// For each call: [`IDLE`], [`ALONE`], or, if the warp calls, [`TOGETHER`].
    pub calls: [u8; CALLS],
}

/// No request.
pub const IDLE: u8 = 0;
/// A request through `apply`.
pub const ALONE: u8 = 1;
/// A request through `apply_warp`.
pub const TOGETHER: u8 = 2;

#[inline(always)]
fn follow<T: Combine, const SLOTS: usize>(
    combiners: Global<Combiner<T, SLOTS>>,
    plans: Global<Plan>,
    requests: Global<T::Request>,
    replies: Global<T::Reply>,
) {
    let Plan { combiner, with_warp, calls } = plans.read(grid().rank());
    if combiner == EXIT {
        return;
    }
    let combiner = combiners.at(combiner as usize);
    // The bound is hidden from the compiler, so that it emits the combiner once.
    for call in 0..requests.len() / plans.len() {
        let (index, how) = (grid().rank() * CALLS + call, calls[call % CALLS]);
        let request = requests.read(index);
        if how == ALONE {
            replies.write(index, combiner.apply(request));
        }
        if with_warp != 0
            && let Some(reply) = combiner.apply_warp((how == TOGETHER).then_some(request))
        {
            replies.write(index, reply);
        }
    }
}

macro_rules! kernels {
    ($($name:ident: $state:ty, $slots:literal;)*) => {$(
        /// Each thread sends its requests as its plan says, and records the replies.
        #[kernel]
        pub fn $name(
            combiners: Global<Combiner<$state, $slots>>,
            plans: Global<Plan>,
            requests: Global<<$state as Combine>::Request>,
            replies: Global<<$state as Combine>::Reply>,
        ) {
            follow(combiners, plans, requests, replies);
        }
    )*};
}

kernels! {
    combine_queue: Queue, 4096;
    combine_allocator: Allocator, 4096;
    combine_in_small_ring: Allocator, 4;
    combine_odd: OddDigest, 64;
    combine_wide: WideDigest, 256;
    combine_widest: WidestDigest, 32;
}
