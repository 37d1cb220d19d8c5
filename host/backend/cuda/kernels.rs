//! Finds a launch's kernel, and starts it.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Arc, Mutex};

use cust::sys::{CUfunction, CUstream};
use smallvec::SmallVec;
use warpsync_kernels::__private::Value;
use warpsync_module::target::HOPPER;

use super::driver::{self, LaunchAttribute, LaunchConfig, Outcome, get};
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
    /// Whether its code is known to have the wait that a dependent launch needs.
    can_wait: bool,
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
    pub is_dependent: bool,
}

impl Start {
    #[inline(always)]
    fn new(&Found { function, can_wait, .. }: &Found, plan: &Plan) -> Self {
        let (shape, shared_bytes) = ([plan.grid, plan.block], plan.dynamic_shared as u32);
        let is_dependent = plan.is_dependent && can_wait;
        Self { function, shape, shared_bytes, is_cooperative: plan.cooperative, is_dependent }
    }

    fn config(&self, stream: CUstream, attributes: &[LaunchAttribute]) -> LaunchConfig {
        let (&Self { shape, shared_bytes, .. }, count) = (self, attributes.len() as u32);
        LaunchConfig { shape, shared_bytes, stream, attributes: attributes.as_ptr(), count }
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
            } else if self.is_dependent {
                let attributes = [LaunchAttribute::DEPENDENT];
                driver::cuLaunchKernelEx(&self.config(stream, &attributes), function, list, extra)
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
        self.occupancy(&self.find(plan, code, now)?, plan)
    }

    /// For a launch on this stream. The context must be current.
    pub fn prepare(
        &self,
        plan: &Plan,
        code: Code,
        stream: CUstream,
    ) -> Result<(Start, Option<Waits>)> {
        let found = self.find(plan, code, stream)?;
        if plan.cooperative {
            plan.require_resident(self.occupancy(&found, plan)?)?;
        }
        Ok((Start::new(&found, plan), found.waits))
    }

    fn occupancy(&self, found @ &Found { function, .. }: &Found, plan: &Plan) -> Result<u32> {
        let failed = self.session.card.failed("count the resident blocks");
        if let cluster @ 2.. = plan.descriptor.cluster as u32 {
            let config = Start::new(found, plan).config(ptr::null_mut(), &[]);
            // SAFETY: the function is loaded, and the pointers are to locals.
            let clusters =
                get(|it| unsafe { driver::cuOccupancyMaxActiveClusters(it, function, &config) });
            return Ok(clusters.map_err(failed)? as u32 * cluster);
        }
        let (threads, shared) = (plan.threads_per_block() as i32, plan.dynamic_shared);
        // SAFETY: the function is loaded, and the pointer is to a local.
        let blocks = get(|blocks| unsafe {
            driver::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared)
        });
        Ok(blocks.map_err(failed)? as u32 * self.multiprocessors)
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
        is_usual.then(|| self.known(plan, code, |found| Start::new(found, plan)))?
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
                plan.require_target(self.capability)?;
                let (_current, module) = (session.enter_relaxed()?, Module::of(module));
                module.reserve_stack(session, None, stream)?;
                module.connect(session, None, stream)?;
                return Ok(Found {
                    function: module.kernel(session, name, shared_bytes)?,
                    shared_bytes,
                    can_wait: false,
                    waits: None,
                });
            }
            Code::Ptx(ptx) => ptx,
            Code::Checked(_) => return Err(Error::WrongDevice { needed: "the simulator" }),
        };
        let capability = self.capability;
        let (target, text) = ptx.image(capability).ok_or(Error::NoPtx { capability })?;
        plan.require_target(target)?;
        crate::identity::require_same(text, plan.descriptor)?;
        let _current = session.enter_relaxed()?;
        let unit = lock(&self.loader).unit(text, plan, stream)?;
        let found = Found {
            function: unit.module.kernel(session, name, shared_bytes)?,
            shared_bytes,
            can_wait: target >= HOPPER,
            waits: unit.waits,
        };
        lock(&self.found).insert(Self::key(plan, text), found.clone());
        Ok(found)
    }
}
