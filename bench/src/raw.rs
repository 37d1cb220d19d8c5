//! What lets a subject and its peer use the very same memory: a time can move by half with the address.

use std::ffi::c_void;
use std::ptr;

use anyhow::{Result, ensure};
use warpsync::cust::module::Module;
use warpsync::cust::sys;
use warpsync::{Buffer, Slice};
use warpsync_kernels::__private::Span;
use warpsync_kernels::{Argument, Element, Plain};

use crate::harness::Bench;

/// The places over which an uncontended time is taken, and the words from one to the next: an odd
/// number of 4 KiB pages, with room for any lock.
pub const PLACES: u32 = 8;
pub const PLACE_WORDS: usize = 67 * 1024;

/// Words, passed to a kernel as however many elements of another type they hold.
#[derive(Clone, Copy)]
pub struct Zeroed<'a>(Slice<'a, u32>);

impl<'a> Zeroed<'a> {
    /// # Safety
    ///
    /// The words are aligned to 128 bytes, and are all zero whenever a launch on them starts.
    pub unsafe fn new(words: Slice<'a, u32>) -> Self {
        Self(words)
    }
}

// SAFETY: the elements lie within the words, and zeroes are a valid value of each.
unsafe impl<'a, T: Element> Argument<'a, T> for Zeroed<'a> {
    fn span(self) -> Span<'a> {
        let len = self.0.len() * 4 / size_of::<T>();
        Span { len, element_bytes: size_of::<T>(), ..self.0.span() }
    }
}

/// A buffer of plain data, passed to a kernel as its 32-bit words.
pub struct Words<'a, T>(pub &'a Buffer<T>);

// SAFETY: a buffer is aligned for words, these lie within it, and any bytes are a valid `T`.
unsafe impl<'a, T: Plain> Argument<'a, u32> for Words<'a, T> {
    fn span(self) -> Span<'a> {
        Span { len: self.0.len() * size_of::<T>() / 4, element_bytes: 4, ..self.0.span() }
    }
}

/// CUDA C++ kernels, which are launched by name.
pub struct Peers<'a> {
    pub bench: &'a Bench,
    pub module: Module,
}

/// The [`Peers`] of `peers/modules/NAME.cu`.
macro_rules! peers {
    ($bench:expr, $name:literal) => {{
        let cubin = include_bytes!(env!(concat!("PEERS_", $name)));
        let module = warpsync::cust::module::Module::from_cubin(cubin, &[])?;
        $crate::raw::Peers { bench: $bench, module }
    }};
}
pub(crate) use peers;

impl Peers<'_> {
    /// Queues a kernel. Each parameter is the low bytes of one argument.
    ///
    /// # Safety
    ///
    /// The kernel is sound with those arguments, and takes no more of them.
    pub unsafe fn launch(&self, kernel: &str, shape: [u32; 2], arguments: &[u128]) -> Result<()> {
        let (function, [blocks, threads]) = (self.module.get_function(kernel)?.to_raw(), shape);
        let mut pointers: Vec<*mut c_void> =
            arguments.iter().map(|it| ptr::from_ref(it).cast_mut().cast()).collect();
        let (stream, list, extra) = (self.bench.stream(), pointers.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the caller's promise.
        let status = unsafe {
            sys::cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, list, extra)
        };
        ensure!(status == sys::cudaError_enum::CUDA_SUCCESS, "cannot launch {kernel}: {status:?}");
        Ok(())
    }

    /// Makes free libcu++ locks of the first `locks` words that are `stride` apart.
    pub fn init_libcu(&self, words: Slice<u32>, locks: u32, stride: u32) -> Result<()> {
        ensure!((locks * stride) as usize <= words.len(), "the locks do not fit");
        // SAFETY: every module has this kernel, and its writes were just checked.
        unsafe { self.launch("init_libcu", [locks, 1], &[words.address().into(), stride.into()]) }
    }
}

/// A struct of words, as an argument.
pub fn packed<const N: usize>(words: [u32; N]) -> u128 {
    words.into_iter().rev().fold(0, |packed, word| packed << 32 | u128::from(word))
}
