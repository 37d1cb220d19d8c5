// A CUDA C++ kernel that reduces in each block, and merges the blocks' results under our mutex.

#include "check.h"
#include "warpsync.hpp"

struct Summary {
  warpsync_mutex_t mutex;  // All-zero bytes are an unlocked lock.
  unsigned long long sum;
  unsigned int largest;
};

__global__ void summarize(Summary *summary) {
  __shared__ warpsync_scratch_t scratch;
  unsigned int value = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long sum = warpsync_block_reduce_sum_u64(value, &scratch);
  unsigned int largest = warpsync_block_reduce_max_u32(value, &scratch);
  if (threadIdx.x == 0) {
    warpsync::lock_guard guard(summary->mutex);
    summary->sum += sum;
    summary->largest = max(summary->largest, largest);
  }
}

int main() {
  const unsigned long long blocks = 4096, threads = 200, count = blocks * threads;
  Summary *on_device, result;
  CHECK(cudaMalloc(&on_device, sizeof result));
  CHECK(cudaMemset(on_device, 0, sizeof result));
  summarize<<<blocks, threads>>>(on_device);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(&result, on_device, sizeof result, cudaMemcpyDeviceToHost));

  printf("sum %llu, largest %u\n", result.sum, result.largest);
  bool right = result.sum == count * (count - 1) / 2 && result.largest == count - 1;
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
