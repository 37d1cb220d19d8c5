//! Loads PTX once, and launches its entry points.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::rc::Rc;

use cust::error::CudaError;
use cust::memory::CopyDestination;
use cust::module::Module;
use cust::sys::{self, CUfunction, CUfunction_attribute};
use warpsync_kernels::__private::FAULT_SYMBOL;

use super::session::{Session, failed};
use crate::backend::{Code, Plan};
use crate::{DeviceInfo, Error, Result};

pub(super) struct Kernels {
    /// By the address of the PTX text, which is static.
    modules: RefCell<HashMap<*const str, Module>>,
    capability: u32,
    multiprocessors: u32,
    session: Rc<Session>,
}

impl Kernels {
    pub fn new(session: &Rc<Session>, info: &DeviceInfo) -> Self {
        Self {
            modules: RefCell::default(),
            capability: info.capability.unwrap_or(0),
            multiprocessors: info.multiprocessors,
            session: session.clone(),
        }
    }

    pub fn resident_blocks(&self, plan: &Plan, code: Code) -> Result<u32> {
        let _current = self.session.enter()?;
        self.occupancy(self.function(plan, code)?, plan)
    }

    /// # Safety
    ///
    /// As for [`crate::Launch::enqueue`].
    pub unsafe fn enqueue(&self, plan: &Plan, code: Code, grid_barrier: u64) -> Result<()> {
        let _current = self.session.enter()?;
        let function = self.function(plan, code)?;
        if plan.cooperative {
            plan.require_resident(self.occupancy(function, plan)?)?;
        }
        let mut parameters = plan.parameters(grid_barrier);
        // A parameter of no size is not in the PTX.
        let present = parameters.iter_mut().filter(|bytes| !bytes.is_empty());
        let mut pointers: Vec<*mut c_void> =
            present.map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let ([gx, gy, gz], [bx, by, bz]) = (plan.grid, plan.block);
        let (shared, stream, pointers) =
            (plan.dynamic_shared as u32, self.session.stream, pointers.as_mut_ptr());
        // SAFETY: the caller vouches for the kernel, whose own signature shaped the parameters.
        let status = unsafe {
            if plan.cooperative {
                sys::cuLaunchCooperativeKernel(
                    function, gx, gy, gz, bx, by, bz, shared, stream, pointers,
                )
            } else {
                let extra = std::ptr::null_mut();
                sys::cuLaunchKernel(
                    function, gx, gy, gz, bx, by, bz, shared, stream, pointers, extra,
                )
            }
        };
        self.session.check("launch the kernel", status)
    }

    fn occupancy(&self, function: CUfunction, plan: &Plan) -> Result<u32> {
        let (mut blocks, threads) = (0, plan.threads_per_block() as i32);
        // SAFETY: the function is loaded, and the pointer is to a local.
        let status = unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut blocks,
                function,
                threads,
                plan.dynamic_shared,
            )
        };
        self.session.check("count the resident blocks", status)?;
        Ok(blocks as u32 * self.multiprocessors)
    }

    fn function(&self, plan: &Plan, code: Code) -> Result<CUfunction> {
        let mut modules = self.modules.borrow_mut();
        let module = match code {
            Code::Module(module) => self.connect(module).map(|()| module)?,
            Code::Ptx(ptx) => {
                let text = ptx
                    .text(self.capability)
                    .ok_or(Error::NoPtx { capability: self.capability })?;
                match modules.entry(text) {
                    Entry::Occupied(loaded) => loaded.into_mut(),
                    Entry::Vacant(place) => place.insert(self.load(text)?),
                }
            }
        };
        let name = plan.call.descriptor().name;
        let function = module.get_function(name).map_err(|error| match error {
            CudaError::NotFound => Error::KernelNotFound { name },
            other => self.explain("find the kernel", other),
        })?;
        if plan.dynamic_shared > 0 {
            // A block gets more than 48 KiB only if it asks.
            let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            let status = unsafe {
                sys::cuFuncSetAttribute(function.to_raw(), attribute, plan.dynamic_shared as i32)
            };
            self.session.check("reserve shared memory", status)?;
        }
        Ok(function.to_raw())
    }

    fn load(&self, text: &str) -> Result<Module> {
        let text = std::ffi::CString::new(text)
            .map_err(|_| failed("load the PTX")(CudaError::InvalidPtx))?;
        let module = Module::from_ptx_cstr(&text, &[])
            .map_err(|error| self.explain("load the PTX", error))?;
        self.connect(&module)?;
        Ok(module)
    }

    /// Tells a module where to report faults. One that cannot fault has no such variable.
    fn connect(&self, module: &Module) -> Result<()> {
        let Ok(mut variable) = module.get_global::<u64>(FAULT_SYMBOL) else { return Ok(()) };
        let (record, mut current) = (self.session.fault_record()?, 0);
        let explain = |error| self.explain("connect the fault record", error);
        variable.copy_to(&mut current).map_err(explain)?;
        if current != record {
            variable.copy_from(&record).map_err(explain)?;
            // That copy is on the default stream, which ours does not wait for; reading back does.
            variable.copy_to(&mut current).map_err(explain)?;
        }
        Ok(())
    }

    /// An earlier launch's fault, if that is why a call failed, and else the call's own error.
    fn explain(&self, action: &'static str, error: CudaError) -> Error {
        self.session.synchronize().err().unwrap_or_else(|| failed(action)(error))
    }
}

impl Drop for Kernels {
    fn drop(&mut self) {
        // Modules are unloaded from the current context, once their launches have ended.
        let _current = self.session.enter();
        let _ = self.session.synchronize();
        self.modules.get_mut().clear();
    }
}
