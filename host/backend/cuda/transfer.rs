//! Copies and fills, as the driver's calls.

use std::ptr::with_exposed_provenance_mut as on_host;

use cust::sys::CUstream;

use super::driver::{self, Outcome};
use crate::backend::{MOST_PATTERN, Source, Transfer, size_of_span};

/// A [`Transfer`] that borrows nothing, for a graph to keep.
pub(super) struct Command {
    from: From,
    to: u64,
    bytes: usize,
}

enum From {
    Host(u64),
    DeviceToHost(u64),
    Device(u64),
    Pattern(Vec<u8>),
}

impl Command {
    pub fn new(&Transfer { from, to, .. }: &Transfer) -> Self {
        let from = match from {
            Source::Upload(from) => From::Host(from.address),
            Source::Download(from) => From::DeviceToHost(from.address),
            Source::Copy(from) => From::Device(from.address),
            Source::Fill(pattern) => From::Pattern(pattern.into()),
        };
        Self { from, to: to.address, bytes: size_of_span(to) }
    }

    pub fn action(&self) -> &'static str {
        match self.from {
            From::Host(_) => "copy to the GPU",
            From::DeviceToHost(_) => "copy from the GPU",
            From::Device(_) => "copy within the GPU",
            From::Pattern(_) => "fill memory",
        }
    }

    /// # Safety
    ///
    /// The stream is alive, and is of the current context. The memory is valid until the work ends,
    /// and so is this command if it has a pattern of more than [`MOST_PATTERN`] bytes.
    pub unsafe fn put(&self, stream: CUstream) -> Outcome {
        let Self { to, bytes, .. } = *self;
        // SAFETY: the caller's promise.
        unsafe {
            match self.from {
                _ if bytes == 0 => Ok(()),
                From::Host(from) => {
                    driver::cuMemcpyHtoDAsync_v2(to, on_host(from as usize), bytes, stream)
                }
                From::DeviceToHost(from) => {
                    driver::cuMemcpyDtoHAsync_v2(on_host(to as usize), from, bytes, stream)
                }
                From::Device(from) => driver::cuMemcpyDtoDAsync_v2(to, from, bytes, stream),
                From::Pattern(ref pattern) => fill(to, bytes, pattern, stream),
            }
        }
    }
}

/// # Safety
///
/// As for [`Command::put`]. The pattern's length divides `bytes`.
unsafe fn fill(to: u64, bytes: usize, pattern: &[u8], stream: CUstream) -> Outcome {
    // SAFETY: the caller's promise, and each call stays within those bytes.
    let set = |at: u64, word: &[u8], count: usize| unsafe {
        match *word {
            [a, b, c, d] => {
                driver::cuMemsetD32Async(at, u32::from_le_bytes([a, b, c, d]), count, stream)
            }
            [a, b] => driver::cuMemsetD16Async(at, u16::from_le_bytes([a, b]), count, stream),
            _ => driver::cuMemsetD8Async(at, word[0], count, stream),
        }
    };
    let mut done = pattern.len();
    let width = 1 << (to | done as u64).trailing_zeros().min(2);
    if done == width {
        return set(to, pattern, bytes / width);
    } else if done <= MOST_PATTERN {
        (to..)
            .step_by(width)
            .zip(pattern.chunks(width))
            .try_for_each(|(at, word)| set(at, word, 1))?;
    } else {
        // SAFETY: as above.
        unsafe { driver::cuMemcpyHtoDAsync_v2(to, pattern.as_ptr().cast(), done, stream) }?;
    }
    // The driver sets nothing wider than a word, so each copy doubles what is there.
    while done < bytes {
        let more = done.min(bytes - done);
        // SAFETY: as above.
        unsafe { driver::cuMemcpyDtoDAsync_v2(to + done as u64, to, more, stream) }?;
        done += more;
    }
    Ok(())
}
