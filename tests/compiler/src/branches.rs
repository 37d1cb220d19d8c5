//! The same branch before and after a collective, which tempts a compiler to copy it into both arms.

use warpsync_kernels::*;

macro_rules! between_branches {
    ($($name:ident: |$inside:pat_param| $collective:expr;)*) => {$(
        #[kernel]
        pub fn $name(input: Global<u32>, output: Global<u32>, n: usize) {
            let rank = grid().rank();
            let inside = rank < n;
            let value = if inside { input.read(rank) } else { 0 };
            let $inside = inside;
            let result: u32 = $collective;
            if inside {
                output.write(rank, value + result);
            }
        }
    )*};
}

between_branches! {
    around_sync: |_| { block().sync(); 0 };
    around_all: |inside| block().all(inside).into();
    around_any: |inside| block().any(inside).into();
    around_count: |inside| block().count(inside);
    around_warp_sync: |_| { warp().sync(); 0 };
    around_ballot: |inside| warp_indexed_ballot_sync(inside).1;
    around_shuffle: |inside| lanes::shuffle(lanes::ALL, u32::from(inside), lanes::Source::Xor(1)).get();
    around_match: |inside| lanes::match_any(lanes::ALL, inside.into());
}
