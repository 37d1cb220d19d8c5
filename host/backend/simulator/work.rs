//! Launches and copies in a form that can wait on a stream, or in a graph.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::{ptr, slice};

use warpsync_kernels::__private::{Descriptor, Parameter, Span, Value};
use warpsync_module::target::HOPPER;
use warpsync_sim::interpreter::{Refusal, report_of};
use warpsync_sim::streams::{Order, Work};
use warpsync_sim::{self as sim, Options, Outcome, Report, Seat};

use super::interpreter::Loaded;
use super::memory::{Held, Simulated};
use super::turn::{Core, State};
use super::warnings;
use crate::backend::{Allocation, Code, Plan, Purpose, Source, Transfer};
use crate::{Ptx, Result};

pub(super) type Job = (Order, Arc<dyn Work>);

struct Kernel {
    descriptor: &'static Descriptor,
    shape: [[u32; 3]; 2],
    cooperative: bool,
    dynamic_shared: usize,
    parameters: Vec<Parameter>,
    buffers: Vec<Held>,
    grid_barrier: Option<Held>,
    /// Without it, the source runs.
    ptx: Option<Result<Arc<Loaded>, Refusal>>,
}

pub(super) fn kernel(core: &Core, state: &mut State, plan: &Plan, code: Code) -> Result<Job> {
    let ptx = match code {
        Code::Ptx(ptx) => Some(ptx).filter(|_| core.interprets),
        Code::Checked(ptx) => ptx,
        #[cfg(feature = "cuda")]
        Code::Module(_) if core.interprets => {
            return Err(crate::Error::WrongDevice { needed: "a GPU" });
        }
        #[cfg(feature = "cuda")]
        Code::Module(_) => None,
    };
    let Plan { call, descriptor, grid, block, cooperative, dynamic_shared, .. } = *plan;
    let image = ptx.map(Ptx::newest).transpose()?;
    image.iter().try_for_each(|&(target, _)| plan.require_target(target))?;
    if cooperative {
        plan.require_resident(core.options.resident_capacity(plan.threads_per_block()))?;
    }
    let has_barrier = call.values().iter().any(|value| matches!(value, Value::GridBarrier));
    let word = has_barrier.then(|| Simulated::on_host(4)).transpose()?;
    let memory = word.as_ref().and_then(Simulated::simulated).cloned();
    let kernel = Kernel {
        descriptor,
        shape: [grid, block],
        cooperative,
        dynamic_shared,
        parameters: plan.parameters(word.as_ref().map_or(0, Simulated::address)),
        buffers: call.buffers().filter_map(|&(name, span)| Held::new(name, span)).collect(),
        grid_barrier: memory.map(|memory| Held {
            name: "grid barrier",
            memory,
            range: 0..4,
            element_bytes: 4,
        }),
        ptx: image.map(|(_, text)| state.modules.load(text, descriptor)).transpose()?,
    };
    let (name, is_safe) = (descriptor.name, plan.purpose == Purpose::Operation);
    let is_dependent = plan.is_dependent && image.is_none_or(|(target, _)| target >= HOPPER);
    let order =
        Order { name, is_copy: false, is_safe, is_dependent, site: plan.line, replayed: None };
    Ok((order, Arc::new(kernel)))
}

impl Work for Kernel {
    fn buffers(&self) -> Vec<sim::Buffer<'_>> {
        self.buffers.iter().chain(&self.grid_barrier).map(Held::buffer).collect()
    }

    fn stacks(&self, options: &Options) -> u32 {
        let [blocks, threads] = self.shape.map(|extents| crate::Dim::from(extents).count());
        let blocks = blocks.min(options.resident_capacity(threads as u32).into());
        let blocks = blocks.max(self.descriptor.cluster as u64);
        if self.ptx.is_some() { 0 } else { (blocks * threads) as u32 }
    }

    fn run(
        &self,
        seat: Option<&Seat>,
        options: &Options,
        progress: &dyn Fn(u64),
    ) -> Result<Outcome, Box<Report>> {
        let Self {
            descriptor,
            shape: [grid, block],
            cooperative,
            dynamic_shared,
            ref parameters,
            ..
        } = *self;
        let shared: Vec<_> = (descriptor.shared.iter())
            .map(|array| sim::SharedArray {
                name: array.name,
                bytes: array.bytes.unwrap_or(dynamic_shared),
                align: array.align,
                element_bytes: array.element_bytes,
                zeroed: !array.plain,
            })
            .collect();
        let (kernel, buffers, shared) = (descriptor.name, &self.buffers(), &shared);
        let cluster = descriptor.cluster as u32;
        let launch =
            sim::Launch { kernel, grid, block, cluster, cooperative, buffers, shared, seat };
        self.buffers.iter().for_each(|it| it.memory.user.set(Some([kernel, it.name])));
        // SAFETY: the word is this launch's alone. A replay that failed may have left it half-used.
        self.grid_barrier.iter().for_each(|word| unsafe { word.as_ptr().write_bytes(0, 4) });
        // SAFETY: the parameters come from the descriptor's own call, whose buffers this holds.
        let thread = || unsafe { (descriptor.entry)(parameters) };
        let outcome = match &self.ptx {
            None => sim::run_kernel(&launch, options, &mut |done| progress(done), &thread),
            Some(Ok(ptx)) => {
                ptx.run(descriptor, &launch, (parameters, dynamic_shared), options, progress)
            }
            Some(Err(refusal)) => Err(report_of(refusal, &launch, options)),
        }?;
        outcome.warnings.iter().for_each(|warning| warnings::of_launch(kernel, warning));
        Ok(outcome)
    }
}

/// The host's address, and its memory if that is pinned.
struct Host(usize, #[expect(dead_code, reason = "it keeps the memory alive")] Option<Held>);

enum Copying {
    Upload(Host, Held),
    Download(Held, Host),
    Copy(Held, Held),
    Fill(Vec<u8>, Held),
}

pub(super) fn transfer(&Transfer { from, to, line, .. }: &Transfer) -> Job {
    let host = |span: Span| Host(span.address as usize, Held::new("", span));
    let own = |name, span| Held::new(name, span).expect("a simulator borrows no memory");
    let (name, copying) = match from {
        Source::Upload(from) => {
            ("copy to the device", Copying::Upload(host(from), own("destination", to)))
        }
        Source::Download(from) => {
            ("copy to the host", Copying::Download(own("source", from), host(to)))
        }
        Source::Copy(from) => ("copy", Copying::Copy(own("source", from), own("destination", to))),
        Source::Fill(pattern) => ("fill", Copying::Fill(pattern.into(), own("destination", to))),
    };
    let order = Order {
        name,
        is_copy: true,
        is_safe: true,
        is_dependent: false,
        site: line,
        replayed: None,
    };
    (order, Arc::new(copying))
}

impl Copying {
    /// What it reads and what it writes on the device.
    fn sides(&self) -> [Option<sim::Buffer<'_>>; 2] {
        let sides = match self {
            Self::Upload(_, to) | Self::Fill(_, to) => [None, Some(to)],
            Self::Download(from, _) => [Some(from), None],
            Self::Copy(from, to) => [Some(from), Some(to)],
        };
        sides.map(|side| side.map(Held::buffer))
    }
}

impl Work for Copying {
    fn buffers(&self) -> Vec<sim::Buffer<'_>> {
        self.sides().into_iter().flatten().collect()
    }

    fn run(
        &self,
        seat: Option<&Seat>,
        options: &Options,
        _: &dyn Fn(u64),
    ) -> Result<Outcome, Box<Report>> {
        seat.map(|seat| sim::check_copy(seat, self.sides(), options)).transpose()?;
        let pointer = |host: &Host| ptr::with_exposed_provenance_mut::<u8>(host.0);
        match self {
            Self::Upload(from, to) => {
                // SAFETY: no launch is using the memory, and the transfer's caller vouched for the host's.
                unsafe { ptr::copy_nonoverlapping(pointer(from), to.as_ptr(), to.range.len()) };
                to.memory.mark_written(to.range.clone());
            }
            Self::Download(from @ Held { memory, range, element_bytes, .. }, to) => {
                // SAFETY: as above.
                unsafe { ptr::copy_nonoverlapping(from.as_ptr(), pointer(to), range.len()) };
                // A warning, since the caller may know which elements count, and look at no others.
                if let Some(offset) =
                    memory.first_unwritten(range.clone()).filter(|_| options.is_checked())
                {
                    let (index, len) =
                        ((offset - range.start) / element_bytes, range.len() / element_bytes);
                    warnings::of_download(index, len, memory.user.get());
                }
            }
            Self::Copy(from, to) => {
                to.memory.copy_from(to.range.start, &from.memory, from.range.clone())
            }
            Self::Fill(pattern, to) => {
                // SAFETY: no launch is using the memory. It may hold padding.
                let bytes: &mut [MaybeUninit<u8>] =
                    unsafe { slice::from_raw_parts_mut(to.as_ptr().cast(), to.range.len()) };
                match pattern[..] {
                    [byte] => bytes.fill(MaybeUninit::new(byte)),
                    _ => bytes
                        .chunks_mut(pattern.len())
                        .for_each(|it| _ = it.write_copy_of_slice(pattern)),
                }
                to.memory.mark_written(to.range.clone());
            }
        }
        Ok(Outcome::default())
    }
}
