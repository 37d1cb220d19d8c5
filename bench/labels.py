"""What the manual calls each row of the results. Ours are code, as a reader types it, and peers are words."""

import sys

OURS = {
    "spin-lock": "`SpinLock`",
    "mutex": "`Mutex::lock`",
    "with-lock": "`Mutex::with_lock`",
    "shared-mutex": "`Mutex`, in shared memory",
    "cell": "`CellLock::lock`",
    "cell-with-lock": "`CellLock::with_lock`",
    "cell-16-bytes": "`CellLock<[u32; 4]>`",
    "cell-32-bytes": "`CellLock<[u32; 8]>`",
    "fenced-cell": "`FencedCellLock`",
    "payload-mutex": "`PayloadMutex::lock`",
    "lock-if": "`PayloadMutex::lock_if`",
    "rw-lock": "`RwLock`",
    "block-mutex": "`BlockMutex`",
    "combiner": "`Combiner::apply`",
    "combiner-32-bytes": "`Combiner::apply`, 32 bytes",
    "warp-combiner": "`Combiner::apply_warp`",
    "warp-combiner-32-bytes": "`Combiner::apply_warp`, 32 bytes",
    "block-combiner": "`Combiner::apply_block`",
    "turn-away": "`Combiner::apply_block` with `turn_away`",
    "priority-queue/warpsync": "`Combiner::apply_block_by_warp`",
    "warp-merged": "`Combiner::apply_warp_merged`",
    "combiner-block-merged": "`Combiner::apply_block_merged`",
    "block-merged": "`Merger::apply`",
    "queue": "`BoundedQueue`",
    "queue-try": "`try_push` and `try_pop`",
    "semaphore": "`Semaphore`",
    "grid-barrier": "`SyncGrid::sync`",
    "latch": "`Latch`",
    "once": "`Once`",
    "c++-lock-guard": "`inlined::lock_guard`",
    "linked-lock-guard": "`lock_guard`",
    "linked-lock-and-unlock": "`warpsync_mutex_lock`",
    "word-count/warpsync": "`GlobalMap`",
    "bulk-pipeline/warpsync": "`load_bulk`",
    "split": "`Pipeline::split`",
    "cp.async": "`Pipeline::run`, by `cp.async`",
    "plain-launches": "Without `dependent`",
    "warpsync": "warpsync",
}
PEERS = {
    "libcu++": "libcu++",
    "cas-spin": "Compare-and-swap loop",
    "ticket-lock": "Ticket lock",
    "mutex-in-c++": "Our mutex in C++",
    "with-lock-in-c++": "Our `with_lock` in C++",
    "warp-libcu++": "libcu++ by warps",
    "warp-lock-threshold": "Warp threshold",
    "block-batch": "Block batch",
    "block-batch-by-warp": "Block batch by warp",
    "block-look-back": "Block look-back",
    "ticket-queue": "Ticket queue",
    "lock-free-table": "Lock-free table",
    "one-cpu-core": "One CPU core",
    "atomic-add": "`atomicAdd`",
    "warp-atomic-add": "`atomicAdd` by warps",
    "cooperative-groups": "Cooperative Groups",
    "cuda-c++": "CUDA C++",
    "plain": "Block barrier",
    "limit": "Limit",
    "copy": "Copy",
    "cub": "CUB",
    "cust": "`cust`",
    "driver": "The driver's own calls",
    "cub-mapped": "CUB, into pinned memory",
}
SUBJECTS = PEERS | OURS

# The workloads that are one call. The others keep the names by which the benchmark selects them.
LENGTHS = {"-1k": "2^10", "-64k": "2^16", "-1m": "2^20", "": "2^28"}
OPERATIONS = {"reduce": "reduce_into", "scan": "exclusive_scan", "select": "select_into"}
WORKLOADS = {
    "copy-to-pinned": "`enqueue_copy_to`",
    "copy-to-pageable": "`copy_to`",
    "copy-to-new-vec": "`to_vec`",
    "copy-from-pinned": "`enqueue_copy_from`",
    "copy-from-pageable": "`copy_from`",
    "copy-on-device": "`copy_from_device`",
    "copy-fill": "`fill`",
    **{
        f"device-{operation}{suffix}": f"`{method}`, {length}"
        for operation, method in OPERATIONS.items()
        for suffix, length in LENGTHS.items()
    },
}

CHECKER = {
    "check-reduction/warpsync": "A tree reduction in shared memory, 32×256",
    "check-reduction/riri": "The same under riri 0.8.0",
    "one-per-block/mutex": "`Mutex`, `one-per-block`",
    "one-per-block-x10/mutex": "Ten times the blocks",
    "one-per-block/spin-lock": "`SpinLock`, `one-per-block`",
    "one-per-block-x10/spin-lock": "Ten times the blocks",
    "all-threads/mutex": "`Mutex`, `all-threads`",
    "all-threads/spin-lock": "`SpinLock`, `all-threads`",
    "sum-then-read/1M": "An atomic sum, then read for each of 2^20 elements",
    "sum-then-read/4M": "2^22 elements",
    "sum-then-read/1M x 4": "2^20 elements, four rounds",
    "fence-and-count/16384 x 32": "A `SeqCst` fence in each of 16,384×32 threads",
    "verify-mutex/source": "`warpsync verify mutex`",
    "verify-mutex/ptx": "With `--device ptx`",
    "verify-all/source": "`warpsync verify`",
    "verify-all/ptx": "With `--device ptx`",
    "endless-count/one warp": "One warp counts up to the step limit",
    "stencil-3-point/f32": "A 3-point stencil, 10 million `f32` (76 MiB)",
    "stencil-5-point/f32": "5 points, in 16×16 tiles (77 MiB)",
    "stencil-5-point/u8": "The same, of `u8` (19 MiB)",
    "stencil-4-sweeps/f32": "3 points, 2.5 million `f32`, four sweeps (19 MiB)",
}


def find(labels: dict[str, str], subject: str, workload: str = "") -> str:
    """The label of a subject. One for its workload alone comes first."""
    label = labels.get(f"{workload}/{subject}", labels.get(subject))
    return label or sys.exit(f"bench/labels.py has no label for {workload}/{subject}")


def workload(name: str) -> str:
    return WORKLOADS.get(name, f"`{name}`")


def in_plot(subject: str) -> str:
    return find(SUBJECTS, subject).replace("`", "")
