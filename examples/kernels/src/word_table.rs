//! Counts words with a hash map, which leads each word to the one occurrence that has its counter.

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::{Global, GlobalMap, Group, Lanes, grid, kernel, plain, warp};

/// One distinct word, or none if `count` is zero.
#[plain]
pub struct Counter {
    /// The complement of [`first`](Self::first), so that any word beats a zeroed counter.
    not_first: u32,
    /// How often it occurs.
    pub count: u32,
}

/// A word of up to eight bytes is its own key. A longer one has this byte, which no UTF-8 text has,
/// above its hash.
const LONG: u64 = 0xff << 56;

impl Counter {
    /// The number of the word's first occurrence.
    pub fn first(self) -> u32 {
        !self.not_first
    }
}

/// Word `i` is `bytes[starts[i]..starts[i + 1]]`: UTF-8, not empty, and with no zero byte.
#[derive(Clone, Copy)]
struct Words<'a> {
    bytes: Global<'a, u8>,
    starts: Global<'a, u32>,
}

impl<'a> Words<'a> {
    fn get(self, number: u32) -> Global<'a, u8> {
        let start = |number: usize| self.starts.read(number) as usize;
        self.bytes.slice(start(number as usize)..start(number as usize + 1))
    }

    fn key(self, number: u32) -> u64 {
        let (word, mut hash, mut key) = (self.get(number), 0x811c_9dc5_u32, 0);
        for byte in (0..word.len()).map(|index| word.read(index)) {
            // This is FNV-1a.
            hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
            key = key << 8 | u64::from(byte);
        }
        if word.len() > 8 { LONG | u64::from(hash) } else { key }
    }

    fn agree(self, number: u32, other: u32) -> bool {
        let (a, b) = (self.get(number), self.get(other));
        a.len() == b.len() && (0..a.len()).all(|index| a.read(index) == b.read(index))
    }

    /// The occurrence of this word that reached the map first, unless the map is full.
    fn owner(self, number: u32, owners: GlobalMap<u64, u32>) -> Option<u32> {
        let mut key = self.key(number);
        loop {
            match owners.insert(key, number).ok()? {
                // Long words with one hash take the keys after it.
                Some(other) if key >= LONG && !self.agree(number, other) => key += 1,
                owner => return Some(owner.unwrap_or(number)),
            }
        }
    }
}

/// Each thread counts one word, and there is a counter for each. If the map is full, it sets `full[0]`.
#[kernel]
pub fn count_words(
    bytes: Global<u8>,
    starts: Global<u32>,
    owners: GlobalMap<u64, u32>,
    counters: Global<Counter>,
    full: Global<u32>,
) {
    if grid().rank() + 1 >= starts.len() {
        return;
    }
    let number = grid().rank() as u32;
    let Some(owner) = (Words { bytes, starts }).owner(number, owners) else {
        return full.atomic(0).store(1, Relaxed);
    };
    // Lanes that hold the same common word add once between them. The lowest has the earliest.
    let (alike, index) = (warp().partition_by_key(owner.into()), owner as usize);
    if alike.rank() == 0 {
        counters.atomic_field(index, |it| &it.count).fetch_add(alike.size() as u32, Relaxed);
        counters.atomic_field(index, |it| &it.not_first).fetch_max(!number, Relaxed);
    }
}
