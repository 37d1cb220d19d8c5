//! Starts the driver, and finds and opens GPUs.

use std::ffi::CStr;

use cust::sys::CUdevice_attribute::*;

use super::driver::{self, Outcome, Status, get};
use super::fault::Card;
use super::handles::Primary;
use super::session::Session;
use crate::backend::requirements;
use crate::{DeviceInfo, Error, Result};

/// `NoGpu` means that there is no driver or no card. A driver that fails is another error.
pub(crate) fn count_gpus() -> Result<u32> {
    let no_gpu = |reason: &str| Error::NoGpu { reason: reason.into() };
    let failed = |status| match status {
        Status::NO_DEVICE => no_gpu("the driver sees none (is CUDA_VISIBLE_DEVICES hiding it?)"),
        Status::STUB_LIBRARY => no_gpu(
            "the library that loaded is the CUDA toolkit's stub, not an NVIDIA driver \
             (CUDA_ERROR_STUB_LIBRARY; is a `stubs` folder in LD_LIBRARY_PATH?)",
        ),
        _ => Error::Driver { action: "start the NVIDIA driver", cause: status.to_string() },
    };
    if let Err(cause) = &*driver::LIBRARY {
        return Err(no_gpu(&format!("the NVIDIA driver is not installed ({cause})")));
    }
    // SAFETY: it takes no pointer.
    unsafe { driver::cuInit(0) }.map_err(failed)?;
    // SAFETY: the pointer is to a local.
    let version = get(|version| unsafe { driver::cuDriverGetVersion(version) });
    requirements::check_driver(version.map_err(failed)? as u32)?;
    // SAFETY: as above.
    match get(|count| unsafe { driver::cuDeviceGetCount(count) }).map_err(failed)? {
        ..=0 => Err(failed(Status::NO_DEVICE)),
        count => Ok(count as u32),
    }
}

/// The GPU's primary context.
pub(super) fn session_on(ordinal: u32) -> Result<(DeviceInfo, Session)> {
    let count = count_gpus()?;
    if ordinal >= count {
        return Err(Error::NoGpu {
            reason: format!("GPU {ordinal} was asked for, but there are {count}"),
        });
    }
    let card = card_at(ordinal as i32)
        .map_err(|status| Error::Driver { action: "find the GPU", cause: status.to_string() })?;
    let info = describe(card)?;
    let open = || {
        let primary = Primary::retain(card.0)?;
        Session::new(card, primary.context, Some(primary))
    };
    Ok((info, open().map_err(card.failed("open the GPU"))?))
}

pub(super) fn card_at(ordinal: i32) -> Outcome<Card> {
    // SAFETY: the pointer is to a local.
    get(|card| unsafe { driver::cuDeviceGet(card, ordinal) }).map(Card)
}

/// Refuses a card that is too old or lost.
pub(super) fn describe(card: Card) -> Result<DeviceInfo> {
    card.require_not_lost()?;
    let query = || {
        // SAFETY: the pointer is to a local.
        let number = |it| get(|value| unsafe { driver::cuDeviceGetAttribute(value, it, card.0) });
        let mut name = [0_u8; 256];
        // SAFETY: the name has room for the length given, and for an ending.
        unsafe { driver::cuDeviceGetName(name.as_mut_ptr().cast(), 255, card.0) }?;
        // SAFETY: the pointer is to a local.
        let memory_bytes = get(|bytes| unsafe { driver::cuDeviceTotalMem_v2(bytes, card.0) })?;
        let major = number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(DeviceInfo {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            capability: Some((major * 10 + minor) as u32),
            multiprocessors: number(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
            memory_bytes: memory_bytes as u64,
            shared_bytes: number(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
        })
    };
    let info = query().map_err(card.failed("query the GPU"))?;
    requirements::check_gpu(&info.name, info.capability.unwrap_or(0))?;
    Ok(info)
}
