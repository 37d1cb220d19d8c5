//! The simulator as a device.

mod warnings;

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{ptr, slice};

use warpsync_kernels::__private::{Span, Value};
use warpsync_module::names::LEFT_A_COLLECTIVE;
use warpsync_sim::{self as sim, Fault, Memory, Options, Outcome, Report};

use super::interpreter::Loaded;
use super::{ALIGNMENT, Allocation, Backend, Code, Plan, Staging, size_of_span};
use crate::{DeviceInfo, Error, KernelFault, Ptx, Result};

thread_local! {
    /// Set during a launch, when a guard may be lending a `&mut` into any buffer.
    static RUNNING: Cell<bool> = const { Cell::new(false) };
}

pub(crate) struct Simulator {
    info: DeviceInfo,
    options: Options,
    free: Arc<AtomicU64>,
    /// Whether it runs the PTX that a launch is given, and not the source.
    interprets: bool,
    turn: Mutex<Loaded>,
}

struct Simulated {
    memory: Memory,
    bytes: u64,
    free: Arc<AtomicU64>,
}

// SAFETY: the bytes of the memory, and its records of their use, are touched only during a
// `Turn` of the one device that accepts it. The rest of it never changes.
unsafe impl Sync for Simulated {}

impl Allocation for Simulated {
    fn address(&self) -> u64 {
        self.memory.as_ptr().expose_provenance() as u64
    }

    fn simulated(&self) -> Option<&Memory> {
        Some(&self.memory)
    }
}

impl Drop for Simulated {
    fn drop(&mut self) {
        self.free.fetch_add(self.bytes, Relaxed);
    }
}

/// What stands for pinned memory. The simulator's copies end before they return.
struct Host(Memory);

// SAFETY: only its address is read through `&self`.
unsafe impl Sync for Host {}

impl Staging for Host {
    fn as_ptr(&self) -> *mut u8 {
        self.0.as_ptr()
    }
}

/// The right to touch a device's memory, which one launch or copy has at a time.
struct Turn<'a> {
    loaded: MutexGuard<'a, Loaded>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        RUNNING.set(false);
    }
}

impl Simulator {
    pub(crate) fn new(options: Options, interprets: bool) -> Self {
        let memory_bytes = options.memory_capacity();
        let info = DeviceInfo {
            name: if interprets { "PTX interpreter" } else { "simulator" }.into(),
            capability: None,
            multiprocessors: 1,
            memory_bytes,
            shared_bytes: options.shared_capacity(),
        };
        Self {
            info,
            options,
            free: Arc::new(memory_bytes.into()),
            interprets,
            turn: Mutex::default(),
        }
    }

    /// Waits for other threads. This thread's own launch could never end, so that is an error.
    fn turn(&self) -> Result<Turn<'_>> {
        if RUNNING.replace(true) {
            return Err(Error::Busy);
        }
        Ok(Turn { loaded: self.turn.lock().unwrap_or_else(PoisonError::into_inner) })
    }

    /// Runs the kernel from `ptx`, or else from its source.
    pub(crate) fn run(&self, plan: &Plan, ptx: Option<&Ptx>) -> Result<Outcome> {
        let text = ptx.map(Ptx::newest).transpose()?;
        if plan.cooperative {
            plan.require_resident(self.options.resident_capacity(plan.threads_per_block()))?;
        }
        let descriptor = plan.descriptor;
        let barrier = Memory::zeroed(4, ALIGNMENT)
            .ok_or(Error::OutOfMemory { requested: 4, available: 0 })?;
        let mut buffers: Vec<_> =
            plan.call.buffers().filter_map(|(name, span)| describe(name, span)).collect();
        if plan.call.values().iter().any(|value| matches!(value, Value::GridBarrier)) {
            let name = "grid barrier";
            buffers.push(sim::Buffer { name, memory: &barrier, range: 0..4, element_bytes: 4 });
        }
        let shared: Vec<_> = (descriptor.shared.iter())
            .map(|array| sim::SharedArray {
                name: array.name,
                bytes: array.bytes.unwrap_or(plan.dynamic_shared),
                align: array.align,
                element_bytes: array.element_bytes,
                zeroed: !array.plain,
            })
            .collect();
        let launch = sim::Launch {
            kernel: descriptor.name,
            grid: plan.grid,
            block: plan.block,
            cooperative: plan.cooperative,
            buffers: &buffers,
            shared: &shared,
        };
        let parameters = plan.parameters(barrier.as_ptr().expose_provenance() as u64);
        // SAFETY: the parameters come from the descriptor's own call, whose buffers are this
        // device's and are borrowed until the launch ends.
        let thread = || unsafe { (descriptor.entry)(&parameters) };
        let (mut turn, options) = (self.turn()?, &self.options);
        for (name, span) in plan.call.buffers() {
            span.memory.inspect(|memory| memory.user.set(Some([descriptor.name, name])));
        }
        let outcome = match text {
            Some(text) => turn.loaded.run(text, plan, &launch, &parameters, options)?,
            None => sim::run_kernel(&launch, options, &mut |done| (plan.progress)(done), &thread),
        };
        let outcome = outcome.map_err(error_of)?;
        outcome.warnings.iter().for_each(|warning| warnings::of_launch(descriptor.name, warning));
        Ok(outcome)
    }
}

fn describe<'a>(name: &'a str, span: Span<'a>) -> Option<sim::Buffer<'a>> {
    let memory = span.memory?;
    let start = span.address as usize - memory.as_ptr().addr();
    let range = start..start + size_of_span(span);
    Some(sim::Buffer { name, memory, range, element_bytes: span.element_bytes })
}

/// Gives the faults that a GPU can report too the error that a GPU gives them. A thread that has left
/// a collective stays the checker's finding, since a GPU does not always look.
fn error_of(report: Box<Report>) -> Error {
    let at = |file: &str, line: &u32, block: &[u32; 3], thread: &[u32; 3]| {
        let report = Some(Report::clone(&report));
        Box::new(KernelFault {
            file: file.into(),
            line: *line,
            block: *block,
            thread: *thread,
            report,
        })
    };
    let shared = report.faults.iter().find_map(|fault| match fault {
        Fault::Panic { message, file, line, block, thread, .. } if message != LEFT_A_COLLECTIVE => {
            Some(Error::Panic { message: message.clone(), at: at(file, line, block, thread) })
        }
        Fault::OutOfBounds { index, len, file, line, block, thread, .. } => {
            Some(Error::OutOfBounds { index: *index, len: *len, at: at(file, line, block, thread) })
        }
        Fault::OutOfHostMemory { requested, .. } => {
            Some(Error::OutOfHostMemory { requested: (*requested).into() })
        }
        _ => None,
    });
    shared.unwrap_or(Error::Check(report))
}

fn pointer(span: Span) -> *mut u8 {
    ptr::with_exposed_provenance_mut(span.address as usize)
}

fn mark_written(span: Span) {
    if let Some(buffer) = describe("", span) {
        buffer.memory.mark_written(buffer.range);
    }
}

impl Backend for Simulator {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, requested: u128, zeroed: bool) -> Result<Box<dyn Allocation>> {
        let bytes = u64::try_from(requested).unwrap_or(u64::MAX);
        let refusal = |available| Error::OutOfMemory { requested, available };
        let reserved = self.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes));
        let available = reserved.map_err(refusal)?;
        let make = if zeroed { Memory::zeroed } else { Memory::unwritten };
        let Some(memory) = make(bytes as usize, ALIGNMENT) else {
            self.free.fetch_add(bytes, Relaxed);
            return Err(refusal(available));
        };
        Ok(Box::new(Simulated { memory, bytes, free: self.free.clone() }))
    }

    fn pin(&self, requested: u128) -> Result<Box<dyn Staging>> {
        let memory = requested.try_into().ok().and_then(|bytes| Memory::zeroed(bytes, ALIGNMENT));
        Ok(Box::new(Host(memory.ok_or(Error::OutOfHostMemory { requested })?)))
    }

    unsafe fn upload(&self, from: *const u8, to: Span, _: bool) -> Result<()> {
        let _turn = self.turn()?;
        // SAFETY: the span is live memory that no launch is using; the caller vouches for `from`.
        unsafe { ptr::copy_nonoverlapping(from, pointer(to), size_of_span(to)) };
        mark_written(to);
        Ok(())
    }

    unsafe fn download(&self, from: Span, to: *mut u8, _: bool) -> Result<()> {
        let _turn = self.turn()?;
        // SAFETY: the span is live memory that no launch is using; the caller vouches for `to`.
        unsafe { ptr::copy_nonoverlapping(pointer(from), to, size_of_span(from)) };
        // A warning, since the caller may know which elements count, and look at no others.
        if let Some(sim::Buffer { memory, range, element_bytes, .. }) = describe("", from)
            && let Some(offset) = memory.first_unwritten(range.clone())
            && self.options.is_checked()
        {
            let (index, len) =
                ((offset - range.start) / element_bytes, range.len() / element_bytes);
            warnings::of_download(index, len, memory.user.get());
        }
        Ok(())
    }

    fn copy(&self, from: Span, to: Span) -> Result<()> {
        let _turn = self.turn()?;
        if let (Some(from), Some(to)) = (describe("", from), describe("", to)) {
            to.memory.copy_from(to.range.start, from.memory, from.range);
        }
        Ok(())
    }

    fn fill(&self, span: Span, pattern: &[u8]) -> Result<()> {
        let _turn = self.turn()?;
        // SAFETY: the span is live memory that no launch is using. It may hold padding.
        let bytes: &mut [MaybeUninit<u8>] =
            unsafe { slice::from_raw_parts_mut(pointer(span).cast(), size_of_span(span)) };
        match *pattern {
            [byte] => bytes.fill(MaybeUninit::new(byte)),
            _ => bytes.chunks_mut(pattern.len()).for_each(|it| _ = it.write_copy_of_slice(pattern)),
        }
        mark_written(span);
        Ok(())
    }

    fn resident_blocks(&self, plan: &Plan, _: Code) -> Result<u32> {
        Ok(self.options.resident_capacity(plan.threads_per_block()))
    }

    unsafe fn enqueue(&self, plan: &Plan, code: Code) -> Result<()> {
        match code {
            Code::Ptx(ptx) if self.interprets => self.run(plan, Some(ptx)).map(drop),
            #[cfg(feature = "cuda")]
            Code::Module(_) if self.interprets => Err(Error::WrongDevice { needed: "a GPU" }),
            _ => self.run(plan, None).map(drop),
        }
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}
