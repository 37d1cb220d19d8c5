//! Structs of views and of locks, optional views, fields and vectors.

use warpsync_kernels::atomic::{Atomic, Relaxed};
use warpsync_kernels::{
    DynamicShared, Global, Group, Mutex, Shared, block, grid, kernel, plain, scope, sync_element,
    views,
};

/// A sample, and how it is to be counted.
#[plain]
pub struct Sample {
    /// Its bin is this, modulo the number of bins.
    pub key: u32,
    /// What it weighs, unless there are weights.
    pub weight: u32,
}

/// Samples, with fields that leave padding between them.
#[views]
pub struct Samples<'a> {
    /// What each weight is multiplied by.
    pub factor: u8,
    /// One for each thread.
    pub samples: Global<'a, Sample>,
    /// Whether to count any.
    pub enabled: bool,
    /// In place of the samples' own.
    pub weights: Option<Global<'a, u32>>,
}

/// A struct of views inside another.
#[views]
pub struct Job<'a> {
    /// What to count.
    pub input: Samples<'a>,
    /// Where to count it.
    pub bins: Global<'a, Bin>,
}

/// What is known of the samples with one key.
#[sync_element]
#[derive(Debug, Default)]
pub struct Bin {
    /// How many have an even weight, and an odd one.
    pub counts: [Atomic<u32>; 2],
    /// The sum of their weights.
    pub weight: Mutex<u32>,
}

/// Counts the samples into a block's own bins, and then adds those to the job's.
///
/// `spare` gets the dynamic shared memory that is left, and with `negate` its complement.
#[kernel]
pub fn bin_samples(
    negate: bool,
    job: Job,
    #[shared(dynamic)] counts: Shared<[u32; 2]>,
    rest: DynamicShared,
    #[shared(dynamic)] weights: Shared<Mutex<u32, scope::Block>>,
    spare: Option<Global<u32>>,
) {
    let Samples { factor, samples, enabled, weights: given } = job.input;
    let mine = || (block().rank()..counts.len()).step_by(block().size());
    mine().for_each(|bin| counts.write(bin, [0; 2]));
    block().sync();
    if enabled {
        let index = grid().rank();
        let bin = samples.read_field(index, |sample| &sample.key) as usize % counts.len();
        let own = || samples.read_field(index, |sample| &sample.weight);
        let weight = given.map_or_else(own, |given| given.read(index)) * u32::from(factor);
        samples.write_field(index, |sample| &sample.weight, weight);
        counts.atomic_field(bin, |pair| &pair[weight as usize % 2]).fetch_add(1, Relaxed);
        *weights.at(bin).lock() += weight;
    }
    block().sync();
    for bin in mine() {
        let Bin { counts: totals, weight } = job.bins.at(bin);
        for (total, count) in totals.iter().zip(counts.read(bin)) {
            total.fetch_add(count, Relaxed);
        }
        let sum = *weights.at(bin).lock();
        *weight.lock() += sum;
    }
    if let Some(spare) = spare.filter(|_| grid().rank() == 0) {
        spare.write(0, rest.remaining() as u32 ^ if negate { !0 } else { 0 });
    }
}

/// Each thread reverses one vector of each buffer. A buffer that is not aligned stays as it is.
#[kernel]
pub fn reverse_vectors(bytes: Global<u8>, shorts: Global<u16>, words: Global<u32>) {
    reverse::<_, 16>(bytes);
    reverse::<_, 6>(shorts);
    reverse::<_, 8>(words);
}

#[inline(always)]
fn reverse<T: warpsync_kernels::Plain, const N: usize>(view: Global<T>) {
    let Some(vectors) = view.vectors::<N>() else { return };
    if let Some(mut vector) = vectors.get(grid().rank()) {
        vector.reverse();
        vectors.write(grid().rank(), vector);
    }
}

/// Items, and which of them is next.
#[plain]
#[derive(Debug, PartialEq)]
pub struct Shelf {
    /// An index of `items`, from 1.
    pub next: u32,
    /// What the first thread of each pair works on.
    pub items: [u32; 4],
    /// What the second writes meanwhile.
    pub spare: u32,
}

/// Each pair of threads has a shelf. The first triples its next item, by fields that `next` picks.
#[kernel]
pub fn triple_next_item(shelves: Global<Shelf>) {
    fn next(shelf: &Shelf) -> &u32 {
        &shelf.items[shelf.next as usize - 1]
    }
    let index = grid().rank() / 2;
    if grid().rank() % 2 == 1 {
        return shelves.write_field(index, |shelf| &shelf.spare, 1);
    }
    let item = shelves.read_field(index, next);
    shelves.write_field(index, next, 2 * item);
    shelves.atomic_field(index, next).fetch_add(item, Relaxed);
}
