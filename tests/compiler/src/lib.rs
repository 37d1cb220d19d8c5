//! Probes: tiny functions and kernels whose PTX `tests/emitted` reads. Nothing runs them.

#![no_std]
#![allow(missing_docs, reason = "each probe is named after what it calls")]

warpsync_kernels::panic_handler!();

/// Exports a device function under the words joined with `_`.
macro_rules! probe {
    ($first:ident $($word:ident)*: $parameters:tt $(-> $result:ty)? $body:block) => {
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($first), $("_", stringify!($word)),*))]
            extern "C" fn probe $parameters $(-> $result)? $body
        };
    };
}

// The host has no use for a thousand symbols.
#[cfg(target_arch = "nvptx64")]
mod atomics;
pub mod branches;
pub mod locks;
pub mod maths;
pub mod teams;
