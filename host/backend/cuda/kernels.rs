//! Finds a launch's kernel, and starts it.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use cust::sys::{CUfunction, CUstream};
use smallvec::SmallVec;
use warpsync_kernels::__private::Value;

use super::driver::{self, Outcome, get};
use super::loader::Loader;
use super::module::Module;
use super::session::{Aside, Session};
use super::waits::Waits;
use crate::backend::{Code, Plan};
use crate::{DeviceInfo, Error, Result};

/// The addresses of a kernel's descriptor and of its text, the text's length, and whether the launch
/// is watched and optimized.
type Key = ([usize; 3], [bool; 2]);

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
    /// # Safety
    ///
    /// As for [`crate::Launch::enqueue`]. The addresses are those of the kernel's parameters, and the
    /// stream is alive and of the current context.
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
    pub(super) fn addresses(&self) -> SmallVec<[*const u8; 32]> {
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
        let (shape, shared_bytes) = ([plan.grid, plan.block], plan.dynamic_shared as u32);
        Ok((Start { function, shape, shared_bytes, is_cooperative: plan.cooperative }, waits))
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

    fn find(&self, plan: &Plan, code: Code, stream: CUstream) -> Result<Found> {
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
        let addresses = [ptr::from_ref(plan.descriptor).addr(), text.as_ptr().addr(), text.len()];
        let key = (addresses, [plan.time_limit.is_some(), plan.is_optimized]);
        let known = || self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = known().get(&key).filter(|found| found.shared_bytes >= shared_bytes) {
            return Ok(found.clone());
        }
        crate::identity::require_same(text, plan.descriptor)?;
        let _current = session.enter_relaxed()?;
        let unit =
            self.loader.lock().unwrap_or_else(PoisonError::into_inner).unit(text, plan, stream)?;
        let found = Found {
            function: unit.module.kernel(session, name, shared_bytes)?,
            shared_bytes,
            waits: unit.waits,
        };
        known().insert(key, found.clone());
        Ok(found)
    }
}
