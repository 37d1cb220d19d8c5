//! Makes kernels of `all_forms`, for the cases and for the tests of further types and groups.

/// Defines kernels that run `all_forms` on a group, which may depend on the thread's key, on the
/// launch's `count` and on the scratch.
macro_rules! reduce_scan_kernels {
    ($($name:ident: $type:ty, $op:expr, $scratch:expr, $group:expr;)*) => {$(
        /// Runs every form of reduce and scan.
        #[kernel]
        pub fn $name(
            items: Global<Items<$type>>,
            marks: Global<u32>,
            initial: $type,
            count: u32,
            results: Global<[$type; RESULTS]>,
            #[shared(scan_scratch::<$type>($scratch))] scratch: Shared<u32>,
        ) {
            let (rank, mark) = (grid().rank(), marks.read(grid().rank()));
            let group = ($group)(mark / 2, count as usize, scratch);
            results.write(rank, all_forms(group, items.read(rank), mark & HEAD != 0, initial, $op));
        }
    )*};
}
