//! Shapes a call, checks it against the limits, and hands it to the device.

use std::panic::Location;
use std::time::Duration;

use warpsync_kernels::__private::{Unlisted, Value};
use warpsync_kernels::Call;

use crate::backend::{Code, Line, Plan, Purpose, Simulator};
use crate::check::Outcome;
use crate::order::{Access, Kind, recording};
use crate::{Device, Dim, Error, Ptx, Result};

/// The most shared memory that PTX lets a kernel declare statically.
const STATIC_SHARED_LIMIT: usize = 48 * 1024;

/// A kernel call with its shape. It can be run any number of times.
///
/// Races cannot be ruled out by types. So running on the simulator, which reports them, is safe,
/// and running on a GPU is the one `unsafe` call: check a kernel with the first, then use the second.
#[must_use = "a launch does nothing until `simulate`, `run` or `enqueue`"]
pub struct Launch<'a> {
    device: &'a Device,
    call: Call<'a>,
    /// `None` is one block, or one cluster.
    grid: Option<Dim>,
    /// `None` is one thread, or the kernel's team.
    block: Option<Dim>,
    dynamic_shared: usize,
    cooperative: bool,
    is_dependent: bool,
    time_limit: Option<Duration>,
    is_optimized: bool,
    progress: &'a dyn Fn(u64),
}

impl Device {
    /// Prepares a launch of one block of one thread. Calling a `#[kernel]` function gives the call.
    #[inline]
    pub fn launch<'a>(&'a self, call: Call<'a>) -> Launch<'a> {
        let cooperative = has_grid_barrier(&call);
        Launch {
            device: self,
            call,
            grid: None,
            block: None,
            dynamic_shared: 0,
            cooperative,
            is_dependent: false,
            time_limit: self.time_limit,
            is_optimized: true,
            progress: &|_| {},
        }
    }
}

#[inline]
fn has_grid_barrier(call: &Call) -> bool {
    call.values().iter().any(|value| matches!(value, Value::GridBarrier))
}

impl<'a> Launch<'a> {
    /// The number of blocks: at most 2^31 - 1 by 65,535 by 65,535. The width is a multiple of the
    /// kernel's cluster, if it has one, and by default just that.
    pub fn grid(self, blocks: impl Into<Dim>) -> Self {
        Self { grid: Some(blocks.into()), ..self }
    }

    /// The number of threads in a block: at most 1024 in all, and 64 along z. A kernel with a
    /// `BlockTeam` needs no such call.
    pub fn block(self, threads: impl Into<Dim>) -> Self {
        Self { block: Some(threads.into()), ..self }
    }

    /// The size of the kernel's `DynamicShared` memory. Its `#[shared(dynamic)]` arrays come on top.
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self { dynamic_shared: bytes, ..self }
    }

    /// Makes all blocks resident at once, or refuses the launch. A `SyncGrid` parameter implies it.
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// Lets it start before the launch just ahead of it on its stream has ended.
    ///
    /// Its threads must call `grid().wait_for_previous()` before they use what that one uses, and the
    /// checker holds them to it. It starts as usual before sm_90, if it is cooperative or comes from a
    /// loaded module, and if a buffer was made on the stream since that launch.
    pub fn dependent(self) -> Self {
        Self { is_dependent: true, ..self }
    }

    /// Makes a launch that runs on a GPU for longer than this an [`Error::TimedOut`], which says
    /// where its threads wait. The GPU is then lost, as after a panic. By default there is no limit.
    ///
    /// Only the kernel's own time counts, and the first call that waits for the GPU finds it late.
    /// A simulator has no use for a limit: it proves a deadlock, and counts steps.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Has the driver compile the kernel with its optimizer off, which makes it several times slower.
    ///
    /// That compiler has faults of its own, which no simulator sees. A test on a GPU finds most by
    /// comparing this launch's result with a plain one's. Such launches have their own copy of each
    /// `static`. On a simulator it changes nothing.
    pub fn unoptimized(self) -> Self {
        Self { is_optimized: false, ..self }
    }

    /// Has the simulator call `report` with the number of blocks finished. A GPU never calls it.
    pub fn progress(self, report: &'a dyn Fn(u64)) -> Self {
        Self { progress: report, ..self }
    }

    /// How many blocks of this shape can be resident at once: the limit of a cooperative launch.
    pub fn resident_blocks(&self, ptx: &Ptx) -> Result<u32> {
        let plan = self.plan(Purpose::Run, Location::caller())?;
        self.device.backend().resident_blocks(&plan, Code::Ptx(&self.usable(ptx)))
    }

    /// Runs on the simulator, and returns its warnings. On a GPU it is an error.
    #[track_caller]
    pub fn simulate(&self) -> Result<Outcome> {
        self.check(None)
    }

    /// As [`simulate`](Self::simulate), but it runs the kernel's PTX in place of its source.
    ///
    /// That checks what the compiler made of the kernel, with no GPU. It takes the newest image,
    /// and is for PTX that `warpsync-build` made. A wrong address there is a report like any other.
    #[track_caller]
    pub fn interpret(&self, ptx: &Ptx) -> Result<Outcome> {
        self.check(Some(&self.usable(ptx)))
    }

    /// Runs on either device, and waits for the end. Of the simulators, only
    /// [`Device::interpreter`] reads `ptx`.
    ///
    /// A fault on a GPU loses the device and its memory. A deadlock there ends only under a
    /// [time limit](Self::time_limit).
    ///
    /// PTX of another kernel, layout or set of features is [refused](Error::OtherProgram). That
    /// cannot see a change in a function that the kernel calls, nor into PTX that is written by hand.
    ///
    /// # Safety
    ///
    /// On a GPU: `ptx` was compiled from the kernel's current source, and with these arguments and
    /// this shape the kernel has none of the faults that the simulator reports, other than panics
    /// and failed bounds checks. That includes races with the work of other streams, which a launch
    /// follows only through an [`Event`](crate::Event).
    #[track_caller]
    pub unsafe fn run(&self, ptx: &Ptx) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit(Code::Ptx(&self.usable(ptx)), Purpose::Run) }?;
        self.device.synchronize()
    }

    /// As [`run`](Self::run), but on a GPU it returns once the launch is on the device's stream.
    /// [`Device::synchronize`] or the next copy to the host reports a fault. So it does on a
    /// simulator with [more than one stream](Device::new_stream), or a [dependent](Self::dependent) launch.
    ///
    /// # Safety
    ///
    /// As for `run`. Memory borrowed from `cust` must also stay allocated until the launch ends.
    #[track_caller]
    pub unsafe fn enqueue(&self, ptx: &Ptx) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit(Code::Ptx(&self.usable(ptx)), Purpose::Enqueue) }.map(drop)
    }

    /// As [`enqueue`](Self::enqueue), from a module that the caller loaded with `cust`.
    ///
    /// A loaded module has no text, so nothing compares it with the host's kernel.
    ///
    /// # Safety
    ///
    /// As for `enqueue`. The module belongs to the device's context, and stays loaded until the end.
    #[cfg(feature = "cuda")]
    #[track_caller]
    pub unsafe fn enqueue_from(&self, module: &cust::module::Module) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit(Code::Module(module), Purpose::Enqueue) }.map(drop)
    }

    #[track_caller]
    fn check(&self, ptx: Option<&Ptx>) -> Result<Outcome> {
        self.device.backend_as::<Simulator>("the simulator; on a GPU, use `run`")?;
        // SAFETY: a simulator reports every fault, and a race with a copy keeps that from being made.
        let outcome = unsafe { self.submit(Code::Checked(ptx), Purpose::Run) }?;
        Ok(outcome.expect("a simulator has run a launch that it waited for"))
    }

    /// # Safety
    ///
    /// As for [`enqueue`](Self::enqueue).
    #[track_caller]
    unsafe fn submit(&self, code: Code, purpose: Purpose) -> Result<Option<Outcome>> {
        let (mut plan, handle) = (self.plan(purpose, Location::caller())?, &self.device.handle);
        if purpose == Purpose::Run {
            handle.refuse_capture("a launch that waits for its end")?;
        } else if recording::of(self.device.id).is_some_and(|it| it.time_limit != self.time_limit) {
            return Err(Error::Captured { work: "a launch whose time limit is not the graph's" });
        }
        let needs_word =
            self.cooperative && has_grid_barrier(&self.call) && !self.device.is_simulator();
        let word = needs_word.then(|| handle.grid_barrier()).transpose()?;
        let word = word.as_ref().map(|word| word.span(self.device.id, 1, 4));
        plan.grid_barrier = word.map_or(0, |word| word.address);
        let spans = self.call.buffers().map(|(_, span)| *span).chain(word);
        let accesses = spans.filter_map(|span| Access::of(span, Kind::Unordered));
        // SAFETY: the caller's promise.
        handle.submit(accesses, None, |sink| unsafe { sink.launch(&plan, code) })
    }

    pub(crate) fn usable(&self, ptx: &Ptx) -> Ptx {
        ptx.up_to(self.device.newest_target)
    }

    #[inline(always)]
    pub(crate) fn plan(&self, purpose: Purpose, line: Line) -> Result<Plan<'_>> {
        let descriptor = self
            .call
            .descriptor()
            .map_err(|Unlisted { kernel, arguments }| Error::NotListed { kernel, arguments })?;
        let team = descriptor.has_team.then_some(descriptor.max_threads);
        let block = self.block.unwrap_or(team.unwrap_or(1).into());
        team.map(|threads| block.require_row(threads)).transpose()?;
        let grid = self.grid.unwrap_or(descriptor.cluster.into());
        let (grid, block) = (grid.as_grid()?, block.as_block(descriptor.max_threads)?);
        let cluster = descriptor.cluster as u32;
        if cluster > 1 && !grid[0].is_multiple_of(cluster) {
            return Err(Error::NotWholeClusters { width: grid[0], cluster });
        }
        if let Some(&(parameter, _)) =
            self.call.buffers().find(|(_, span)| span.device != self.device.id)
        {
            return Err(Error::ForeignBuffer { parameter });
        }
        let dynamic_shared = self.dynamic_shared.saturating_add(self.call.shared_bytes());
        let arrays = descriptor.shared.iter().filter_map(|array| Some((array.bytes?, array.align)));
        let fixed = arrays.fold(0_usize, |end, (bytes, align)| end.next_multiple_of(align) + bytes);
        let total = fixed.saturating_add(dynamic_shared);
        for (requested, limit) in
            [(fixed, STATIC_SHARED_LIMIT), (total, self.device.info().shared_bytes)]
        {
            if requested > limit {
                return Err(Error::TooMuchSharedMemory { requested, limit });
            }
        }
        let Self { ref call, cooperative, time_limit, is_optimized, progress, .. } = *self;
        Ok(Plan {
            call,
            descriptor,
            grid,
            block,
            dynamic_shared,
            cooperative,
            // Two cooperative launches would share their barrier's word, and the GPU's room.
            is_dependent: self.is_dependent && !cooperative,
            time_limit,
            is_optimized,
            progress,
            grid_barrier: 0,
            line,
            purpose,
        })
    }
}
