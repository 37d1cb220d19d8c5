// Takes each lock and then calls __syncthreads(). With lock_then_shuffle.cu, it is a program of two
// files that both include the headers.

#include "lock_then_wait.cuh"

struct Barrier {
  static constexpr const char *name = "__syncthreads";
  static unsigned int answer(unsigned int rank) { return rank; }
  __device__ static unsigned int wait(const unsigned int *zero) {
    __syncthreads();
    return threadIdx.x + *zero;  // For sm_75, ptxas moves the wait up only if a load follows.
  }
};

int main() {
  bool right = all_are_right<Barrier>();
  return shuffles_are_right() && right ? EXIT_SUCCESS : EXIT_FAILURE;
}
