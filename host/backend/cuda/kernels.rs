//! Launches kernels.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use cust::sys::CUfunction;

use super::deadlines::Limited;
use super::driver::{self, get};
use super::handles::Point;
use super::loader::{Loader, Unit};
use super::module::Module;
use super::session::Session;
use crate::backend::{Code, Plan};
use crate::{DeviceInfo, Error, Result};

pub(super) struct Kernels {
    loader: Mutex<Loader>,
    capability: u32,
    multiprocessors: u32,
    session: Arc<Session>,
}

impl Kernels {
    pub fn new(session: &Arc<Session>, info: &DeviceInfo) -> Self {
        Self {
            loader: Mutex::new(Loader::new(session)),
            capability: info.capability.unwrap_or(0),
            multiprocessors: info.multiprocessors,
            session: session.clone(),
        }
    }

    pub fn resident_blocks(&self, plan: &Plan, code: Code) -> Result<u32> {
        let _current = self.session.enter()?;
        self.occupancy(self.function(plan, code)?.0, plan)
    }

    /// # Safety
    ///
    /// As for [`crate::Launch::enqueue`].
    pub unsafe fn enqueue(&self, plan: &Plan, code: Code, grid_barrier: u64) -> Result<()> {
        let _current = self.session.enter()?;
        if plan.time_limit.is_some() {
            self.session.refuse_capture("a launch with a time limit")?;
        }
        let (function, Unit { waits, .. }) = self.function(plan, code)?;
        if plan.cooperative {
            plan.require_resident(self.occupancy(function, plan)?)?;
        }
        let mut parameters = plan.parameters(grid_barrier);
        // A parameter of no size is not in the PTX.
        let present = parameters.iter_mut().filter(|bytes| !bytes.is_empty());
        let mut pointers: Vec<*mut c_void> =
            present.map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let ([gx, gy, gz], [bx, by, bz]) = (plan.grid, plan.block);
        let (shared, pointers) = (plan.dynamic_shared as u32, pointers.as_mut_ptr());
        // SAFETY: the caller vouches for the kernel, whose own signature shaped the parameters.
        let launch = |stream| unsafe {
            if plan.cooperative {
                driver::cuLaunchCooperativeKernel(
                    function, gx, gy, gz, bx, by, bz, shared, stream, pointers,
                )
            } else {
                let extra = std::ptr::null_mut();
                driver::cuLaunchKernel(
                    function, gx, gy, gz, bx, by, bz, shared, stream, pointers, extra,
                )
            }
        };
        self.session.submit("launch the kernel", false, |stream| {
            let Some(limit) = plan.time_limit else { return launch(stream) };
            // SAFETY: the session waits for its launches, and so for these points, before it ends.
            let point = || unsafe { Point::after(stream, false) };
            let points = Arc::new([point()?, launch(stream).and_then(|()| point())?]);
            let Session { card, context, context_id, .. } = *self.session;
            let (context, kernel) = ((context, context_id), plan.descriptor.name);
            Limited { card, context, kernel, limit, points, began: None, waits }.register();
            Ok(())
        })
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

    fn function(&self, plan: &Plan, code: Code) -> Result<(CUfunction, Unit)> {
        let unit = match code {
            Code::Module(_) if !plan.is_optimized => {
                let cause = "the module is compiled already: launch from its `Ptx`".into();
                return Err(Error::Driver { action: "turn the optimizer off", cause });
            }
            // Each time, since the caller may have loaded another under the same handle.
            Code::Module(module) => {
                let module = Module::of(module);
                module.connect(&self.session, None).map(|()| Unit { module, waits: None })?
            }
            Code::Ptx(ptx) => {
                let capability = self.capability;
                let text = ptx.text(capability).ok_or(Error::NoPtx { capability })?;
                crate::identity::require_same(text, plan.descriptor)?;
                self.loader.lock().unwrap_or_else(PoisonError::into_inner).unit(text, plan)?
            }
        };
        let name = plan.descriptor.name;
        Ok((unit.module.kernel(&self.session, name, plan.dynamic_shared)?, unit))
    }
}
