//! Block sorts. Each kernel mirrors one in `peers/matrix/sorts.cu`.

use bytemuck::{bytes_of, bytes_of_mut, pod_read_unaligned};
use pastey::paste;
use warpsync_kernels::collective::Sorting;
use warpsync_kernels::items::each;
use warpsync_kernels::{BlockTeam, Global, Group, Plain, grid, kernel};

use crate::rank;

/// Sixteen bytes, so that loads and stores are as wide as the peer's.
#[warpsync_kernels::plain]
#[repr(align(16))]
struct Aligned([u32; 4]);

/// The caller's `N` items, in an array that starts at word `start`.
fn own<T, const N: usize>(words: Global<u32>, start: usize) -> Global<Aligned> {
    let len = size_of::<[T; N]>() / 16;
    words.split_at(start).1.cast().unwrap().slice(rank() * len..(rank() + 1) * len)
}

fn read<T: Plain, const N: usize>(words: Global<u32>, start: usize) -> [T; N] {
    let (own, mut items) = (own::<T, N>(words, start), [T::zeroed(); N]);
    for (index, bytes) in bytes_of_mut(&mut items).chunks_mut(16).enumerate() {
        bytes.copy_from_slice(bytes_of(&own.read(index)));
    }
    items
}

fn write<T: Plain, const N: usize>(words: Global<u32>, start: usize, items: [T; N]) {
    for (index, bytes) in bytes_of(&items).chunks(16).enumerate() {
        own::<T, N>(words, start).write(index, pod_read_unaligned(bytes));
    }
}

macro_rules! sorts {
    ($key:ident: $($threads:literal x $items:literal),*) => {$(
        sorts!(keys, $key, (), $threads, $items);
        sorts!(pairs, $key, u32, $threads, $items);
    )*};
    ($what:ident, $key:ident, $value:ty, $threads:literal, $items:literal) => {
        paste! {
            /// All the keys come first in a buffer, and then any values.
            #[kernel]
            pub fn [<sort_ $what _ $key _ $threads x $items>](
                input: Global<u32>,
                output: Global<u32>,
                rounds: u32,
                team: BlockTeam<$threads, u32, Sorting<$key, $value, $items>>,
            ) {
                let middle = grid().dim()[0] as usize * $threads * size_of::<[$key; $items]>() / 4;
                let mut keys: [$key; $items] = read(input, 0);
                let mut values: [$value; $items] = read(input, middle);
                for _ in 0..rounds {
                    (keys, values) = team.radix_sort(keys, values);
                    // Out of order again. Where a key was shows in the result.
                    keys = each(|item| {
                        let placed = keys[item].wrapping_add((team.rank() * $items + item) as $key);
                        placed.wrapping_mul(0x9E37_79B9_7F4A_7C15_u64 as $key)
                    });
                }
                write(output, 0, keys);
                write(output, middle, values);
            }
        }
    };
}

sorts!(u32: 128 x 16, 256 x 4, 384 x 8);
sorts!(u64: 128 x 16, 256 x 4, 384 x 8);
sorts!(keys, u32, (), 128, 4);
sorts!(keys, u32, (), 256, 16);
sorts!(keys, u32, (), 512, 8);
sorts!(keys, u32, (), 1024, 4);
