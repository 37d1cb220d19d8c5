//! Entry kernels, for programs that load the PTX and compile nothing.

use super::abi::{CType, Function, Parameter};
use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::collective::{Sum, scratch_for};
use warpsync_kernels::{
    Collective, Global, Group, Lanes, Mutex, Shared, block, grid, kernel, warp,
};

impl CType for Mutex<u64> {
    const NAME: &'static str = "warpsync_locked_u64_t";
}

pub(super) const LOCKED_U64: &str = "typedef struct warpsync_locked_u64_t { \
    warpsync_mutex_t mutex; unsigned long long value; } warpsync_locked_u64_t;";

/// Defines kernels and lists them as `FUNCTIONS`. A view is two parameters: address and length.
macro_rules! kernels {
    ($(
        $(#[doc = $doc:literal])+
        fn $name:ident($($view:ident: Global<$type:ty>),+ $(; $($shared:tt)+)?) $body:block
    )*) => {
        $(
            $(#[doc = $doc])+
            #[kernel]
            pub fn $name($($view: Global<$type>),+ $(, $($shared)+)?) $body
        )*

        pub const FUNCTIONS: &[Function] = &[$(Function {
            symbol: stringify!($name),
            doc: &[$($doc),+],
            parameters: &[$(
                Parameter { name: stringify!($view), kind: <&$type>::TYPE },
                Parameter { name: concat!(stringify!($view), "_len"), kind: u64::TYPE },
            )+],
            returns: <()>::TYPE,
        }),*];
    };
}

kernels! {
    /// For each i, adds `amounts[i]` to `cells[keys[i]].value` under that cell's mutex. Sums wrap.
    /// Launch at least keys_len threads. Other kernels may lock the same cells at the same time.
    fn warpsync_locked_add_u64(cells: Global<Mutex<u64>>, keys: Global<u32>, amounts: Global<u64>) {
        let Some(key) = keys.get(grid().rank()) else { return };
        let amount = amounts.read(grid().rank());
        cells.at(key as usize).with_lock(|value| *value = value.wrapping_add(amount));
    }

    /// Copies the nonzero inputs to `output`, in no particular order, and adds their number to
    /// `count[0]`, which should start as zero. Launch at least input_len threads.
    fn warpsync_select_nonzero_u32(input: Global<u32>, output: Global<u32>, count: Global<u64>) {
        let value = input.get(grid().rank()).unwrap_or(0);
        let (total, index) = warpsync_kernels::warp_indexed_ballot_sync(value != 0);
        let mut start = 0;
        if warp().rank() == 0 && total != 0 {
            start = count.atomic(0).fetch_add(total.into(), Relaxed);
        }
        let start = warp().shuffle(start, 0);
        if value != 0 {
            output.write(start as usize + index as usize, value);
        }
    }

    /// Block b writes to `sums[b]` the sum of its threads' inputs, one each, with zero for those
    /// past the end. Launch at least input_len threads, and at most sums_len blocks.
    fn warpsync_block_sums_f32(
        input: Global<f32>,
        sums: Global<f32>;
        #[shared(scratch_for::<f32>())] scratch: Shared<u32>
    ) {
        let value = input.get(grid().rank()).unwrap_or(0.0);
        if let Some(sum) = block().using(scratch).reduce_to_first(value, Sum) {
            sums.write(block().index(), sum);
        }
    }
}
