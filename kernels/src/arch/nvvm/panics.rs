//! What the builder calls in place of the trap that is a panic under `cuda_builder`.

use core::fmt::Arguments;
use core::panic::Location;

use warpsync_module::name;

use crate::arch::ptx::fault::panicked;

/// It has the parameters of `core`'s `panic_fmt`.
#[unsafe(export_name = name!(PANIC))]
#[nvvm_internal::used]
#[track_caller]
fn with_arguments(message: Arguments) -> ! {
    panicked(Some(Location::caller()), message.as_str())
}

#[unsafe(export_name = name!(PLAIN_PANIC))]
#[nvvm_internal::used]
fn with_text(text: *const u8, len: usize, place: *const u8) -> ! {
    // SAFETY: the builder passes the parts of a `&str`, and a `&Location`.
    let (text, place) = unsafe {
        (str::from_utf8_unchecked(core::slice::from_raw_parts(text, len)), &*place.cast())
    };
    panicked(Some(place), Some(text))
}
