//! The driver's functions, looked up when first called, and their statuses.
//!
//! `cust` binds the same functions, with two drawbacks. Its status is a Rust enum from CUDA 11, so
//! a newer status is undefined behaviour. And a program that calls them cannot start without the
//! driver's library. So these take `cust`'s types, and nothing in warpsync calls through `cust`.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "they are CUDA's functions")]

use std::error::Error;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{LazyLock, OnceLock};
use std::{fmt, ptr};

use cust::sys::{
    self, CUcontext, CUdevice, CUdevice_attribute, CUevent, CUfunction, CUfunction_attribute,
    CUgraph, CUgraphExec, CUgraphNode, CUhostFn, CUjit_option, CUlimit, CUmemPool_attribute,
    CUmemPoolProps, CUmemoryPool, CUmodule, CUpointer_attribute, CUresult, CUstream,
    CUstreamCaptureMode, CUstreamCaptureStatus, CUuserObject,
};
use libloading::Library;

/// Why a call failed: any `CUresult` but success, those of later drivers included.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Status(u32);

pub(super) type Outcome<T = ()> = Result<T, Status>;

impl Status {
    pub const INVALID_VALUE: Self = Self(1);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const STUB_LIBRARY: Self = Self(34);
    const CALL_REQUIRES_NEWER_DRIVER: Self = Self(36);
    pub const NO_DEVICE: Self = Self(100);
    pub const NOT_FOUND: Self = Self(500);
    pub const NOT_READY: Self = Self(600);
    pub const ILLEGAL_ADDRESS: Self = Self(700);
    const CONTEXT_IS_DESTROYED: Self = Self(709);
    pub const HARDWARE_STACK_ERROR: Self = Self(714);

    /// Whether the driver refuses all further work in the context: an uncorrectable ECC error, and
    /// each status that CUDA 13's `cuda.h` says so of.
    pub fn is_sticky(self) -> bool {
        matches!(self.0, 214 | 226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911)
    }
}

/// The driver's own name and description.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |name| {
            // SAFETY: both functions have this signature, and give a static string or null.
            unsafe {
                let ask: unsafe extern "C" fn(u32, *mut *const c_char) -> u32 = function(name)?;
                let mut text = ptr::null();
                let is_known = ask(self.0, &mut text) == 0 && !text.is_null();
                is_known.then(|| CStr::from_ptr(text).to_string_lossy())
            }
        };
        match text("cuGetErrorName") {
            Some(name) => write!(f, "{name} ({})", self.0)?,
            None => write!(f, "CUDA status {}", self.0)?,
        }
        text("cuGetErrorString").iter().try_for_each(|meaning| write!(f, ": {meaning}"))
    }
}

/// Where the functions are found, or why the driver's library did not load.
pub(super) static LIBRARY: LazyLock<Result<Library, String>> =
    LazyLock::new(|| open().map_err(|error| error.source().unwrap_or(&error).to_string()));

/// Functions are sought in the whole process, as if linked, so a preloaded tool still sees calls.
#[cfg(unix)]
fn open() -> Result<Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
    // SAFETY: the driver is made to be loaded at run time, and is never unloaded.
    std::mem::forget(unsafe { Library::open(Some("libcuda.so.1"), RTLD_LAZY | RTLD_GLOBAL) }?);
    Ok(Library::this().into())
}

#[cfg(not(unix))]
fn open() -> Result<Library, libloading::Error> {
    // SAFETY: the driver is made to be loaded at run time.
    unsafe { Library::new("nvcuda.dll") }
}

/// # Safety
///
/// `F` is the type of a pointer to the named function.
unsafe fn function<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: the caller's promise, and the library stays loaded.
    unsafe { LIBRARY.as_ref().ok()?.get(name).ok().map(|symbol| *symbol) }
}

/// The result of a call that returns it through a pointer.
pub(super) fn get<T: Default>(call: impl FnOnce(&mut T) -> Outcome) -> Outcome<T> {
    let mut result = T::default();
    call(&mut result).map(|()| result)
}

/// Whether the work that a query asked about has ended.
pub(super) fn has_ended(query: Outcome) -> Outcome<bool> {
    if query == Err(Status::NOT_READY) { Ok(false) } else { query.map(|()| true) }
}

/// A number that changes when a context is reset. It is always 0 before CUDA 12.
///
/// # Safety
///
/// The context is alive, or is a primary one.
pub(super) unsafe fn context_id(context: CUcontext) -> Outcome<u64> {
    static FOUND: OnceLock<Option<unsafe extern "C" fn(CUcontext, *mut u64) -> u32>> =
        OnceLock::new();
    // SAFETY: that is the signature in `cuda.h`. `cust` is older than this function.
    let Some(ask) = FOUND.get_or_init(|| unsafe { function("cuCtxGetId") }) else { return Ok(0) };
    let mut id = 0;
    // SAFETY: the caller's promise, and the pointer is to a local.
    match Status(unsafe { ask(context, &mut id) }) {
        Status(0) => Ok(id),
        Status::CONTEXT_IS_DESTROYED => Ok(u64::MAX),
        status => Err(status),
    }
}

macro_rules! functions {
    (in cust: $($name:ident($($parameter:ident: $type:ty),*);)*) => {
        $(const _: unsafe extern "C" fn($($type),*) -> CUresult = sys::$name;)*
        functions!($($name($($parameter: $type),*);)*);
    };
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        /// # Safety
        ///
        /// As the CUDA driver API says.
        pub(super) unsafe fn $name($($parameter: $type),*) -> Outcome {
            static FOUND: OnceLock<Option<unsafe extern "C" fn($($type),*) -> u32>> = OnceLock::new();
            // SAFETY: the signature is that of `cuda.h`.
            let found = FOUND.get_or_init(|| unsafe { function(stringify!($name)) });
            // SAFETY: the caller's promise.
            match unsafe { found.ok_or(Status::CALL_REQUIRES_NEWER_DRIVER)?($($parameter),*) } {
                0 => Ok(()),
                status => Err(Status(status)),
            }
        }
    )*};
}

/// `CUlaunchConfig`.
#[repr(C)]
pub(super) struct LaunchConfig {
    pub shape: [[u32; 3]; 2],
    pub shared_bytes: u32,
    pub stream: CUstream,
    pub attributes: *const LaunchAttribute,
    pub count: u32,
}

/// `CUlaunchAttribute`, with a value that is an `int`.
#[repr(C, align(8))]
pub(super) struct LaunchAttribute([u32; 2], i32, [u32; 15]);

impl LaunchAttribute {
    /// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`.
    pub const DEPENDENT: Self = Self([6, 0], 1, [0; 15]);
}

// `cust` is older than these.
functions! {
    cuLaunchKernelEx(
        config: *const LaunchConfig, function: CUfunction, parameters: *mut *mut c_void,
        extra: *mut *mut c_void
    );
    cuOccupancyMaxActiveClusters(
        clusters: *mut i32, function: CUfunction, config: *const LaunchConfig
    );
}

functions! {
    in cust:
    cuInit(flags: u32);
    cuDriverGetVersion(version: *mut i32);
    cuDeviceGetCount(count: *mut i32);
    cuDeviceGet(card: *mut CUdevice, ordinal: i32);
    cuDeviceGetName(name: *mut c_char, len: i32, card: CUdevice);
    cuDeviceGetAttribute(value: *mut i32, attribute: CUdevice_attribute, card: CUdevice);
    cuDeviceTotalMem_v2(bytes: *mut usize, card: CUdevice);

    cuDevicePrimaryCtxRetain(context: *mut CUcontext, card: CUdevice);
    cuDevicePrimaryCtxRelease_v2(card: CUdevice);
    cuCtxGetCurrent(context: *mut CUcontext);
    cuCtxSetCurrent(context: CUcontext);
    cuCtxGetDevice(card: *mut CUdevice);
    cuCtxGetLimit(value: *mut usize, limit: CUlimit);
    cuCtxSetLimit(limit: CUlimit, value: usize);

    cuStreamCreateWithPriority(stream: *mut CUstream, flags: u32, priority: i32);
    cuStreamGetCtx(stream: CUstream, context: *mut CUcontext);
    cuStreamQuery(stream: CUstream);
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: u32);
    cuStreamSynchronize(stream: CUstream);
    cuStreamDestroy_v2(stream: CUstream);
    cuEventCreate(event: *mut CUevent, flags: u32);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventQuery(event: CUevent);
    cuEventSynchronize(event: CUevent);
    cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
    cuEventDestroy_v2(event: CUevent);

    cuThreadExchangeStreamCaptureMode(mode: *mut CUstreamCaptureMode);
    cuStreamBeginCapture_v2(stream: CUstream, mode: CUstreamCaptureMode);
    cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph);
    cuStreamGetCaptureInfo(stream: CUstream, status: *mut CUstreamCaptureStatus, id: *mut u64);
    cuStreamGetCaptureInfo_v2(
        stream: CUstream, status: *mut CUstreamCaptureStatus, id: *mut u64, graph: *mut CUgraph,
        nodes: *mut *const CUgraphNode, count: *mut usize
    );
    cuGraphInstantiate_v2(
        ready: *mut CUgraphExec, graph: CUgraph, failed: *mut CUgraphNode, log: *mut c_char, len: usize
    );
    cuGraphLaunch(ready: CUgraphExec, stream: CUstream);
    cuGraphDestroy(graph: CUgraph);
    cuGraphExecDestroy(ready: CUgraphExec);
    cuUserObjectCreate(
        object: *mut CUuserObject, data: *mut c_void, destroy: CUhostFn, count: u32, flags: u32
    );
    cuUserObjectRelease(object: CUuserObject, count: u32);
    cuGraphRetainUserObject(graph: CUgraph, object: CUuserObject, count: u32, flags: u32);

    cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps);
    cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: CUmemPool_attribute, value: *mut c_void);
    cuMemPoolTrimTo(pool: CUmemoryPool, bytes: usize);
    cuMemPoolDestroy(pool: CUmemoryPool);
    cuMemAllocFromPoolAsync(address: *mut u64, bytes: usize, pool: CUmemoryPool, stream: CUstream);
    cuMemFreeAsync(address: u64, stream: CUstream);
    cuMemAlloc_v2(address: *mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, flags: u32);
    cuMemHostRegister_v2(pointer: *mut c_void, bytes: usize, flags: u32);
    cuMemHostGetDevicePointer_v2(address: *mut u64, pointer: *mut c_void, flags: u32);
    cuMemHostUnregister(pointer: *mut c_void);
    cuMemFreeHost(pointer: *mut c_void);
    cuPointerGetAttribute(value: *mut c_void, attribute: CUpointer_attribute, address: u64);
    cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, bytes: usize, stream: CUstream);
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: CUstream);
    cuMemsetD8Async(to: u64, value: u8, count: usize, stream: CUstream);
    cuMemsetD16Async(to: u64, value: u16, count: usize, stream: CUstream);
    cuMemsetD32Async(to: u64, value: u32, count: usize, stream: CUstream);

    cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void,
        count: u32, options: *mut CUjit_option, values: *mut *mut c_void
    );
    cuModuleUnload(module: CUmodule);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuModuleGetGlobal_v2(
        address: *mut u64, bytes: *mut usize, module: CUmodule, name: *const c_char
    );
    cuFuncGetAttribute(value: *mut i32, attribute: CUfunction_attribute, function: CUfunction);
    cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: i32);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut i32, function: CUfunction, threads: i32, shared: usize
    );
    cuLaunchKernel(
        function: CUfunction, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32,
        shared: u32, stream: CUstream, parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
    cuLaunchCooperativeKernel(
        function: CUfunction, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32,
        shared: u32, stream: CUstream, parameters: *mut *mut c_void
    );
}
