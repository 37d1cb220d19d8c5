//! A hash table of words, with a lock per bucket and linear probing.

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::{Global, Mutex, grid, kernel, plain};

/// A word that finds this many buckets in a row taken by others gives up: the table is full.
pub const MAX_PROBES: usize = 1024;

/// One distinct word, or none if `count` is zero.
#[plain]
pub struct Bucket {
    /// The word's first eight bytes, padded with zeroes. Most words need no other comparison.
    pub head: u64,
    /// The number of the word's first occurrence.
    pub first: u32,
    /// How often it occurs.
    pub count: u32,
}

/// Word `i` is `bytes[starts[i]..starts[i + 1]]`. It holds no zero byte.
#[derive(Clone, Copy)]
struct Words<'a> {
    bytes: Global<'a, u8>,
    starts: Global<'a, u32>,
}

impl<'a> Words<'a> {
    fn get(self, number: usize) -> Global<'a, u8> {
        self.bytes.slice(self.starts.read(number) as usize..self.starts.read(number + 1) as usize)
    }
}

/// The word's FNV-1a hash, and its [`Bucket::head`].
fn hash_and_head(word: Global<u8>) -> (u32, u64) {
    let (mut hash, mut head) = (0x811c_9dc5_u32, 0);
    for index in 0..word.len() {
        let byte = word.read(index);
        hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        if index < 8 {
            head |= u64::from(byte) << (8 * index);
        }
    }
    (hash ^ hash >> 15, head)
}

fn same_tail(a: Global<u8>, b: Global<u8>) -> bool {
    a.len() == b.len() && (8..a.len()).all(|index| a.read(index) == b.read(index))
}

/// Each thread counts one word. If it finds no bucket for it, it sets `full[0]`.
#[kernel]
pub fn count_words(
    bytes: Global<u8>,
    starts: Global<u32>,
    table: Global<Mutex<Bucket>>,
    full: Global<u32>,
) {
    let (words, number) = (Words { bytes, starts }, grid().rank());
    if number + 1 >= starts.len() {
        return;
    }
    let word = words.get(number);
    let (hash, head) = hash_and_head(word);
    let mut index = (hash % table.len() as u32) as usize;
    for _ in 0..table.len().min(MAX_PROBES) {
        // Lanes that hold the same common word queue once between them.
        let counted = table.at(index).with_lock(|bucket| {
            if bucket.count == 0 {
                *bucket = Bucket { head, first: number as u32, count: 1 };
                return true;
            }
            let same = bucket.head == head
                && (word.len() < 8 || same_tail(word, words.get(bucket.first as usize)));
            if same {
                bucket.first = bucket.first.min(number as u32);
                bucket.count += 1;
            }
            same
        });
        if counted || full.atomic(0).load(Relaxed) != 0 {
            return;
        }
        index = if index + 1 == table.len() { 0 } else { index + 1 };
    }
    full.atomic(0).store(1, Relaxed);
}
