//! Streams that the caller is capturing into a graph, and what such a graph keeps alive.

use std::any::Any;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{mem, ptr};

use cust::sys::{CUstream, CUuserObject_flags};

use super::driver::{self, Outcome, get};

type Kept = Arc<dyn Any + Send + Sync>;

/// What the graphs that are gone had kept. The driver tells us in a call that may make none of its own.
static RELEASED: Mutex<Vec<Kept>> = Mutex::new(Vec::new());
static HAS_RELEASED: AtomicBool = AtomicBool::new(false);

/// The number of the capture that the stream is in.
///
/// # Safety
///
/// The stream is alive, and is of the current context.
pub(super) unsafe fn of(stream: CUstream) -> Outcome<Option<u64>> {
    // The status is read as a number, since a later driver may have more. 0 is none.
    // SAFETY: the caller's promise, and the local has the enum's size.
    let (status, id) = get(|(status, id): &mut (u32, u64)| unsafe {
        driver::cuStreamGetCaptureInfo(stream, (&raw mut *status).cast(), id)
    })?;
    Ok((status != 0).then_some(id))
}

/// # Safety
///
/// As for [`of`], and it is being captured.
pub(super) unsafe fn keep(stream: CUstream, kept: Kept) -> Outcome {
    unsafe extern "C" fn release(kept: *mut c_void) {
        // SAFETY: the box was leaked for this one call.
        let kept = unsafe { Box::from_raw(kept.cast::<Kept>()) };
        RELEASED.lock().unwrap_or_else(PoisonError::into_inner).push(*kept);
        HAS_RELEASED.store(true, Ordering::Release);
    }

    let (mut status, flags) = (0_u32, CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC as u32);
    // SAFETY: the caller's promise. The pointers are to locals, or null where the driver allows that.
    unsafe {
        let (status, none) = ((&raw mut status).cast(), ptr::null_mut());
        let graph = get(|graph| {
            driver::cuStreamGetCaptureInfo_v2(stream, status, &mut 0, graph, none, ptr::null_mut())
        })?;
        let kept = Box::into_raw(Box::new(kept));
        let object = get(|it| driver::cuUserObjectCreate(it, kept.cast(), Some(release), 1, flags));
        let object = object.inspect_err(|_| drop(Box::from_raw(kept)))?;
        let retained = driver::cuGraphRetainUserObject(graph, object, 1, 0);
        retained.and(driver::cuUserObjectRelease(object, 1))
    }
}

pub(super) fn tidy() {
    if HAS_RELEASED.load(Ordering::Relaxed) && HAS_RELEASED.swap(false, Ordering::Acquire) {
        let released = mem::take(&mut *RELEASED.lock().unwrap_or_else(PoisonError::into_inner));
        drop(released);
    }
}
