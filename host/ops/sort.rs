//! Stable sorts of keys and of pairs.

use std::ops::Range;

use warpsync_kernels::__private::ops::{ElementsArgs, ExtractArgs, THREADS};
use warpsync_kernels::Plain;
use warpsync_shipped::ops::sort::{self as kernels, CopiesArgs, CountArgs, Digits, PassArgs};

use super::work::{Extent, Plan, Work};
use super::{Input, Order};
use crate::{Device, Result, Slice, ptx};

/// A look-back's word holds a place in the output, above the counts of a tile.
pub(super) const MOST_KEYS: usize = (1 << 32) - (1 << 16);

/// An input and its output, with the size of an element.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    pub input: Slice<'a, u8>,
    pub output: Slice<'a, u8>,
    pub size: usize,
}

impl Column<'_> {
    fn is_in_place(self) -> bool {
        self.size > 0 && self.input.address() == self.output.address()
    }

    /// Whether the passes can move these as values.
    pub fn is_portable(self) -> bool {
        self.size == 0 || self.input.is_whole(self.size) && self.output.is_whole(self.size)
    }
}

impl Device {
    /// Sorts the input into the output, stably. The lengths agree, and are at most 2^32 - 2^16.
    ///
    /// The output may be the input itself. The [workspace](Self::free_workspace) holds another copy.
    ///
    /// ```
    /// use warpsync::{Device, Order};
    ///
    /// let device = Device::best()?;
    /// let (keys, letters) = (device.upload(&[2.5, -1.0, 2.5, 0.0])?, device.upload(b"abcd")?);
    /// device.sort_pairs(&keys, &letters, &keys, &letters, Order::descending())?;
    /// assert_eq!(letters.to_vec()?, b"acdb");
    /// device.sort(&keys, &keys, Order::ascending())?;
    /// assert_eq!(keys.to_vec()?, [-1.0, 0.0, 2.5, 2.5]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[track_caller]
    pub fn sort<'a, K: Plain>(
        &self,
        input: impl Into<Input<'a, K>>,
        output: impl Into<Slice<'a, K>>,
        order: Order<K>,
    ) -> Result<()> {
        let mut plan = Plan::new(self);
        let (input, extent) = plan.input("input", input.into())?;
        let output = plan.rewrite("output", output.into(), extent.len, "input")?;
        sort(self, plan, extent, &[Column { input, output, size: size_of::<K>() }], order)
    }

    /// As [`sort`](Self::sort), and each key takes its value along. Each output may be its input.
    ///
    /// Values are of any plain type. Those of 4 or 8 bytes move in every pass, and others once.
    #[track_caller]
    pub fn sort_pairs<'a, K: Plain, V: Plain>(
        &self,
        keys: impl Into<Input<'a, K>>,
        values: impl Into<Slice<'a, V>>,
        sorted_keys: impl Into<Slice<'a, K>>,
        sorted_values: impl Into<Slice<'a, V>>,
        order: Order<K>,
    ) -> Result<()> {
        let mut plan = Plan::new(self);
        let (keys, extent) = plan.input("keys", keys.into())?;
        let values = plan.read("values", values.into(), extent.len)?;
        let output = plan.rewrite("sorted_keys", sorted_keys.into(), extent.len, "keys")?;
        let keys = Column { input: keys, output, size: size_of::<K>() };
        let output = plan.rewrite("sorted_values", sorted_values.into(), extent.len, "values")?;
        sort(
            self,
            plan,
            extent,
            &[keys, Column { input: values, output, size: size_of::<V>() }],
            order,
        )
    }
}

/// Orders the `columns` by the first. What the passes cannot move goes by its place afterwards.
fn sort<K>(
    device: &Device,
    mut plan: Plan,
    extent: Extent,
    columns: &[Column],
    order: Order<K>,
) -> Result<()> {
    let (len, key_bytes, digits) =
        (extent.at_most(MOST_KEYS)?.len, order.key_bytes, order.digits()?);
    let cargo = &columns[usize::from(order.extract.is_none())..];
    let is_gathered = cargo.len() > 1 || !cargo.iter().all(|column| column.is_portable());
    let value_bytes = if is_gathered { 4 } else { cargo.first().map_or(0, |column| column.size) };
    let radix = Radix::new(device, &mut plan, len, [key_bytes, value_bytes]);
    let mut spare =
        |is_needed: bool, size: usize| plan.spare(if is_needed { len * size } else { 0 });
    let (numbers, places) = (spare(order.extract.is_some(), key_bytes), spare(is_gathered, 4));
    let in_place = cargo.iter().filter(|column| column.is_in_place());
    let aside = spare(is_gathered, in_place.map(|column| column.size).max().unwrap_or(0));
    plan.run(|work| {
        let temporary =
            |range, size| work.spare(range).map(|input| Column { input, output: input, size });
        let (blocks, mut keys) = (extent.blocks(THREADS)?, columns[0]);
        if let Some((extract, ptx)) = order.extract {
            keys = temporary(&numbers, key_bytes)?;
            let job = ExtractArgs {
                input: &columns[0].input,
                extent: work.extent(&extent),
                keys: &keys.input,
            };
            work.launch(extract(job), &ptx, blocks, THREADS)?;
        }
        if !is_gathered {
            return radix.run(work, &extent, digits, keys, cargo.first().copied(), None);
        }
        let (values, places) = (temporary(&places, 4)?, work.spare(&places)?);
        radix.run(work, &extent, digits, keys, Some(values), Some(places))?;
        for &column @ Column { input, output, size } in cargo {
            let gather = |from: Slice<u8>, places: Option<&Slice<u32>>, to: Slice<u8>| {
                let (from, places) =
                    (ElementsArgs { bytes: &from, size }, places.map(|it| it as _));
                let call = kernels::gather(from, places, to, work.extent(&extent));
                work.launch(call, &ptx::OPS, blocks, THREADS)
            };
            if column.is_in_place() {
                gather(input, Some(&places), work.spare(&aside)?)?;
                gather(work.spare(&aside)?, None, output)?;
            } else {
                gather(input, Some(&places), output)?;
            }
        }
        Ok(())
    })
}

/// The shape of a radix sort's launches, and its parts of the workspace.
pub(super) struct Radix {
    /// The keys of a tile, and the bytes of its stage.
    tile: usize,
    stage: usize,
    tiles: usize,
    /// The spare copies of the keys and the values.
    copies: [Range<usize>; 2],
    plan: Range<usize>,
    chain: Range<usize>,
}

impl Radix {
    /// For keys and values of these `sizes`.
    pub fn new(device: &Device, plan: &mut Plan, len: usize, sizes: [usize; 2]) -> Self {
        let tile = |rows: usize| rows * kernels::THREADS;
        let stage = |rows: usize| {
            kernels::row_start(tile(rows) as u32 / 32) as usize * sizes[0].max(sizes[1])
        };
        let fits = |&rows: &usize| {
            kernels::FIXED_BYTES + stage(rows) + 2 * tile(rows) + 64 <= device.info().shared_bytes
        };
        // Larger tiles write longer runs, but there must be enough of them to fill the GPU.
        let best = match len / device.info().multiprocessors as usize {
            ..2_500 => 8,
            2_500..10_000 => 16,
            _ if sizes == [4, 4] => 40,
            _ => 32,
        };
        let rows = (kernels::BATCH..=best)
            .step_by(kernels::BATCH)
            .filter(fits)
            .max()
            .unwrap_or(kernels::BATCH);
        let tiles = len.div_ceil(tile(rows)).max(1);
        Self {
            tile: tile(rows),
            stage: stage(rows),
            tiles,
            copies: sizes.map(|size| plan.spare(len * size)),
            plan: plan.spare(4 * kernels::PLAN_WORDS),
            chain: plan.spare(2 * 4 * tiles * kernels::DIGITS),
        }
    }

    /// `places` are the values as words, if they are to start as 0, 1, 2 and so on.
    pub fn run(
        &self,
        work: &Work,
        extent: &Extent,
        digits: Digits,
        keys: Column,
        values: Option<Column>,
        places: Option<Slice<u32>>,
    ) -> Result<()> {
        let (values, info) = (values.unwrap_or(Column { size: 0, ..keys }), work.device.info());
        let (plan, chain) = (work.spare::<u32>(&self.plan)?, work.spare::<u32>(&self.chain)?);
        let (is_in_place, counters) =
            (keys.is_in_place() || values.is_in_place(), keys.size * kernels::DIGITS);
        let blocks = extent.blocks(kernels::COUNT_TILE)?.min(3 * info.multiprocessors as usize);
        let is_long = extent.len / blocks >= 4 * kernels::COUNT_TILE;
        let room = if is_long { info.shared_bytes / 3 / (4 * counters) } else { 1 };
        let spread = room.clamp(1, 16).ilog2();
        let job = CountArgs {
            keys: &keys.input,
            extent: work.extent(extent),
            digits,
            is_in_place,
            zeroed: &work.zeroed,
            plan: &plan,
            chain: &chain.slice(..chain.len() / 2)?,
            places: places.as_ref().map(|places| places as _),
            spread,
        };
        macro_rules! by_width {
            ($kernel:ident $arguments:tt) => {
                match keys.size {
                    1 => kernels::$kernel::<u8> $arguments,
                    2 => kernels::$kernel::<u16> $arguments,
                    4 => kernels::$kernel::<u32> $arguments,
                    _ => kernels::$kernel::<u64> $arguments,
                }
            };
        }
        work.launch(
            by_width!(sort_count(job, counters << spread)),
            &ptx::OPS,
            blocks,
            kernels::THREADS,
        )?;

        let spares = [work.spare(&self.copies[0])?, work.spare(&self.copies[1])?];
        let passes = digits.bits[1].div_ceil(8).max(1).next_multiple_of(1 + u32::from(is_in_place));
        (0..passes).try_for_each(|number| {
            let job = PassArgs {
                keys: CopiesArgs { input: &keys.input, output: &keys.output, spare: &spares[0] },
                values: CopiesArgs {
                    input: &values.input,
                    output: &values.output,
                    spare: &spares[1],
                },
                value_bytes: values.size as u32,
                extent: work.extent(extent),
                digits,
                number,
                plan: &plan,
                chain: &chain,
            };
            let call = by_width!(sort_pass(job, self.stage, self.tile));
            work.launch(call, &ptx::OPS, self.tiles, kernels::THREADS)
        })
    }
}
