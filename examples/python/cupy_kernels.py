"""Launches warpsync's kernels on CuPy arrays: python cupy_kernels.py warpsync.ptx"""

import sys

import cupy as cp
import numpy as np

BLOCK = 256


def launch(kernel: cp.RawKernel, threads: int, *arrays: cp.ndarray) -> None:
    """Each array is passed as its address and then its length, a 64-bit number."""
    arguments = [part for array in arrays for part in (array, np.uint64(len(array)))]
    kernel((-(-threads // BLOCK),), (BLOCK,), tuple(arguments))


def main(ptx_path: str) -> None:
    keys = np.random.default_rng(1).integers(0, 16, 100_000, dtype=np.uint32)

    module = cp.RawModule(path=ptx_path)
    cells = cp.zeros((16, 2), dtype=cp.uint64)  # Each row is a mutex and its value.
    ones = cp.ones(len(keys), dtype=cp.uint64)
    launch(module.get_function("warpsync_locked_add_u64"), len(keys), cells, cp.asarray(keys), ones)
    np.testing.assert_array_equal(cells[:, 1].get(), np.bincount(keys))

    kept, count = cp.zeros(len(keys), dtype=cp.uint32), cp.zeros(1, dtype=cp.uint64)
    select = module.get_function("warpsync_select_nonzero_u32")
    launch(select, len(keys), cp.asarray(keys), kept, count)
    np.testing.assert_array_equal(np.sort(kept.get()[: int(count[0])]), np.sort(keys[keys != 0]))

    starts = np.arange(0, len(keys), BLOCK)
    values, sums = cp.asarray(keys.astype(np.float32)), cp.zeros(len(starts), dtype=cp.float32)
    launch(module.get_function("warpsync_block_sums_f32"), len(keys), values, sums)
    np.testing.assert_array_equal(sums.get(), np.add.reduceat(keys, starts))
    print("the three kernels agree with NumPy")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
