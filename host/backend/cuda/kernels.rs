//! Finds a launch's kernel, and starts it.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Arc, Mutex};

use cust::sys::{CUfunction, CUstream};
use smallvec::SmallVec;
use warpsync_kernels::__private::Value;

use super::driver::{self, Outcome, get};
use super::loader::Loader;
use super::module::Module;
use super::session::{Aside, Session};
use super::waits::Waits;
use crate::backend::{Code, Plan, lock};
use crate::{DeviceInfo, Error, Result};

/// The addresses of a kernel's descriptor and of its text, the text's length, and a bit each for whether
/// the launch is watched and optimized.
type Key = [usize; 4];

#[derive(Clone)]
struct Found {
    function: CUfunction,
    /// It is allowed at least this much dynamic shared memory.
    shared_bytes: usize,
    waits: Option<Waits>,
}

// SAFETY: the driver lets any thread use its handles.
unsafe impl Send for Found {}

pub(super) struct Kernels {
    /// Apart from the loader, so that a launch need not wait while another kernel is compiled.
    found: Mutex<BTreeMap<Key, Found>>,
    loader: Mutex<Loader>,
    capability: u32,
    multiprocessors: u32,
    pub session: Arc<Session>,
}

/// A launch, but for its parameters and its stream.
pub(super) struct Start {
    function: CUfunction,
    shape: [[u32; 3]; 2],
    shared_bytes: u32,
    is_cooperative: bool,
}

impl Start {
    #[inline(always)]
    fn new(function: CUfunction, plan: &Plan) -> Self {
        let (shape, shared_bytes) = ([plan.grid, plan.block], plan.dynamic_shared as u32);
        Self { function, shape, shared_bytes, is_cooperative: plan.cooperative }
    }

    /// # Safety
    ///
    /// As for [`crate::Launch::enqueue`]. The addresses are those of the kernel's parameters, and the
    /// stream is alive and of the current context.
    #[inline(always)]
    pub unsafe fn put(&self, parameters: &mut [*const u8], stream: CUstream) -> Outcome {
        let Self { function, shape: [[gx, gy, gz], [bx, by, bz]], shared_bytes: shared, .. } =
            *self;
        let (list, extra) = (parameters.as_mut_ptr().cast(), ptr::null_mut());
        // SAFETY: the caller's promise. The driver only reads the parameters.
        unsafe {
            if self.is_cooperative {
                driver::cuLaunchCooperativeKernel(
                    function, gx, gy, gz, bx, by, bz, shared, stream, list,
                )
            } else {
                driver::cuLaunchKernel(
                    function, gx, gy, gz, bx, by, bz, shared, stream, list, extra,
                )
            }
        }
    }
}

impl Plan<'_> {
    /// Where each of its [`parameters`](Self::parameters) lies. One of no size is not in the PTX.
    #[inline(always)]
    pub(super) fn addresses(&self) -> SmallVec<[*const u8; 12]> {
        let mut all = SmallVec::new();
        for value in self.call.values() {
            match value {
                Value::Buffer((_, span)) => all
                    .extend([(&raw const span.address).cast::<u8>(), (&raw const span.len).cast()]),
                Value::Packed(packer) => {
                    all.extend((!packer.bytes.is_empty()).then_some(packer.bytes.as_ptr()))
                }
                Value::SharedLen { len, .. } => all.push(ptr::from_ref(len).cast()),
                Value::GridBarrier => all.push((&raw const self.grid_barrier).cast()),
            }
        }
        all
    }
}

impl Kernels {
    pub fn new(session: &Arc<Session>, info: &DeviceInfo) -> Self {
        Self {
            found: Mutex::default(),
            loader: Mutex::new(Loader::new(session)),
            capability: info.capability.unwrap_or(0),
            multiprocessors: info.multiprocessors,
            session: session.clone(),
        }
    }

    pub fn resident_blocks(&self, plan: &Plan, code: Code) -> Result<u32> {
        let now = self.session.call("make a stream", || self.session.aside(Aside::Now))?;
        let _current = self.session.enter()?;
        self.occupancy(self.find(plan, code, now)?.function, plan)
    }

    /// For a launch on this stream. The context must be current.
    pub fn prepare(
        &self,
        plan: &Plan,
        code: Code,
        stream: CUstream,
    ) -> Result<(Start, Option<Waits>)> {
        let Found { function, waits, .. } = self.find(plan, code, stream)?;
        if plan.cooperative {
            plan.require_resident(self.occupancy(function, plan)?)?;
        }
        Ok((Start::new(function, plan), waits))
    }

    fn occupancy(&self, function: CUfunction, plan: &Plan) -> Result<u32> {
        let (threads, shared) = (plan.threads_per_block() as i32, plan.dynamic_shared);
        // SAFETY: the function is loaded, and the pointer is to a local.
        let blocks = get(|blocks| unsafe {
            driver::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared)
        });
        let blocks = blocks.map_err(self.session.card.failed("count the resident blocks"))?;
        Ok(blocks as u32 * self.multiprocessors)
    }

    fn key(plan: &Plan, text: &str) -> Key {
        let kind = 2 * usize::from(plan.time_limit.is_some()) + usize::from(plan.is_optimized);
        [ptr::from_ref(plan.descriptor).addr(), text.as_ptr().addr(), text.len(), kind]
    }

    /// What `take` makes of a kernel that is ready for this launch.
    #[inline(always)]
    fn known<T>(&self, plan: &Plan, code: Code, take: impl FnOnce(&Found) -> T) -> Option<T> {
        let Code::Ptx(ptx) = code else { return None };
        let key = Self::key(plan, ptx.text(self.capability)?);
        lock(&self.found).get(&key).filter(|it| it.shared_bytes >= plan.dynamic_shared).map(take)
    }

    /// The usual launch, which needs nothing but a kernel that is ready.
    #[inline(always)]
    pub fn usual(&self, plan: &Plan, code: Code) -> Option<Start> {
        let is_usual = plan.time_limit.is_none() && !plan.cooperative;
        let function = is_usual.then(|| self.known(plan, code, |found| found.function))??;
        Some(Start::new(function, plan))
    }

    fn find(&self, plan: &Plan, code: Code, stream: CUstream) -> Result<Found> {
        self.known(plan, code, Found::clone).map_or_else(|| self.load(plan, code, stream), Ok)
    }

    fn load(&self, plan: &Plan, code: Code, stream: CUstream) -> Result<Found> {
        let (name, shared_bytes, session) =
            (plan.descriptor.name, plan.dynamic_shared, &self.session);
        let ptx = match code {
            Code::Module(_) if !plan.is_optimized => {
                let cause = "the module is compiled already: launch from its `Ptx`".into();
                return Err(Error::Driver { action: "turn the optimizer off", cause });
            }
            // Each time, since the caller may have loaded another under the same handle.
            Code::Module(module) => {
                let (_current, module) = (session.enter_relaxed()?, Module::of(module));
                module.reserve_stack(session, None, stream)?;
                module.connect(session, None, stream)?;
                return Ok(Found {
                    function: module.kernel(session, name, shared_bytes)?,
                    shared_bytes,
                    waits: None,
                });
            }
            Code::Ptx(ptx) => ptx,
            Code::Checked(_) => return Err(Error::WrongDevice { needed: "the simulator" }),
        };
        let text = ptx.text(self.capability).ok_or(Error::NoPtx { capability: self.capability })?;
        crate::identity::require_same(text, plan.descriptor)?;
        let _current = session.enter_relaxed()?;
        let unit = lock(&self.loader).unit(text, plan, stream)?;
        let found = Found {
            function: unit.module.kernel(session, name, shared_bytes)?,
            shared_bytes,
            waits: unit.waits,
        };
        lock(&self.found).insert(Self::key(plan, text), found.clone());
        Ok(found)
    }
}
