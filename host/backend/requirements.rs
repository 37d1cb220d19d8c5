//! The oldest driver and GPU that can run warpsync's PTX.

#![cfg_attr(
    not(any(test, feature = "cuda")),
    expect(dead_code, reason = "only GPUs have versions")
)]

use crate::{Error, Result};

/// CUDA 11.0, the first to read PTX 7.0.
const OLDEST_DRIVER: u32 = 11_000;
const OLDEST_GPU: u32 = warpsync_module::target::Target::OLDEST.sm;

pub(super) fn check_driver(found: u32) -> Result<()> {
    if found < OLDEST_DRIVER {
        return Err(Error::DriverTooOld { found, needed: OLDEST_DRIVER });
    }
    Ok(())
}

pub(super) fn check_gpu(name: &str, found: u32) -> Result<()> {
    if found < OLDEST_GPU {
        return Err(Error::GpuTooOld { name: name.into(), found, needed: OLDEST_GPU });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_driver_is_refused_with_both_versions() {
        let message = check_driver(10_020).unwrap_err().to_string();
        assert_eq!(
            message,
            "the NVIDIA driver supports CUDA 10.2, but warpsync needs 11.0 or later"
        );
        assert!(check_driver(11_000).is_ok());
    }

    #[test]
    fn an_old_gpu_is_refused_with_both_generations() {
        let message = check_gpu("Tesla V100", 70).unwrap_err().to_string();
        assert_eq!(message, "Tesla V100 is sm_70, but warpsync needs sm_75 or later");
        assert!(check_gpu("Tesla T4", 75).is_ok());
    }
}
