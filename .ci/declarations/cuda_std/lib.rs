//! Declares the names of `cuda_std` that warpsync uses, so that CI can check the types of the
//! Rust-CUDA back end with no Rust-CUDA. Nothing is ever linked against it.

pub use attributes::{address_space, kernel};

macro_rules! declare {
    ($([$($signature:tt)*])*) => { $(#[allow(unused_variables)] pub $($signature)* { loop {} })* };
}

pub mod shared {
    declare!([fn dynamic_shared_mem<T>() -> *mut T]);
}

pub mod thread {
    macro_rules! registers {
        ($($name:ident)*) => { declare!($([fn $name() -> u32])*); };
    }
    registers!(thread_idx_x thread_idx_y thread_idx_z block_idx_x block_idx_y block_idx_z index_1d);
    registers!(block_dim_x block_dim_y block_dim_z grid_dim_x grid_dim_y grid_dim_z);
}

pub mod warp {
    pub enum WarpReductionOp { Add, Min, Max, And, Or, Xor }

    declare! {
        [fn activemask() -> u32]
        [unsafe fn sync_warp(mask: u32)]
        [unsafe fn warp_vote_ballot(mask: u32, predicate: bool) -> u32]
        [unsafe fn warp_vote_any(mask: u32, predicate: bool) -> bool]
        [unsafe fn warp_reduce<T>(mask: u32, value: T, op: WarpReductionOp) -> T]
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
