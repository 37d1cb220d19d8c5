// The CUDA C++ side of the split barrier and the pipelines. Each kernel mirrors one in
// ../kernels/src/overlap.rs.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_runtime.h>

#include "filter.h"

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace {

constexpr unsigned LOADERS = 64;

using GridBarrier = cuda::barrier<cuda::thread_scope_device>;
using State = cuda::pipeline_shared_state<cuda::thread_scope_block, 2>;
static_assert(sizeof(GridBarrier) == 8, "the host allocates this size");

struct Work {
  unsigned rounds, straggle, own;
};

__device__ unsigned churn(unsigned value, unsigned times) {
  for (unsigned time = 0; time < times; ++time) {
#pragma unroll
    for (int step = 0; step < 16; ++step) value = (value ^ value >> 15) * 0x2c1b3c6du;
  }
  return value;
}

__global__ void __launch_bounds__(THREADS) exchange(unsigned* out, Work work) {
  __shared__ unsigned slots[2 * THREADS];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  unsigned rank = threadIdx.x, passed = rank, own = ~rank;
  if (rank == 0) init(&barrier, THREADS);
  __syncthreads();
  for (unsigned round = 0; round < work.rounds; ++round) {
    unsigned half = round % 2 * THREADS;
    if (rank / 32 == round % 8) passed = churn(passed, work.straggle);
    slots[half + rank] = passed;
    auto arrival = barrier.arrive();
    own = churn(own, work.own);
    barrier.wait(std::move(arrival));
    passed = slots[half + (rank + 32) % THREADS] + round;
  }
  out[blockIdx.x * THREADS + rank] = passed ^ own;
}

__global__ void init_grid_barrier(GridBarrier* barrier, unsigned count) { init(barrier, count); }

__global__ void __launch_bounds__(THREADS) meet_in_grid(unsigned* count, GridBarrier* barrier, unsigned rounds) {
  for (unsigned round = 0; round < rounds; ++round) {
    barrier->arrive_and_wait();
    if (blockIdx.x * blockDim.x + threadIdx.x == round * 131) ++*count;
  }
}

// One thread's share of a tile, among `Threads`.
template <unsigned Threads, class Pipeline>
__device__ void load(Pipeline& pipeline, unsigned* stage, const unsigned* tile) {
  pipeline.producer_acquire();
#pragma unroll
  for (unsigned first = 0; first < TILE; first += 4 * Threads) {
    unsigned at = first + 4 * threadIdx.x;
    cuda::memcpy_async(stage + at, tile + at, cuda::aligned_size_t<16>(16), pipeline);
  }
  pipeline.producer_commit();
}

// With `Shared`, the pipeline has barriers of its own. Otherwise it is each thread's, and the block syncs.
template <bool Shared>
__global__ void __launch_bounds__(THREADS) filter_pipelined(const unsigned* input, unsigned* out, unsigned tiles) {
  __shared__ alignas(16) unsigned stages[2][TILE];
  auto pipeline = [] {
    if constexpr (Shared) {
      __shared__ State state;
      return cuda::make_pipeline(cooperative_groups::this_thread_block(), &state);
    } else {
      return cuda::make_pipeline();
    }
  }();
  input += size_t{blockIdx.x} * tiles * TILE;
  unsigned hash = 0;
  for (unsigned tile = 0; tile < 2 && tile < tiles; ++tile) load<THREADS>(pipeline, stages[tile], input + tile * TILE);
  for (unsigned tile = 0; tile < tiles; ++tile) {
    if constexpr (Shared) {
      pipeline.consumer_wait();
    } else {
      if (tile + 1 < tiles) cuda::pipeline_consumer_wait_prior<1>(pipeline);
      else cuda::pipeline_consumer_wait_prior<0>(pipeline);
      __syncthreads();
    }
    hash = filter(hash, threadIdx.x, stages[tile % 2]);
    if constexpr (Shared) pipeline.consumer_release();
    else __syncthreads();
    if (tile + 2 < tiles) load<THREADS>(pipeline, stages[tile % 2], input + (tile + 2) * TILE);
  }
  out[blockIdx.x * THREADS + threadIdx.x] = hash;
}

// The same with one barrier for each tile, after which the other stage is free.
__global__ void __launch_bounds__(THREADS) filter_with_one_barrier(const unsigned* input, unsigned* out, unsigned tiles) {
  __shared__ alignas(16) unsigned stages[2][TILE];
  auto pipeline = cuda::make_pipeline();
  input += size_t{blockIdx.x} * tiles * TILE;
  unsigned hash = 0;
  if (tiles > 0) load<THREADS>(pipeline, stages[0], input);
  for (unsigned tile = 0; tile < tiles; ++tile) {
    cuda::pipeline_consumer_wait_prior<0>(pipeline);
    __syncthreads();
    if (tile + 1 < tiles) load<THREADS>(pipeline, stages[(tile + 1) % 2], input + (tile + 1) * TILE);
    hash = filter(hash, threadIdx.x, stages[tile % 2]);
  }
  out[blockIdx.x * THREADS + threadIdx.x] = hash;
}

__global__ void __launch_bounds__(THREADS + LOADERS) filter_by_roles(const unsigned* input, unsigned* out, unsigned tiles) {
  __shared__ alignas(16) unsigned stages[2][TILE];
  __shared__ State state;
  auto pipeline = cuda::make_pipeline(cooperative_groups::this_thread_block(), &state, size_t{LOADERS});
  input += size_t{blockIdx.x} * tiles * TILE;
  if (threadIdx.x < LOADERS) {
    for (unsigned tile = 0; tile < tiles; ++tile) load<LOADERS>(pipeline, stages[tile % 2], input + tile * TILE);
    return;
  }
  unsigned rank = threadIdx.x - LOADERS, hash = 0;
  for (unsigned tile = 0; tile < tiles; ++tile) {
    pipeline.consumer_wait();
    hash = filter(hash, rank, stages[tile % 2]);
    pipeline.consumer_release();
  }
  out[blockIdx.x * THREADS + rank] = hash;
}

}  // namespace

extern "C" {

int peer_exchange(unsigned* out, Work work, unsigned blocks, cudaStream_t stream) {
  exchange<<<blocks, THREADS, 0, stream>>>(out, work);
  return cudaGetLastError();
}

int peer_init_grid_barrier(void* barrier, unsigned count, cudaStream_t stream) {
  init_grid_barrier<<<1, 1, 0, stream>>>(static_cast<GridBarrier*>(barrier), count);
  return cudaGetLastError();
}

int peer_meet_in_grid(unsigned* count, void* barrier, unsigned rounds, unsigned blocks, cudaStream_t stream) {
  void* arguments[] = {&count, &barrier, &rounds};
  return cudaLaunchCooperativeKernel(reinterpret_cast<void*>(meet_in_grid), blocks, THREADS, arguments, 0, stream);
}

// `form` is an index into `kernels`.
int peer_filter(unsigned form, const unsigned* input, unsigned* out, unsigned tiles, unsigned blocks,
                cudaStream_t stream) {
  constexpr decltype(&filter_by_roles) kernels[] = {filter_pipelined<false>, filter_pipelined<true>,
                                                    filter_with_one_barrier, filter_by_roles};
  kernels[form]<<<blocks, form == 3 ? THREADS + LOADERS : THREADS, 0, stream>>>(input, out, tiles);
  return cudaGetLastError();
}
}
