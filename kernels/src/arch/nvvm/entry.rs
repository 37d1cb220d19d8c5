//! The Rust-CUDA half of what `#[kernel]` expands to.

use core::arch::asm;

/// The start and size of the dynamic shared memory.
#[inline(always)]
pub fn dynamic_shared(_index: usize) -> (*mut u8, usize) {
    let bytes: u32;
    // SAFETY: it only reads a launch constant.
    unsafe {
        asm!("mov.u32 {}, %dynamic_smem_size;", out(reg32) bytes, options(pure, nomem, nostack));
    }
    (cuda_std::shared::dynamic_shared_mem(), bytes as usize)
}

/// The bytes of a static shared array, aligned for `T` and for 16-byte accesses.
#[repr(C, align(16))]
pub struct SharedArray<T, const BYTES: usize>([T; 0], [u8; BYTES]);

/// Expands to nothing: under Rust-CUDA the builder has a panic report itself.
#[macro_export]
macro_rules! panic_handler {
    () => {};
}

#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! __kernel {
    (
        name = $name:ident,
        symbol = $symbol:literal,
        max_threads = $max_threads:expr,
        min_blocks = $min_blocks:expr,
        cluster = [$($cluster:expr)?],
        identity = { $($identity:tt)* },
        shared = $shared:tt,
        body = { $($body:tt)* },
        entry = ($($raw:ident: $type:ty),*) $entry:block,
        host = { $($host:tt)* },
    ) => {
        // A module of its own, because `global_asm!` cannot stand in a block.
        mod $name {
            #[allow(unused_imports)]
            use super::*;
            // The builder turns this comment into `.maxntid` and `.minnctapersm`.
            ::core::arch::global_asm!(
                concat!($crate::__private::name!(BOUNDS), " ", $symbol, " {} {}"),
                const $max_threads,
                const $min_blocks,
            );
            $(::core::arch::global_asm!(
                concat!($crate::__private::name!(CLUSTER), " ", $symbol, " {}"),
                const $cluster,
            );)?
        }

        const _: () = {
            $crate::__identity!($symbol, $($identity)*);

            $($body)*

            // What `cuda_std::kernel` expands to, but that names the symbol after the function.
            #[unsafe(export_name = $symbol)]
            #[nvvm_internal::kernel]
            #[allow(improper_ctypes_definitions)]
            // Rust-CUDA keeps a struct or array parameter of no size, and libnvvm then crashes. A
            // tuple is passed as rustc passes it.
            unsafe extern "C" fn __entry($(($raw,): ($type,)),*) $entry
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __shared_array {
    ($array:literal, $index:expr, $element:ty, $bytes:expr) => {{
        #[$crate::__private::address_space(shared)]
        static mut ARRAY: ::core::mem::MaybeUninit<
            $crate::__private::SharedArray<$element, { $bytes }>,
        > = ::core::mem::MaybeUninit::uninit();
        (&raw mut ARRAY).cast::<u8>()
    }};
}
