//! What every operation does around its launches: it checks its buffers, and borrows a workspace.

use std::ops::Range;
use std::panic::Location;

use warpsync_kernels::__private::ops::{ChainArgs, ExtentArgs, resident};
use warpsync_kernels::{Argument, Call, Plain};

use super::Input;
use super::workspace::Workspace;
use crate::backend::{Code, Line, Purpose, Sink, Source, Transfer};
use crate::buffer::{require_apart, require_len};
use crate::order::Kind;
use crate::{Device, Error, Ptx, Result, Slice};

/// The most blocks of a launch.
const MOST_BLOCKS: usize = i32::MAX as usize;

/// One call's buffers, and the workspace that it needs.
pub(super) struct Plan<'a> {
    device: &'a Device,
    /// Each buffer's name and bytes, and whether it is written.
    buffers: Vec<(&'static str, Slice<'a, u8>, bool)>,
    spare_bytes: usize,
    /// The words of a look-back's state.
    pub chain_words: usize,
    /// Whether its kernels may refuse their input.
    pub may_refuse: bool,
    line: Line,
}

/// An input's length, and the count that may shorten it.
#[derive(Clone, Copy)]
pub(super) struct Extent<'a> {
    pub len: usize,
    count: Option<Slice<'a, u64>>,
}

impl Extent<'_> {
    pub fn of(len: usize) -> Self {
        Self { len, count: None }
    }

    pub fn at_most(self, limit: usize) -> Result<Self> {
        if self.len > limit { Err(Error::TooLong { len: self.len, limit }) } else { Ok(self) }
    }

    /// A block for each `tile` of elements. An empty input has one, which writes the result.
    pub fn blocks(self, tile: usize) -> Result<usize> {
        Ok(self.at_most(MOST_BLOCKS.saturating_mul(tile))?.len.div_ceil(tile).max(1))
    }
}

impl<'a> Plan<'a> {
    #[track_caller]
    pub fn new(device: &'a Device) -> Self {
        let line = Location::caller();
        Self {
            device,
            buffers: Vec::new(),
            spare_bytes: 0,
            chain_words: 0,
            may_refuse: false,
            line,
        }
    }

    /// An input whose length may be on the device.
    pub fn input<T: Plain>(
        &mut self,
        name: &'static str,
        Input { slice, count }: Input<'a, T>,
    ) -> Result<(Slice<'a, u8>, Extent<'a>)> {
        if let Some(count) = count {
            self.read("up_to", count, 1)?;
            self.may_refuse = true;
        }
        Ok((self.read(name, slice, slice.len())?, Extent { len: slice.len(), count }))
    }

    /// An input that must have this length.
    pub fn read<T: Plain>(
        &mut self,
        name: &'static str,
        slice: Slice<'a, T>,
        len: usize,
    ) -> Result<Slice<'a, u8>> {
        self.add(name, slice, len, false)
    }

    /// An output that must have this length, and overlap nothing else.
    pub fn write<T: Plain>(
        &mut self,
        name: &'static str,
        slice: Slice<'a, T>,
        len: usize,
    ) -> Result<Slice<'a, u8>> {
        self.add(name, slice, len, true)
    }

    /// The same, but it may be the input that is named `source`.
    pub fn rewrite<T: Plain>(
        &mut self,
        name: &'static str,
        slice: Slice<'a, T>,
        len: usize,
        source: &str,
    ) -> Result<Slice<'a, u8>> {
        let same = |other: Slice<u8>| other.address() == slice.address();
        self.buffers.retain(|&(other, bytes, _)| other != source || !same(bytes));
        self.write(name, slice, len)
    }

    fn add<T: Plain>(
        &mut self,
        name: &'static str,
        slice: Slice<'a, T>,
        len: usize,
        is_written: bool,
    ) -> Result<Slice<'a, u8>> {
        slice.require_on(self.device, name)?;
        require_len(slice, len)?;
        let bytes = slice.cast();
        for &(other, theirs, is_also_written) in &self.buffers {
            if is_written {
                require_apart((name, bytes), (other, theirs))?;
            } else if is_also_written {
                require_apart((other, theirs), (name, bytes))?;
            }
        }
        self.buffers.push((name, bytes, is_written));
        Ok(bytes)
    }

    /// Sets aside this many bytes of the workspace, for [`Work::spare`].
    pub fn spare(&mut self, bytes: usize) -> Range<usize> {
        let start = self.spare_bytes.next_multiple_of(256);
        self.spare_bytes = start + bytes;
        start..self.spare_bytes
    }

    /// Has `launch` make the launches, and waits if they use memory that another library may free.
    pub fn run(self, launch: impl FnOnce(&Work) -> Result<()>) -> Result<()> {
        let Self { device, line, chain_words, .. } = self;
        let waits = self.buffers.iter().find_map(|(_, bytes, _)| bytes.waits());
        waits.map_or(Ok(()), |work| device.handle.refuse_capture(work))?;
        let space = device.take_workspace(8 * chain_words, self.spare_bytes)?;
        let Workspace { chain, zeroed, spare, refusal, capture, .. } = &space;
        let (spare, zeroed) =
            (Slice::of(device, spare, spare.bytes), Slice::of(device, zeroed, zeroed.bytes / 4));
        let (chain, refusal) =
            (Slice::of(device, chain, chain_words), Slice::of(device, refusal, 4));
        let kind = |is_written| if is_written { Kind::Write } else { Kind::Read };
        let own = [
            spare.access(Kind::Unordered),
            zeroed.access(Kind::Unordered),
            chain.access(Kind::Unordered),
            refusal.access(Kind::Write),
        ];
        let given =
            self.buffers.iter().map(|&(_, bytes, is_written)| bytes.access(kind(is_written)));
        let launched = device.handle.submit(given.chain(own).flatten(), None, |sink| {
            let work = Work { device, sink, line, spare, zeroed, chain, refusal };
            // A graph may be replayed more often than the state can count.
            if capture.is_some() && chain_words > 0 {
                work.clear(chain)?;
            }
            launch(&work)
        });
        if self.may_refuse {
            device.doubt(&space.refusal, capture.is_some());
        }
        // A launch that failed may have left it half-used, so it is then dropped.
        let launched = launched.map(|()| device.give_back(space));
        launched.and(waits.map_or(Ok(()), |_| device.synchronize()))
    }
}

/// A call that has its workspace, and its turn on the stream.
pub(super) struct Work<'a> {
    pub device: &'a Device,
    sink: &'a dyn Sink,
    line: Line,
    spare: Slice<'a, u8>,
    /// Counters that are zero between calls.
    pub zeroed: Slice<'a, u32>,
    chain: Slice<'a, u64>,
    refusal: Slice<'a, u64>,
}

impl Work<'_> {
    pub fn spare<T: Plain>(&self, range: &Range<usize>) -> Result<Slice<'_, T>> {
        Ok(self.spare.slice(range.clone())?.cast())
    }

    /// For an output of the plan's.
    pub fn clear(&self, words: Slice<u64>) -> Result<()> {
        let transfer =
            Transfer { from: Source::Fill(&[0]), to: words.span(), waits: false, line: self.line };
        // SAFETY: no memory of the host's is in it.
        unsafe { self.sink.transfer(&transfer) }
    }

    pub fn extent<'a>(&'a self, extent: &'a Extent) -> ExtentArgs<'a> {
        let count = extent.count.as_ref().map(|count| count as _);
        ExtentArgs { len: extent.len, count, refusal: &self.refusal }
    }

    /// For elements of this size.
    pub fn chain(&self, size: usize) -> ChainArgs<'_> {
        let (nanos, first_wave) =
            (self.device.look_back_delay, self.device.wave(resident(size)) as u32);
        ChainArgs { state: &self.chain, nanos, first_wave }
    }

    pub fn launch(&self, call: Call, ptx: &Ptx, blocks: usize, threads: usize) -> Result<()> {
        let launch = self.device.launch(call).grid(blocks).block(threads);
        let plan = launch.plan(Purpose::Operation, self.line)?;
        // SAFETY: the PTX is ours, or whoever made the `Operation` vouched for it. The kernels are free
        // of races given the plan's checks for overlap, and `Plan::run` keeps the memory alive.
        unsafe { self.sink.launch(&plan, Code::Ptx(&launch.usable(ptx))) }.map(drop)
    }
}

impl Device {
    /// How many blocks of an operation run at once, if each multiprocessor has so many.
    pub(super) fn wave(&self, resident: usize) -> usize {
        self.info().multiprocessors as usize * resident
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
}

/// A number of results, if an output of `len` had room for that many.
pub(super) fn fitting(needed: u64, len: usize) -> Result<usize> {
    let needed = needed as usize;
    if needed > len { Err(Error::OutputTooShort { needed, len }) } else { Ok(needed) }
}
