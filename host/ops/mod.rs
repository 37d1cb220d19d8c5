//! Reduce, scan and select over whole buffers, each in one safe call and one launch.

mod number;
mod workspace;

use warpsync_kernels::Call;
use warpsync_shipped::ops::{self as kernels, Delay, RESIDENT, THREADS, TILE_BYTES};

use number::{Bits, Kernels};
pub use number::{Number, Op};

use crate::buffer::{require_apart, require_len};
use crate::{Device, Error, Result, Slice, ptx};

/// A launch has a block for each tile, and at most this many blocks.
const MOST_TILES: usize = i32::MAX as usize;

/// One-call operations, for programs that write no kernel.
///
/// Each is one launch on the device's stream. Those that return a value wait for it. The others
/// return at once, unless they were given borrowed memory. Float results are the same
/// from run to run on one model of GPU, though not those of a sequential loop.
///
/// ```
/// use warpsync::{Device, Op};
///
/// let device = Device::best()?;
/// let data = device.upload(&[3, -1, 4, -1, 5])?;
/// assert_eq!(device.reduce(&data, 0, Op::Sum)?, 10);
///
/// let (flags, kept) = (device.upload(&[1, 0, 1, 0, 1])?, device.zeroed(5)?);
/// let count = device.select(&data, &flags, &kept)?;
/// assert_eq!(kept.to_vec()?[..count], [3, 4, 5]);
///
/// device.inclusive_scan(&data, &data, Op::Max)?;
/// assert_eq!(data.to_vec()?, [3, 3, 4, 4, 5]);
/// # Ok::<(), warpsync::Error>(())
/// ```
impl Device {
    /// `initial` combined with every element. For an empty input it is `initial`.
    pub fn reduce<'a, T: Number>(
        &self,
        input: impl Into<Slice<'a, T>>,
        initial: T,
        op: Op,
    ) -> Result<T> {
        let input = input.into();
        self.fetch(|output| self.reduce_into(input, output, initial, op))
    }

    /// As [`reduce`](Self::reduce), leaving the result in `output`: one element, outside the input.
    pub fn reduce_into<'a, T: Number>(
        &self,
        input: impl Into<Slice<'a, T>>,
        output: impl Into<Slice<'a, T>>,
        initial: T,
        op: Op,
    ) -> Result<()> {
        let (input, output) = (input.into(), output.into());
        require_len(output, 1)?;
        require_apart(("output", output), ("input", input))?;
        let blocks = tiles(input)?.min(self.wave());
        self.with_workspace(blocks, |space| {
            let Kernels { reduce, flip, .. } = Kernels::of::<T>(op);
            let (partials, arrivals) = (space.partials.as_slice(), space.arrivals.as_slice());
            let call = reduce(
                input.into(),
                output.into(),
                partials.into(),
                arrivals.into(),
                initial.bits(),
                flip,
            );
            self.run_op(call, blocks, input.is_foreign || output.is_foreign)
        })
    }

    /// Sets `output[i]` to `input[0..=i]` combined.
    ///
    /// The lengths must agree. The output may be the input itself, but not overlap it otherwise.
    pub fn inclusive_scan<'a, T: Number>(
        &self,
        input: impl Into<Slice<'a, T>>,
        output: impl Into<Slice<'a, T>>,
        op: Op,
    ) -> Result<()> {
        self.scan(input.into(), output.into(), None, op)
    }

    /// Sets `output[i]` to `initial` and `input[0..i]` combined.
    ///
    /// The lengths must agree. The output may be the input itself, but not overlap it otherwise.
    pub fn exclusive_scan<'a, T: Number>(
        &self,
        input: impl Into<Slice<'a, T>>,
        output: impl Into<Slice<'a, T>>,
        initial: T,
        op: Op,
    ) -> Result<()> {
        self.scan(input.into(), output.into(), Some(initial), op)
    }

    /// Copies the elements whose flag is not 0 to the front of `output`, in order, and counts them.
    ///
    /// There is a flag for each element. The output overlaps neither, and its rest is left as it
    /// was. If it is too short, it is filled, and the error gives the length needed.
    pub fn select<'a, T: Number>(
        &self,
        input: impl Into<Slice<'a, T>>,
        flags: impl Into<Slice<'a, u8>>,
        output: impl Into<Slice<'a, T>>,
    ) -> Result<usize> {
        let (input, flags, output) = (input.into(), flags.into(), output.into());
        let needed = self.fetch(|count| self.select_into(input, flags, output, count))? as usize;
        if needed > output.len() {
            return Err(Error::OutputTooShort { needed, len: output.len() });
        }
        Ok(needed)
    }

    /// As [`select`](Self::select), leaving the number in `count`: one element, outside the rest.
    ///
    /// Elements that do not fit in the output are counted, and are no error.
    pub fn select_into<'a, T: Number>(
        &self,
        input: impl Into<Slice<'a, T>>,
        flags: impl Into<Slice<'a, u8>>,
        output: impl Into<Slice<'a, T>>,
        count: impl Into<Slice<'a, u64>>,
    ) -> Result<()> {
        let (input, flags, output, count) =
            (input.into(), flags.into(), output.into(), count.into());
        require_len(flags, input.len())?;
        require_len(count, 1)?;
        require_apart(("output", output), ("input", input))?;
        require_apart(("output", output), ("flags", flags))?;
        require_apart(("count", count), ("input", input))?;
        require_apart(("count", count), ("flags", flags))?;
        require_apart(("count", count), ("output", output))?;
        let blocks = tiles(input)?;
        let is_foreign =
            input.is_foreign || flags.is_foreign || output.is_foreign || count.is_foreign;
        self.with_workspace(blocks, |space| {
            let select =
                if size_of::<T>() == 4 { kernels::select_u32 } else { kernels::select_u64 };
            let (input, output) = (Bits::from(input), Bits::from(output));
            let call = select(input, flags, output, count, &space.look_back, self.delay());
            self.run_op(call, blocks, is_foreign)
        })
    }

    /// The same device, whose scans and selections have this [look-back delay], in nanoseconds.
    ///
    /// No result depends on it. The default suits an H200; on another card, [`time`](Self::time) a few.
    ///
    /// [look-back delay]: warpsync_kernels::collective::LookBack::delay
    #[must_use]
    pub fn with_look_back_delay(self, nanos: u32) -> Self {
        Self { look_back_delay: nanos, ..self }
    }

    /// How many blocks of an operation run at once.
    fn wave(&self) -> usize {
        self.info().multiprocessors as usize * RESIDENT
    }

    fn delay(&self) -> Delay {
        Delay { nanos: self.look_back_delay, first_wave: self.wave() as u32 }
    }

    fn scan<T: Number>(
        &self,
        input: Slice<T>,
        output: Slice<T>,
        initial: Option<T>,
        op: Op,
    ) -> Result<()> {
        require_len(output, input.len())?;
        if output.address() != input.address() {
            require_apart(("output", output), ("input", input))?;
        }
        let blocks = tiles(input)?;
        self.with_workspace(blocks, |space| {
            let Kernels { scan, flip, .. } = Kernels::of::<T>(op);
            let (exclusive, initial) = (initial.is_some().into(), initial.map_or(0, T::bits));
            let state = space.look_back.as_slice().into();
            let call =
                scan(input.into(), output.into(), state, exclusive, initial, flip, self.delay());
            self.run_op(call, blocks, input.is_foreign || output.is_foreign)
        })
    }

    fn run_op(&self, call: Call, blocks: usize, has_foreign_memory: bool) -> Result<()> {
        let launch = self.launch(call).grid(blocks).block(THREADS);
        // SAFETY: the PTX is that of these kernels, which are free of races given the checks for
        // overlap. Our own buffers wait for the stream before they are freed; for others', we wait.
        unsafe {
            if has_foreign_memory { launch.run(&ptx::OPS) } else { launch.enqueue(&ptx::OPS) }
        }
    }
}

/// The number of tiles in `input`. An empty one has one, whose block writes the result.
fn tiles<T: Number>(input: Slice<T>) -> Result<usize> {
    let (len, tile) = (input.len(), TILE_BYTES / size_of::<T>());
    let limit = MOST_TILES.saturating_mul(tile);
    if len > limit { Err(Error::TooLong { len, limit }) } else { Ok(len.div_ceil(tile).max(1)) }
}
