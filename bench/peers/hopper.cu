// The CUDA C++ side of clusters, bulk copies and dependent launches. Each kernel mirrors one in
// ../kernels/src/hopper.rs. Built for an older GPU they are empty, and the benchmark leaves them out.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda_runtime.h>

#include "filter.h"

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace {

template <unsigned Blocks>
__global__ void __launch_bounds__(THREADS) meet_in_cluster(unsigned* count, unsigned rounds) {
#if __CUDA_ARCH__ >= 900
  auto cluster = cooperative_groups::this_cluster();
  for (unsigned round = 0; round < rounds; ++round) {
    if (round % 16 == 0 && cluster.thread_rank() == round / 16 % Blocks * THREADS) ++*count;
    cluster.sync();
  }
#endif
}

// Each block, or else each warp, writes its total to every block. With two sets of slots, a call needs
// one `cluster.sync`.
template <unsigned Blocks, bool ByWarps>
__global__ void __launch_bounds__(THREADS) sum_in_cluster(unsigned* out, unsigned rounds) {
#if __CUDA_ARCH__ >= 900
  constexpr unsigned WARPS = THREADS / 32, SLOTS = ByWarps ? Blocks * WARPS : Blocks;
  __shared__ unsigned of_warps[WARPS], totals[2][SLOTS];
  auto cluster = cooperative_groups::this_cluster();
  unsigned value = cluster.thread_rank(), lane = threadIdx.x % 32;
  cluster.sync();
  for (unsigned round = 0; round < rounds; ++round) {
    unsigned *slots = totals[round % 2], warp = threadIdx.x / 32;
    unsigned of_warp = __reduce_add_sync(~0u, value);
    if (ByWarps) {
      if (lane < Blocks) *cluster.map_shared_rank(slots + cluster.block_rank() * WARPS + warp, lane) = of_warp;
    } else {
      if (lane == 0) of_warps[warp] = of_warp;
      __syncthreads();
      if (warp == 0) {
        unsigned of_block = __reduce_add_sync(~0u, lane < WARPS ? of_warps[lane] : 0);
        if (lane < Blocks) *cluster.map_shared_rank(slots + cluster.block_rank(), lane) = of_block;
      }
    }
    cluster.sync();
    unsigned part = lane < SLOTS ? slots[lane] : 0;
    if (SLOTS > 32) part += slots[lane + 32];
    value = value * 5 + (__reduce_add_sync(~0u, part) ^ 1);
  }
  out[blockIdx.x * THREADS + threadIdx.x] = value;
#endif
}

// With `Two`, each stage has a barrier at which only the loader arrives, and the block syncs to free it.
// Otherwise all threads meet at one barrier.
template <bool Two>
__global__ void __launch_bounds__(THREADS) filter_in_bulk(const unsigned* input, unsigned* out, unsigned tiles) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) unsigned stages[2][TILE];
  __shared__ cuda::barrier<cuda::thread_scope_block> full[2];
  input += size_t{blockIdx.x} * tiles * TILE;
  auto load = [&](unsigned tile) {
    if (threadIdx.x != 0 || tile >= tiles) return;
    auto& barrier = full[Two ? tile % 2 : 0];
    cuda::memcpy_async(stages[tile % 2], input + tile * TILE, cuda::aligned_size_t<16>(4 * TILE), barrier);
    if (Two) (void)barrier.arrive();
  };
  if (threadIdx.x < 2) init(full + threadIdx.x, Two ? 1 : THREADS);
  __syncthreads();
  load(0);
  if (Two) load(1);
  unsigned hash = 0;
  for (unsigned tile = 0; tile < tiles; ++tile) {
    if (Two) full[tile % 2].wait_parity(tile / 2 % 2);
    else full[0].arrive_and_wait(), load(tile + 1);
    hash = filter(hash, threadIdx.x, stages[tile % 2]);
    if (Two) __syncthreads(), load(tile + 2);
  }
  out[blockIdx.x * THREADS + threadIdx.x] = hash;
#endif
}

__global__ void __launch_bounds__(THREADS) link_in_chain(const unsigned* from, unsigned* to) {
#if __CUDA_ARCH__ >= 900
  unsigned rank = blockIdx.x * THREADS + threadIdx.x;
  from += gridDim.x * THREADS - 1 - rank, to += rank;
  // Both addresses are worked out before the wait.
  asm volatile("" : : "l"(from), "l"(to));
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
  *to = *from + 1;
#endif
}

template <class... Parameters, class... Arguments>
int launch(void (*kernel)(Parameters...), cudaLaunchAttribute attribute, unsigned blocks, cudaStream_t stream,
           Arguments... arguments) {
  cudaLaunchConfig_t config{blocks, THREADS, 0, stream, &attribute, 1};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

cudaLaunchAttribute clusters_of(unsigned blocks) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {blocks, 1, 1};
  return attribute;
}

}  // namespace

extern "C" {

int peer_meet_in_cluster(unsigned* count, unsigned rounds, unsigned cluster, cudaStream_t stream) {
  auto kernel = cluster == 2 ? meet_in_cluster<2> : cluster == 4 ? meet_in_cluster<4> : meet_in_cluster<8>;
  return launch(kernel, clusters_of(cluster), cluster, stream, count, rounds);
}

int peer_sum_in_cluster(unsigned form, unsigned* out, unsigned rounds, unsigned cluster, unsigned blocks,
                        cudaStream_t stream) {
  auto by_2 = form ? sum_in_cluster<2, true> : sum_in_cluster<2, false>;
  auto by_8 = form ? sum_in_cluster<8, true> : sum_in_cluster<8, false>;
  return launch(cluster == 2 ? by_2 : by_8, clusters_of(cluster), blocks, stream, out, rounds);
}

int peer_filter_in_bulk(unsigned form, const unsigned* input, unsigned* out, unsigned tiles, unsigned blocks,
                        cudaStream_t stream) {
  (form ? filter_in_bulk<true> : filter_in_bulk<false>)<<<blocks, THREADS, 0, stream>>>(input, out, tiles);
  return cudaGetLastError();
}

int peer_link(const unsigned* from, unsigned* to, unsigned blocks, cudaStream_t stream) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  return launch(link_in_chain, attribute, blocks, stream, from, to);
}
}
