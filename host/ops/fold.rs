//! Reductions and scans: of everything, of segments, and of runs of equal keys.

use warpsync_kernels::__private::ops::{
    Bits, ByKeyArgs, ElementsArgs, HeadsArgs, MOST_PLACES, RESIDENT_FOLDING, ReduceArgs, ScanArgs,
    THREADS, chunk_items, parts_bytes, tile_len,
};
use warpsync_kernels::Plain;
use warpsync_kernels::collective::look_back_state;
use warpsync_kernels::ops::Reducer;
use warpsync_shipped::ops::heads::mark_heads;

use super::work::{Extent, Plan, fitting};
use super::{Input, Offset, Operation};
use crate::{Device, Result, Slice, ptx};

/// Device-wide operations, each in one safe call.
///
/// An `op` is an [`Op`](crate::Op) for the common number types, or an [`Operation`] of your own for
/// any plain type. The calls that return a value wait for it. The others return at once, unless they
/// were given borrowed memory. Float results are the same from run to run on one model of GPU,
/// though not those of a sequential loop. An output overlaps no other buffer, unless a call says so.
///
/// ```
/// use warpsync::{Device, Op};
///
/// let device = Device::best()?;
/// let data = device.upload(&[3, -1, 4, -1, 5])?;
/// assert_eq!(device.reduce(&data, 0, Op::Sum)?, 10);
///
/// let (offsets, sums) = (device.upload(&[0_u32, 2, 2, 5])?, device.zeroed(3)?);
/// device.segmented_reduce(&data, &offsets, &sums, 0, Op::Sum)?;
/// assert_eq!(sums.to_vec()?, [2, 0, 8]);
///
/// let (keys, unique) = (device.upload(b"aabba")?, device.zeroed(3)?);
/// assert_eq!(device.reduce_by_key(&keys, &data, &unique, &sums, Op::Sum)?, 3);
/// assert_eq!((unique.to_vec()?, sums.to_vec()?), (b"aba".to_vec(), vec![2, 3, 5]));
///
/// device.inclusive_scan(&data, &data, Op::Max)?;
/// assert_eq!(data.to_vec()?, [3, 3, 4, 4, 5]);
/// # Ok::<(), warpsync::Error>(())
/// ```
impl Device {
    /// `initial` combined with every element. For an empty input it is `initial`.
    #[track_caller]
    pub fn reduce<'a, T: Plain>(
        &self,
        input: impl Into<Input<'a, T>>,
        initial: T,
        op: impl Into<Operation<Reducer<T>>>,
    ) -> Result<T> {
        let input: Input<T> = input.into();
        let result = self.result()?;
        result.take(self.reduce_into(input, result.slice(), initial, op))
    }

    /// As [`reduce`](Self::reduce), leaving the result in `output`, which has one element.
    #[track_caller]
    pub fn reduce_into<'a, T: Plain>(
        &self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Slice<'a, T>>,
        initial: T,
        op: impl Into<Operation<Reducer<T>>>,
    ) -> Result<()> {
        self.reduce_segments(input.into(), None::<Input<u32>>, output.into(), initial, op.into())
    }

    /// Sets `output[i]` to `initial` combined with `input[offsets[i]..offsets[i + 1]]`.
    ///
    /// There is one more offset than outputs. Segments may be empty, and their lengths hardly affect
    /// the speed. Offsets that decrease, or lie past the input's end, are an
    /// [error](crate::Error::InvalidSegment) of the next call that waits.
    #[track_caller]
    pub fn segmented_reduce<'a, T: Plain, O: Offset>(
        &self,
        input: impl Into<Input<'a, T>>,
        offsets: impl Into<Input<'a, O>>,
        output: impl Into<Slice<'a, T>>,
        initial: T,
        op: impl Into<Operation<Reducer<T>>>,
    ) -> Result<()> {
        self.reduce_segments(input.into(), Some(offsets.into()), output.into(), initial, op.into())
    }

    /// Sets `output[i]` to `input[0..=i]` combined.
    ///
    /// The lengths must agree. The output may be the input itself.
    #[track_caller]
    pub fn inclusive_scan<'a, T: Plain>(
        &self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Slice<'a, T>>,
        op: impl Into<Operation<Reducer<T>>>,
    ) -> Result<()> {
        self.scan(input.into(), output.into(), None, op.into())
    }

    /// Sets `output[i]` to `initial` and `input[0..i]` combined.
    ///
    /// The lengths must agree. The output may be the input itself.
    #[track_caller]
    pub fn exclusive_scan<'a, T: Plain>(
        &self,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Slice<'a, T>>,
        initial: T,
        op: impl Into<Operation<Reducer<T>>>,
    ) -> Result<()> {
        self.scan(input.into(), output.into(), Some(initial), op.into())
    }

    /// For each run of equal `keys`, writes the key to `unique` and its `values` combined to `totals`.
    /// It returns the number of runs. After a [sort](Self::sort_pairs), that groups by key.
    ///
    /// Keys of any plain type are equal if their bytes are. Each has a value. The two outputs have one
    /// length. If that is too short, they are filled, and the error gives the length needed.
    #[track_caller]
    pub fn reduce_by_key<'a, K: Plain, T: Plain>(
        &self,
        keys: impl Into<Input<'a, K>>,
        values: impl Into<Slice<'a, T>>,
        unique: impl Into<Slice<'a, K>>,
        totals: impl Into<Slice<'a, T>>,
        op: impl Into<Operation<Reducer<T>>>,
    ) -> Result<usize> {
        let (keys, values): (Input<K>, Slice<T>) = (keys.into(), values.into());
        let (unique, totals): (Slice<K>, Slice<T>) = (unique.into(), totals.into());
        let count = self.result()?;
        let enqueued = self.reduce_by_key_into(keys, values, unique, totals, count.slice(), op);
        fitting(count.take(enqueued)?, totals.len())
    }

    /// As [`reduce_by_key`](Self::reduce_by_key), leaving the number in `count`, which has one element.
    ///
    /// Runs that do not fit in the outputs are counted, and are no error.
    #[track_caller]
    pub fn reduce_by_key_into<'a, K: Plain, T: Plain>(
        &self,
        keys: impl Into<Input<'a, K>>,
        values: impl Into<Slice<'a, T>>,
        unique: impl Into<Slice<'a, K>>,
        totals: impl Into<Slice<'a, T>>,
        count: impl Into<Slice<'a, u64>>,
        op: impl Into<Operation<Reducer<T>>>,
    ) -> Result<()> {
        let (mut plan, unique, count, op) =
            (Plan::new(self), unique.into(), count.into(), op.into());
        let (keys, extent) = plan.input("keys", keys.into())?;
        let values = plan.read("values", values.into(), extent.len)?;
        let totals = plan.write("totals", totals.into(), unique.len())?;
        let unique = plan.write("unique", unique, unique.len())?;
        plan.write("count", count, 1)?;
        let (size, tile) = (size_of::<T>(), THREADS * chunk_items(size_of::<T>()));
        let blocks = self.folding_blocks(extent.len + 1, THREADS / 32 * MOST_PLACES);
        let stretches = blocks * THREADS / 32;
        let marks = (extent.len + 1).next_multiple_of(MOST_PLACES) / 8;
        let [marks, counts, partials] =
            [marks, 4 * stretches, parts_bytes(blocks, size)].map(|bytes| plan.spare(bytes));
        plan.run(|work| {
            let heads = HeadsArgs {
                keys: ElementsArgs { bytes: &keys, size: size_of::<K>() },
                extent: work.extent(&extent),
                marks: &work.spare(&marks)?,
                counts: &work.spare(&counts)?,
            };
            work.launch(mark_heads(heads), &ptx::OPS, stretches, THREADS)?;
            let job = ByKeyArgs {
                heads,
                values: &values,
                unique: &unique,
                totals: &totals,
                count: &count,
                partials: &work.spare(&partials)?,
                arrivals: &work.zeroed,
                setting: op.setting,
            };
            work.launch((op.declared.kernels.by_key)(job, tile), &op.ptx, blocks, THREADS)
        })
    }

    /// One wave of blocks that share `len` places, unless that gives them less than a `tile` each, or
    /// more than 32 bits can count.
    fn folding_blocks(&self, len: usize, tile: usize) -> usize {
        len.div_ceil(tile).clamp(1, self.wave(RESIDENT_FOLDING).max(len.div_ceil(1 << 30)))
    }

    #[track_caller]
    fn reduce_segments<T: Plain, O: Plain>(
        &self,
        input: Input<T>,
        offsets: Option<Input<O>>,
        output: Slice<T>,
        initial: T,
        op: Operation<Reducer<T>>,
    ) -> Result<()> {
        let (mut plan, size) = (Plan::new(self), size_of::<T>());
        let (input, extent) = plan.input("input", input)?;
        let (offset_bytes, (offsets, ends), segments) = match offsets {
            Some(offsets) => {
                crate::buffer::require_len(offsets.slice, output.len() + 1)?;
                plan.may_refuse = true;
                (size_of::<O>(), plan.input("offsets", offsets)?, output.len())
            }
            None => (0, (input, Extent::of(0)), 1),
        };
        let output = plan.write("output", output, segments)?;
        let blocks = self.folding_blocks(extent.len + ends.len, THREADS * chunk_items(size));
        let partials = plan.spare(parts_bytes(blocks, size));
        plan.run(|work| {
            let job = ReduceArgs {
                input: &input,
                extent: work.extent(&extent),
                offsets: ElementsArgs { bytes: &offsets, size: offset_bytes },
                offsets_extent: work.extent(&ends),
                output: &output,
                partials: &work.spare(&partials)?,
                arrivals: &work.zeroed,
                setting: op.setting,
                initial: bits_of(Some(initial)),
            };
            work.launch((op.declared.kernels.reduce)(job), &op.ptx, blocks, THREADS)
        })
    }

    #[track_caller]
    fn scan<T: Plain>(
        &self,
        input: Input<T>,
        output: Slice<T>,
        initial: Option<T>,
        op: Operation<Reducer<T>>,
    ) -> Result<()> {
        let mut plan = Plan::new(self);
        let (input, extent) = plan.input("input", input)?;
        let output = plan.rewrite("output", output, extent.len, "input")?;
        let blocks = extent.blocks(tile_len(size_of::<T>(), 16))?;
        plan.chain_words = look_back_state::<T>(blocks);
        plan.run(|work| {
            let job = ScanArgs {
                input: &input,
                extent: work.extent(&extent),
                output: &output,
                chain: work.chain(size_of::<T>()),
                setting: op.setting,
                is_exclusive: initial.is_some(),
                initial: bits_of(initial),
            };
            work.launch((op.declared.kernels.scan)(job), &op.ptx, blocks, THREADS)
        })
    }
}

fn bits_of<T: Plain>(value: Option<T>) -> Bits {
    let (mut bits, bytes) = (Bits::default(), bytemuck::cast_slice::<T, u8>(value.as_slice()));
    bytemuck::bytes_of_mut(&mut bits)[..bytes.len()].copy_from_slice(bytes);
    bits
}
