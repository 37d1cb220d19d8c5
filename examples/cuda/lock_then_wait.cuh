// Kernels in which every thread takes a lock, and at once waits for its warp or its block. ptxas may
// move such a wait above the unlocking store, and the GPU then hangs, unless the store is guarded.
// With LINKED defined, they take the locks of warpsync.ptx as well as the inlined ones.

#ifndef LOCK_THEN_WAIT_CUH
#define LOCK_THEN_WAIT_CUH

#include "check.h"
#include "warpsync.hpp"
#include "warpsync_inline.hpp"

// All-zero bytes are unlocked locks.
struct Counter {
  warpsync_mutex_t mutex;
  warpsync_rwlock_t rwlock;
  warpsync_block_mutex_t block_mutex;
  warpsync_semaphore_t semaphore;
  warpsync_spinlock_t spinlock;
  unsigned int count;
};

constexpr unsigned int BLOCKS = 2, THREADS = 64;

// X(name, statements that add 1 to `c.count` for each thread). F names a lock function, and G is
// the namespace of the guards.
#define WAYS_TO_COUNT(X, F, G)                                                                            \
  X(spinlock, F(spinlock_lock)(&c.spinlock); c.count++; F(spinlock_unlock)(&c.spinlock))                  \
  X(spinlock_try, while (!F(spinlock_try_lock)(&c.spinlock)); c.count++; F(spinlock_unlock)(&c.spinlock)) \
  X(spinlock_guard, G::lock_guard held(c.spinlock); c.count++)                                            \
  X(mutex, F(mutex_lock)(&c.mutex); c.count++; F(mutex_unlock)(&c.mutex))                                 \
  X(mutex_try, while (!F(mutex_try_lock)(&c.mutex)); c.count++; F(mutex_unlock)(&c.mutex))                \
  X(mutex_guard, G::lock_guard held(c.mutex); c.count++)                                                  \
  X(rwlock_guard, G::lock_guard held(c.rwlock); c.count++)                                                \
  X(rwlock_shared, { G::lock_guard held(c.rwlock); c.count++; } G::shared_lock_guard held(c.rwlock))      \
  X(block_mutex_guard, G::lock_guard held(c.block_mutex); if (threadIdx.x == 0) c.count += THREADS)       \
  X(semaphore, if (blockIdx.x + threadIdx.x != 0) F(semaphore_acquire)(&c.semaphore); c.count++;          \
    F(semaphore_release)(&c.semaphore, 1))

#define INLINED_FUNCTION(name) warpsync::inlined::name
#define LINKED_FUNCTION(name) warpsync_##name

// `Wait::wait` waits, and gives what `Wait::answer(rank)` does. It gets the address of a 0.
#define KERNEL(name, ...)                                                                 \
  template <class Wait>                                                                   \
  __global__ void name(Counter *counter, unsigned int *results) {                         \
    Counter &c = *counter;                                                                \
    { __VA_ARGS__; }                                                                      \
    results[blockIdx.x * THREADS + threadIdx.x] = Wait::wait(results + BLOCKS * THREADS); \
  }
#define INLINED_KERNEL(name, ...) KERNEL(inlined_##name, __VA_ARGS__)
#define LINKED_KERNEL(name, ...) KERNEL(linked_##name, __VA_ARGS__)

WAYS_TO_COUNT(INLINED_KERNEL, INLINED_FUNCTION, warpsync::inlined)
#ifdef LINKED
WAYS_TO_COUNT(LINKED_KERNEL, LINKED_FUNCTION, warpsync)
#endif

template <class Wait>
bool is_right(const char *name, void (*kernel)(Counter *, unsigned int *)) {
  struct Memory {
    Counter counter;
    unsigned int results[BLOCKS * THREADS + 1];
  } *on_device, found;
  // If the GPU hangs, this is the last line.
  printf("%s, then %s: ", name, Wait::name);
  fflush(stdout);
  CHECK(cudaMalloc(&on_device, sizeof found));
  CHECK(cudaMemset(on_device, 0, sizeof found));
  kernel<<<BLOCKS, THREADS>>>(&on_device->counter, on_device->results);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(&found, on_device, sizeof found, cudaMemcpyDeviceToHost));
  CHECK(cudaFree(on_device));

  bool right = found.counter.count == BLOCKS * THREADS;
  for (unsigned int at = 0; at < BLOCKS * THREADS; at++) right &= found.results[at] == Wait::answer(at % THREADS);
  puts(right ? "right" : "WRONG");
  return right;
}

#define RUN_INLINED(name, ...) right &= is_right<Wait>("inlined " #name, inlined_##name<Wait>);
#define RUN_LINKED(name, ...) right &= is_right<Wait>("linked " #name, linked_##name<Wait>);

template <class Wait>
bool all_are_right() {
  bool right = true;
  WAYS_TO_COUNT(RUN_INLINED, INLINED_FUNCTION, warpsync::inlined)
#ifdef LINKED
  WAYS_TO_COUNT(RUN_LINKED, LINKED_FUNCTION, warpsync)
#endif
  return right;
}

// In lock_then_shuffle.cu.
bool shuffles_are_right();

#endif
