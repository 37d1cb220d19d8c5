//! For the device-wide operations: a user's operators, and what makes inputs and checks results.

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::ops::Reducer;
use warpsync_kernels::{Collective, Global, Plain, grid, kernel, operation, plain, warp};

/// Of some numbers: how many there are, their sum, the least and the greatest.
#[plain]
#[repr(align(16))]
pub struct Stats(pub [u32; 4]);

/// The statistics of both sets.
#[inline(always)]
pub fn pool(Stats(a): Stats, Stats(b): Stats) -> Stats {
    Stats([a[0] + b[0], a[1].wrapping_add(b[1]), a[2].min(b[2]), a[3].max(b[3])])
}

/// See [`pool`].
#[operation]
pub const POOL: Reducer<Stats> = pool;

/// A sum of which the library knows nothing.
#[operation]
pub const ADD: Reducer<u32> = u32::wrapping_add;

/// One to one, and as good as random. It is not the hash map's hash.
#[inline(always)]
pub fn scramble(number: u32) -> u32 {
    let number = (number ^ number >> 16).wrapping_mul(0x85eb_ca6b);
    let number = (number ^ number >> 13).wrapping_mul(0xc2b2_ae35);
    number ^ number >> 16
}

/// What [`fill`] makes of each index.
pub mod words {
    /// The index.
    pub const COUNTING: u32 = 0;
    /// All different.
    pub const EVEN: u32 = 1;
    /// Drawn evenly from the first `distinct` of those.
    pub const DRAWN: u32 = 2;
    /// The same, with number `n` about `1 / n` as common as the first.
    pub const ZIPF: u32 = 3;
    /// Rising over the whole range.
    pub const SORTED: u32 = 4;
    /// The bits of floats drawn evenly from -1 to 1.
    pub const FLOATS: u32 = 5;
}

#[inline(always)]
fn everywhere(len: usize) -> impl Iterator<Item = usize> {
    (grid().rank()..len).step_by(grid().size())
}

/// Fills `out` with one kind of [`words`].
#[kernel]
pub fn fill(out: Global<u32>, kind: u32, distinct: u32) {
    for index in everywhere(out.len()) {
        let random = scramble(!(index as u32));
        let unit = random as f32 / u32::MAX as f32;
        out.write(
            index,
            match kind {
                words::COUNTING => index as u32,
                words::EVEN => scramble(index as u32),
                words::DRAWN => scramble(random % distinct),
                words::ZIPF => scramble(((distinct as f32).powf(unit) as u32 - 1) % distinct),
                words::SORTED => ((index << 32) / out.len()) as u32,
                _ => (2.0 * unit - 1.0).to_bits(),
            },
        );
    }
}

/// Counts the places at which `found` differs from `expected`, repeated to its length.
#[kernel]
pub fn count_differences(found: Global<u32>, expected: Global<u32>, wrong: Global<u64>) {
    for index in everywhere(found.len()) {
        if found.read(index) != expected.read(index % expected.len()) {
            wrong.atomic(0).fetch_add(1, Relaxed);
        }
    }
}

/// Leaves `wrong` at 0 if `sorted` has the keys of `input` in order, and `places` says stably whence.
#[kernel(instances(<u32>, <u64>))]
pub fn count_unsorted<K: Plain + Into<u64>>(
    input: Global<u32>,
    sorted: Global<u32>,
    places: Option<Global<u32>>,
    are_floats: bool,
    wrong: Global<u64>,
) {
    let [input, sorted] = [input, sorted].map(|words| words.cast::<K>().expect("it is aligned"));
    let pair = |index: usize| {
        let key: u64 = sorted.read(index).into();
        let flip = if key >> 31 == 0 { 1 << 31 } else { u32::MAX };
        (if are_floats { key ^ u64::from(flip) } else { key }, places.map(|it| it.read(index)))
    };
    let mark = |key: K| u64::from(scramble(key.into() as u32)) << 16 ^ key.into();
    let mut sum = 0_u64;
    for index in everywhere(input.len()) {
        let (key, place) = (sorted.read(index), pair(index).1);
        let is_right = (index == 0 || pair(index - 1) <= pair(index))
            && place.is_none_or(|place| input.get(place as usize).map(K::into) == Some(key.into()))
            && (index == 0 || place.is_none() || pair(index - 1) != pair(index));
        sum = sum.wrapping_add(mark(key)).wrapping_sub(mark(input.read(index)));
        sum = sum.wrapping_add(u64::from(!is_right) << 20);
    }
    wrong.atomic(0).fetch_add(sum, Relaxed);
}

/// Counts the `keys` whose value is not the number that was scrambled to make them.
#[kernel]
pub fn count_misfound(keys: Global<u32>, values: Global<u32>, wrong: Global<u64>) {
    for index in everywhere(keys.len()) {
        if scramble(values.read(index)) != keys.read(index) {
            wrong.atomic(0).fetch_add(1, Relaxed);
        }
    }
}

/// Gives each element the key of its run, and its number as [`Stats`].
#[kernel]
pub fn label(numbers: Global<u32>, offsets: Global<u32>, keys: Global<u32>, stats: Global<Stats>) {
    for index in everywhere(numbers.len()) {
        let (mut run, mut after, number) = (0, offsets.len(), numbers.read(index));
        while after - run > 1 {
            let middle = run.midpoint(after);
            *(if offsets.read(middle) as usize <= index { &mut run } else { &mut after }) = middle;
        }
        keys.write(index, scramble(run as u32));
        stats.write(index, Stats([1, number, number, number]));
    }
}

/// A warp goes through each run in the plainest way, and writes its statistics and its sum.
#[kernel]
pub fn pool_runs(
    stats: Global<Stats>,
    offsets: Global<u32>,
    pooled: Global<Stats>,
    sums: Global<u32>,
) {
    for run in (grid().rank() / 32..pooled.len()).step_by(grid().size() / 32) {
        let own = (offsets.read(run) + warp().lane()..offsets.read(run + 1)).step_by(32);
        let own =
            own.map(|index| stats.read(index as usize)).fold(Stats([0, 0, u32::MAX, 0]), pool);
        if let Some(total) = warp().reduce_to_first(own, pool) {
            pooled.write(run, total);
            sums.write(run, total.0[1]);
        }
    }
}
