// The device functions and kernels of warpsync.ptx. Generated from warpsync's source: do not edit.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
// Compile with `nvcc -rdc=true` for sm_75 or later, and link warpsync.ptx in. A C or C++ compiler
// sees only the types and the kernels' names.
//
// Threads are ranked by their linear index, x first, and each run of 32 in a block is a warp.
// A lock, semaphore or barrier lives in global or shared memory, and starts as all-zero bytes.

#ifndef WARPSYNC_H
#define WARPSYNC_H

// First come, first served: the lock to reach for first. Followed by a T in a struct, it is
// Rust's `Mutex<T>`, so that kernels in both languages can share it.
typedef struct warpsync_mutex_t { unsigned long long opaque[1]; } warpsync_mutex_t;

// One word, with back-off and no fairness. It is Rust's `SpinLock`.
typedef struct warpsync_spinlock_t { unsigned int opaque[1]; } warpsync_spinlock_t;

// Many readers or one writer; first come, first served. It starts Rust's `RwLock<T>`.
typedef struct warpsync_rwlock_t { unsigned long long opaque[2]; } warpsync_rwlock_t;

// A mutex that all threads of a block hold together.
typedef struct warpsync_block_mutex_t { unsigned long long opaque[1]; } warpsync_block_mutex_t;

// A count of permits, handed out in order. Zeroed, it has none: release some to start with.
typedef struct warpsync_semaphore_t { unsigned long long opaque[1]; } warpsync_semaphore_t;

// A reusable barrier for a whole grid. It serves one launch at a time.
typedef struct warpsync_grid_barrier_t { unsigned int opaque[1]; } warpsync_grid_barrier_t;

// Room for the block collectives to work in. Declare one `__shared__`; it needs no zeroing.
typedef struct warpsync_scratch_t { unsigned long long opaque[64]; } warpsync_scratch_t;

typedef struct warpsync_ballot_t { unsigned int total, index; } warpsync_ballot_t;
typedef struct warpsync_locked_u64_t { warpsync_mutex_t mutex; unsigned long long value; } warpsync_locked_u64_t;

#ifdef __CUDACC__
extern "C" {

// Any threads may contend for a lock. Locking acquires and unlocking releases, at device scope.
// The thread that locked must unlock; locking twice deadlocks. The try_ forms never wait, and
// return 1 if they took the lock and 0 if not.
__device__ void warpsync_mutex_lock(warpsync_mutex_t *mutex);
__device__ int warpsync_mutex_try_lock(warpsync_mutex_t *mutex);
__device__ void warpsync_mutex_unlock(warpsync_mutex_t *mutex);
__device__ void warpsync_spinlock_lock(warpsync_spinlock_t *lock);
__device__ int warpsync_spinlock_try_lock(warpsync_spinlock_t *lock);
__device__ void warpsync_spinlock_unlock(warpsync_spinlock_t *lock);
__device__ void warpsync_rwlock_lock(warpsync_rwlock_t *lock);
__device__ int warpsync_rwlock_try_lock(warpsync_rwlock_t *lock);
__device__ void warpsync_rwlock_unlock(warpsync_rwlock_t *lock);

// The same for readers, who may hold the lock together.
__device__ void warpsync_rwlock_lock_shared(warpsync_rwlock_t *lock);
__device__ int warpsync_rwlock_try_lock_shared(warpsync_rwlock_t *lock);
__device__ void warpsync_rwlock_unlock_shared(warpsync_rwlock_t *lock);

// A faster pair for the mutex: given the ticket that locking returned, unlocking reads nothing.
__device__ unsigned int warpsync_mutex_lock_ticket(warpsync_mutex_t *mutex);
__device__ void warpsync_mutex_unlock_ticket(warpsync_mutex_t *mutex, unsigned int ticket);

// Every thread of the block calls these, with the same mutex. Both are block barriers, and the
// next block to hold the mutex sees all that this one wrote.
__device__ void warpsync_block_mutex_lock(warpsync_block_mutex_t *mutex);
__device__ void warpsync_block_mutex_unlock(warpsync_block_mutex_t *mutex);

// Any thread may acquire a permit or release some; fewer than 2^31 may be free at once.
// Waiting for a permit from a block that has not started can deadlock.
__device__ void warpsync_semaphore_acquire(warpsync_semaphore_t *semaphore);
__device__ int warpsync_semaphore_try_acquire(warpsync_semaphore_t *semaphore);
__device__ void warpsync_semaphore_release(warpsync_semaphore_t *semaphore, unsigned int permits);

// Counts the warp's nonzero predicates (total), and those of lower lanes (index). Every lane
// that has not exited must call it. It orders no memory.
__device__ warpsync_ballot_t warpsync_warp_indexed_ballot_sync(int predicate);

// Waits for the warp's lanes that have not exited, and orders memory among them.
__device__ void warpsync_warp_sync(void);

// Barriers that order memory in the block. Every thread that has not exited must reach the same
// call. The votes tell every thread whether all predicates, or any, or how many, are nonzero.
__device__ void warpsync_block_sync(void);
__device__ int warpsync_block_all(int predicate);
__device__ int warpsync_block_any(int predicate);
__device__ unsigned int warpsync_block_count(int predicate);

// Waits for every thread of the grid, and orders memory at device scope. The launch must be
// cooperative, or this can wait for ever on blocks that have not started.
__device__ void warpsync_grid_sync(warpsync_grid_barrier_t *barrier);

// Every lane of the warp calls these; a block's last warp may be short. Every lane
// gets the result. Integers wrap, and a NaN loses to any number in min and max.
__device__ int warpsync_warp_reduce_sum_i32(int value);
__device__ unsigned int warpsync_warp_reduce_sum_u32(unsigned int value);
__device__ long long warpsync_warp_reduce_sum_i64(long long value);
__device__ unsigned long long warpsync_warp_reduce_sum_u64(unsigned long long value);
__device__ float warpsync_warp_reduce_sum_f32(float value);
__device__ double warpsync_warp_reduce_sum_f64(double value);
__device__ int warpsync_warp_reduce_min_i32(int value);
__device__ unsigned int warpsync_warp_reduce_min_u32(unsigned int value);
__device__ long long warpsync_warp_reduce_min_i64(long long value);
__device__ unsigned long long warpsync_warp_reduce_min_u64(unsigned long long value);
__device__ float warpsync_warp_reduce_min_f32(float value);
__device__ double warpsync_warp_reduce_min_f64(double value);
__device__ int warpsync_warp_reduce_max_i32(int value);
__device__ unsigned int warpsync_warp_reduce_max_u32(unsigned int value);
__device__ long long warpsync_warp_reduce_max_i64(long long value);
__device__ unsigned long long warpsync_warp_reduce_max_u64(unsigned long long value);
__device__ float warpsync_warp_reduce_max_f32(float value);
__device__ double warpsync_warp_reduce_max_f64(double value);

// The sum over lower lanes, with the caller's value (inclusive) or without it.
__device__ int warpsync_warp_inclusive_sum_i32(int value);
__device__ unsigned int warpsync_warp_inclusive_sum_u32(unsigned int value);
__device__ long long warpsync_warp_inclusive_sum_i64(long long value);
__device__ unsigned long long warpsync_warp_inclusive_sum_u64(unsigned long long value);
__device__ float warpsync_warp_inclusive_sum_f32(float value);
__device__ double warpsync_warp_inclusive_sum_f64(double value);
__device__ int warpsync_warp_exclusive_sum_i32(int value);
__device__ unsigned int warpsync_warp_exclusive_sum_u32(unsigned int value);
__device__ long long warpsync_warp_exclusive_sum_i64(long long value);
__device__ unsigned long long warpsync_warp_exclusive_sum_u64(unsigned long long value);
__device__ float warpsync_warp_exclusive_sum_f32(float value);
__device__ double warpsync_warp_exclusive_sum_f64(double value);

// The same over a block of any shape. Every thread calls these, with the same
// scratch. Each is a block barrier, and the scratch can be used again at once.
__device__ int warpsync_block_reduce_sum_i32(int value, warpsync_scratch_t *scratch);
__device__ unsigned int warpsync_block_reduce_sum_u32(unsigned int value, warpsync_scratch_t *scratch);
__device__ long long warpsync_block_reduce_sum_i64(long long value, warpsync_scratch_t *scratch);
__device__ unsigned long long warpsync_block_reduce_sum_u64(unsigned long long value, warpsync_scratch_t *scratch);
__device__ float warpsync_block_reduce_sum_f32(float value, warpsync_scratch_t *scratch);
__device__ double warpsync_block_reduce_sum_f64(double value, warpsync_scratch_t *scratch);
__device__ int warpsync_block_reduce_min_i32(int value, warpsync_scratch_t *scratch);
__device__ unsigned int warpsync_block_reduce_min_u32(unsigned int value, warpsync_scratch_t *scratch);
__device__ long long warpsync_block_reduce_min_i64(long long value, warpsync_scratch_t *scratch);
__device__ unsigned long long warpsync_block_reduce_min_u64(unsigned long long value, warpsync_scratch_t *scratch);
__device__ float warpsync_block_reduce_min_f32(float value, warpsync_scratch_t *scratch);
__device__ double warpsync_block_reduce_min_f64(double value, warpsync_scratch_t *scratch);
__device__ int warpsync_block_reduce_max_i32(int value, warpsync_scratch_t *scratch);
__device__ unsigned int warpsync_block_reduce_max_u32(unsigned int value, warpsync_scratch_t *scratch);
__device__ long long warpsync_block_reduce_max_i64(long long value, warpsync_scratch_t *scratch);
__device__ unsigned long long warpsync_block_reduce_max_u64(unsigned long long value, warpsync_scratch_t *scratch);
__device__ float warpsync_block_reduce_max_f32(float value, warpsync_scratch_t *scratch);
__device__ double warpsync_block_reduce_max_f64(double value, warpsync_scratch_t *scratch);
__device__ int warpsync_block_inclusive_sum_i32(int value, warpsync_scratch_t *scratch);
__device__ unsigned int warpsync_block_inclusive_sum_u32(unsigned int value, warpsync_scratch_t *scratch);
__device__ long long warpsync_block_inclusive_sum_i64(long long value, warpsync_scratch_t *scratch);
__device__ unsigned long long warpsync_block_inclusive_sum_u64(unsigned long long value, warpsync_scratch_t *scratch);
__device__ float warpsync_block_inclusive_sum_f32(float value, warpsync_scratch_t *scratch);
__device__ double warpsync_block_inclusive_sum_f64(double value, warpsync_scratch_t *scratch);
__device__ int warpsync_block_exclusive_sum_i32(int value, warpsync_scratch_t *scratch);
__device__ unsigned int warpsync_block_exclusive_sum_u32(unsigned int value, warpsync_scratch_t *scratch);
__device__ long long warpsync_block_exclusive_sum_i64(long long value, warpsync_scratch_t *scratch);
__device__ unsigned long long warpsync_block_exclusive_sum_u64(unsigned long long value, warpsync_scratch_t *scratch);
__device__ float warpsync_block_exclusive_sum_f32(float value, warpsync_scratch_t *scratch);
__device__ double warpsync_block_exclusive_sum_f64(double value, warpsync_scratch_t *scratch);

}
#endif

// Kernels, to load by name with the driver API or CuPy. Any grid and any block of up to 1024 threads
// will do, and none needs dynamic shared memory. Each pointer is to global memory, and is followed
// by its number of elements. An index out of bounds traps, which ruins the CUDA context.

// For each i, adds `amounts[i]` to `cells[keys[i]].value` under that cell's mutex. Sums wrap.
// Launch at least keys_len threads. Other kernels may lock the same cells at the same time.
//     __global__ void warpsync_locked_add_u64(warpsync_locked_u64_t *cells, unsigned long long cells_len, unsigned int *keys, unsigned long long keys_len, unsigned long long *amounts, unsigned long long amounts_len)
#define WARPSYNC_LOCKED_ADD_U64 "warpsync_locked_add_u64"

// Copies the nonzero inputs to `output`, in no particular order, and adds their number to
// `count[0]`, which should start as zero. Launch at least input_len threads.
//     __global__ void warpsync_select_nonzero_u32(unsigned int *input, unsigned long long input_len, unsigned int *output, unsigned long long output_len, unsigned long long *count, unsigned long long count_len)
#define WARPSYNC_SELECT_NONZERO_U32 "warpsync_select_nonzero_u32"

// Block b writes to `sums[b]` the sum of its threads' inputs, one each, with zero for those
// past the end. Launch at least input_len threads, and at most sums_len blocks.
//     __global__ void warpsync_block_sums_f32(float *input, unsigned long long input_len, float *sums, unsigned long long sums_len)
#define WARPSYNC_BLOCK_SUMS_F32 "warpsync_block_sums_f32"

#endif
