//! Host memory that a GPU copies to and from directly.

use std::marker::PhantomData;
use std::{fmt, slice};

use warpsync_kernels::Plain;

use super::size_to_allocate;
use crate::backend::Staging;
use crate::{Device, Error, Result};

/// Page-locked elements on the host: the fastest to copy, and the only ones copied without waiting.
///
/// Reading or writing them first waits for the last copy that uses them, and for no later work
/// but an operation that checks a count or offsets on the device.
///
/// ```
/// let device = warpsync::Device::best()?;
/// let (mut staged, buffer) = (device.pinned::<u32>(3)?, device.zeroed(3)?);
/// staged.as_mut_slice()?.copy_from_slice(&[1, 2, 3]);
/// buffer.enqueue_copy_from(&mut staged)?;
/// device.inclusive_scan(&buffer, &buffer, warpsync::Op::Sum)?;
/// buffer.enqueue_copy_to(&mut staged)?;
/// // The host is free until here.
/// assert_eq!(staged.as_slice()?, [1, 3, 6]);
/// # Ok::<(), warpsync::Error>(())
/// ```
pub struct Pinned<T> {
    memory: Box<dyn Staging>,
    device: Device,
    len: usize,
    element: PhantomData<T>,
}

impl Device {
    /// `len` zeroes in pinned host memory, for this device's copies. It is slow to make: reuse it.
    pub fn pinned<T: Plain>(&self, len: usize) -> Result<Pinned<T>> {
        let memory = self.backend.pin(size_to_allocate::<T>(len)?)?;
        Ok(Pinned { memory, device: self.clone(), len, element: PhantomData })
    }
}

impl<T: Plain> Pinned<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Waits for the last copy, and lends the elements. It reports a fault of an earlier launch.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.memory.wait().and_then(|()| self.device.refusal())?;
        // SAFETY: any bytes are valid elements, no copy is under way, and one needs `&mut self`.
        Ok(unsafe { slice::from_raw_parts(self.memory.as_ptr().cast(), self.len) })
    }

    /// As [`as_slice`](Self::as_slice), for writing.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.memory.wait().and_then(|()| self.device.refusal())?;
        // SAFETY: as in `as_slice`.
        Ok(unsafe { slice::from_raw_parts_mut(self.memory.as_ptr().cast(), self.len) })
    }

    /// Copies on one stream run in order, so this need not wait for an earlier one.
    pub(super) fn lend(&mut self, to: &Device, copy: &dyn Fn(*mut u8) -> Result<()>) -> Result<()> {
        if to.id != self.device.id {
            return Err(Error::ForeignBuffer { parameter: "pinned" });
        }
        self.memory.lend(copy)
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] pinned", std::any::type_name::<T>(), self.len)
    }
}
