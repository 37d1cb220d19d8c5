//! The functions that Rust-CUDA adds to a module as it makes PTX, which the builder does in its place.

use core::arch::asm;

// Its own overflow checks for 8 bits look for the overflow of 16. With those,
// `200_u8.checked_add(100)` is `Some(44)`.
macro_rules! checks {
    ($($symbol:literal: $type:ty, $operator:tt;)*) => {$(
        const _: () = {
            // Rust's own convention returns the pair as the code generator expects it.
            #[unsafe(export_name = $symbol)]
            fn check(left: $type, right: $type) -> ($type, bool) {
                let whole = i32::from(left) $operator i32::from(right);
                (whole as $type, i32::from(whole as $type) != whole)
            }
        };
    )*};
}

checks! {
    "__nvvm_i8_addo": i8, +;
    "__nvvm_i8_subo": i8, -;
    "__nvvm_i8_mulo": i8, *;
    "__nvvm_u8_addo": u8, +;
    "__nvvm_u8_subo": u8, -;
    "__nvvm_u8_mulo": u8, *;
}

macro_rules! intrinsics {
    ($($symbol:literal = $intrinsic:literal;)*) => {$(
        const _: () = {
            #[unsafe(export_name = $symbol)]
            extern "C" fn call() {
                unsafe extern "C" {
                    #[link_name = $intrinsic]
                    safe fn intrinsic();
                }
                intrinsic();
            }
        };
    )*};
}

intrinsics! {
    "__nvvm_block_barrier" = "llvm.nvvm.barrier0";
    // Its own orders only the block.
    "__nvvm_grid_fence" = "llvm.nvvm.membar.gl";
    "__nvvm_device_fence" = "llvm.nvvm.membar.gl";
    "__nvvm_system_fence" = "llvm.nvvm.membar.sys";
}

#[unsafe(no_mangle)]
extern "C" fn __nvvm_trap() -> ! {
    // SAFETY: it ends the launch.
    unsafe { asm!("trap;", options(noreturn, nostack)) }
}

#[unsafe(no_mangle)]
extern "C" fn __nvvm_warp_size() -> u32 {
    32
}

/// A warp instruction that gives a word and a predicate. A wrong mask harms no memory.
macro_rules! with_predicate {
    ($instruction:literal, $operands:literal, $($class:ident $value:expr),*) => {{
        let (word, holds): (u32, u32);
        // SAFETY: it touches no memory.
        unsafe {
            asm!(
                concat!("{{ .reg .pred p; ", $instruction, " {0}|p, ", $operands, "; selp.u32 {1}, 1, 0, p; }}"),
                out(reg32) word, out(reg32) holds, $(in($class) $value,)* options(nostack),
            );
        }
        (word, holds != 0)
    }};
}

#[repr(C)]
struct Shuffled(u32, u8);

#[unsafe(no_mangle)]
extern "C" fn __nvvm_warp_shuffle(mask: u32, mode: u32, a: u32, b: u32, c: u32) -> Shuffled {
    macro_rules! shuffle {
        ($instruction:literal) => {
            with_predicate!($instruction, "{2}, {3}, {4}, {5}", reg32 a, reg32 b, reg32 c, reg32 mask)
        };
    }
    let (value, is_in_range) = match mode {
        0 => shuffle!("shfl.sync.idx.b32"),
        1 => shuffle!("shfl.sync.up.b32"),
        2 => shuffle!("shfl.sync.down.b32"),
        _ => shuffle!("shfl.sync.bfly.b32"),
    };
    Shuffled(value, is_in_range.into())
}

#[unsafe(no_mangle)]
#[allow(improper_ctypes_definitions, reason = "`cuda_std` declares it so")]
extern "C" fn __nvvm_warp_match_all_32(mask: u32, value: u32) -> (u32, bool) {
    with_predicate!("match.all.sync.b32", "{2}, {3}", reg32 value, reg32 mask)
}

#[unsafe(no_mangle)]
#[allow(improper_ctypes_definitions, reason = "`cuda_std` declares it so")]
extern "C" fn __nvvm_warp_match_all_64(mask: u32, value: u64) -> (u32, bool) {
    with_predicate!("match.all.sync.b64", "{2}, {3}", reg64 value, reg32 mask)
}
