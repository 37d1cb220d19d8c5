//! The GPU half of what `#[kernel]` expands to.

use core::arch::{asm, global_asm};

use warpsync_module::name;

global_asm!(concat!(".extern .shared .align 16 .b8 ", name!(DYNAMIC_SHARED), "[];"));

unsafe extern "C" {
    /// An address in the shared window as a pointer. The builder links this in as LLVM IR, because
    /// Rust cannot spell the address-space cast that lets LLVM emit `ld.shared`.
    #[link_name = name!(SHARED_POINTER)]
    pub safe fn shared_pointer(address: usize) -> *mut u8;
}

/// The start and size of the dynamic shared memory.
#[inline(always)]
pub fn dynamic_shared(_index: usize) -> (*mut u8, usize) {
    let (address, bytes): (usize, u32);
    // SAFETY: both only read launch constants.
    unsafe {
        asm!(
            concat!("mov.u64 {}, ", name!(DYNAMIC_SHARED), ";"),
            "mov.u32 {}, %dynamic_smem_size;",
            out(reg64) address,
            out(reg32) bytes,
            options(pure, nomem, nostack),
        );
    }
    (shared_pointer(address), bytes as usize)
}

#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(abi_ptx, asm_experimental_arch)]
macro_rules! __kernel {
    (
        name = $name:ident,
        symbol = $symbol:literal,
        max_threads = $max_threads:expr,
        min_blocks = $min_blocks:expr,
        cluster = [$($cluster:expr)?],
        identity = { $($identity:tt)* },
        shared = [$(($array:literal, $bytes:expr, $align:expr))*],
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
            // Declared inside `asm!`, an array could be duplicated along with the code around it.
            $(::core::arch::global_asm!(
                concat!(".shared .align {} .b8 ", $array, "[{}];"),
                const $align,
                const $bytes,
            );)*
        }

        const _: () = {
            $crate::__identity!($symbol, $($identity)*);

            $($body)*

            #[unsafe(export_name = $symbol)]
            #[allow(improper_ctypes_definitions, improper_gpu_kernel_arg, unknown_lints)]
            unsafe extern "ptx-kernel" fn __entry($($raw: $type),*) $entry
        };
    };
}

#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! __shared_array {
    ($array:literal, $index:expr, $element:ty, $bytes:expr) => {{
        let address: usize;
        ::core::arch::asm!(
            concat!("mov.u64 {}, ", $array, ";"),
            out(reg64) address,
            options(pure, nomem, nostack),
        );
        $crate::__private::shared_pointer(address)
    }};
}
