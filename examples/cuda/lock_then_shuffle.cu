// Takes each lock and then shuffles. It is the second file of lock_then_barrier.cu's program.

#include "lock_then_wait.cuh"

struct Shuffle {
  static constexpr const char *name = "__shfl_xor_sync";
  static unsigned int answer(unsigned int rank) { return rank ^ 1; }
  __device__ static unsigned int wait(const unsigned int *) { return __shfl_xor_sync(~0u, threadIdx.x, 1); }
};

bool shuffles_are_right() { return all_are_right<Shuffle>(); }
