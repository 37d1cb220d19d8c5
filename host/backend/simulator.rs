//! The simulator as a device.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use warpsync_kernels::__private::{Span, Value};
use warpsync_sim::{self as sim, Fault, Memory, Options, Outcome, Report};

use super::{ALIGNMENT, Allocation, Backend, Code, Plan, size_of_span};
use crate::{DeviceInfo, Error, KernelFault, Result};

/// Past this an allocation is refused, rather than left to the host's out-of-memory killer.
const MEMORY_BYTES: u64 = 8 << 30;
/// What sm_75 offers, so that a kernel which passes here fits every supported GPU.
const SHARED_BYTES: usize = 64 * 1024;

thread_local! {
    /// Set during a launch, when a guard may be lending a `&mut` into any buffer.
    static RUNNING: Cell<bool> = const { Cell::new(false) };
}

pub(crate) struct Simulator {
    info: DeviceInfo,
    options: Options,
    free: Rc<Cell<u64>>,
}

struct Simulated {
    memory: Memory,
    bytes: u64,
    free: Rc<Cell<u64>>,
}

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
        self.free.set(self.free.get() + self.bytes);
    }
}

/// The right to touch simulated memory, which one launch or copy has at a time.
struct Turn;

impl Turn {
    fn take() -> Result<Self> {
        if RUNNING.replace(true) { Err(Error::Busy) } else { Ok(Self) }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        RUNNING.set(false);
    }
}

impl Simulator {
    pub(crate) fn new(options: Options) -> Self {
        let info = DeviceInfo {
            name: "simulator".into(),
            capability: None,
            multiprocessors: 1,
            memory_bytes: MEMORY_BYTES,
            shared_bytes: SHARED_BYTES,
        };
        Self { info, options, free: Rc::new(Cell::new(MEMORY_BYTES)) }
    }

    pub(crate) fn run(&self, plan: &Plan) -> Result<Outcome> {
        if plan.cooperative {
            plan.require_resident(self.options.resident_capacity(plan.threads_per_block()))?;
        }
        let descriptor = plan.call.descriptor();
        let barrier = Memory::zeroed(4, ALIGNMENT)
            .ok_or(Error::OutOfMemory { requested: 4, available: 0 })?;
        let buffers: Vec<_> = (plan.call.values().iter())
            .filter_map(|value| match value {
                Value::Buffer(name, span) => describe(name, *span),
                Value::GridBarrier => Some(sim::Buffer {
                    name: "grid barrier",
                    memory: &barrier,
                    range: 0..4,
                    element_bytes: 4,
                }),
                Value::Plain(_) => None,
            })
            .collect();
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
        let _turn = Turn::take()?;
        let outcome = sim::run(&launch, &self.options, &mut |done| (plan.progress)(done), &thread);
        let outcome = outcome.map_err(error_of)?;
        for warning in &outcome.warnings {
            eprintln!("{warning}");
        }
        Ok(outcome)
    }
}

fn describe<'a>(name: &'a str, span: Span<'a>) -> Option<sim::Buffer<'a>> {
    let memory = span.memory?;
    let start = span.address as usize - memory.as_ptr().addr();
    let range = start..start + size_of_span(span);
    Some(sim::Buffer { name, memory, range, element_bytes: span.element_bytes })
}

/// Gives the faults that a GPU can report too the error that a GPU gives them.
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
        Fault::Panic { message, file, line, block, thread, .. } => {
            Some(Error::Panic { message: message.clone(), at: at(file, line, block, thread) })
        }
        Fault::OutOfBounds { index, len, file, line, block, thread, .. } => {
            Some(Error::OutOfBounds { index: *index, len: *len, at: at(file, line, block, thread) })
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
        let available = self.free.get();
        let make = if zeroed { Memory::zeroed } else { Memory::unwritten };
        let memory = (requested <= available.into()).then(|| make(requested as usize, ALIGNMENT));
        let memory = memory.flatten().ok_or(Error::OutOfMemory { requested, available })?;
        let bytes = requested as u64;
        self.free.set(available - bytes);
        Ok(Box::new(Simulated { memory, bytes, free: self.free.clone() }))
    }

    unsafe fn upload(&self, from: *const u8, to: Span) -> Result<()> {
        let _turn = Turn::take()?;
        // SAFETY: the span is live memory that no launch is using; the caller vouches for `from`.
        unsafe { ptr::copy_nonoverlapping(from, pointer(to), size_of_span(to)) };
        mark_written(to);
        Ok(())
    }

    unsafe fn download(&self, from: Span, to: *mut u8) -> Result<()> {
        let _turn = Turn::take()?;
        // SAFETY: the span is live memory that no launch is using; the caller vouches for `to`.
        unsafe { ptr::copy_nonoverlapping(pointer(from), to, size_of_span(from)) };
        Ok(())
    }

    fn clear(&self, span: Span) -> Result<()> {
        let _turn = Turn::take()?;
        // SAFETY: the span is live memory that no launch is using, and zeroes are valid elements.
        unsafe { pointer(span).write_bytes(0, size_of_span(span)) };
        mark_written(span);
        Ok(())
    }

    fn resident_blocks(&self, plan: &Plan, _: Code) -> Result<u32> {
        Ok(self.options.resident_capacity(plan.threads_per_block()))
    }

    unsafe fn enqueue(&self, plan: &Plan, _: Code) -> Result<()> {
        self.run(plan).map(drop)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}
