// CUB's side of the collective benchmarks. Each kernel mirrors one in ../kernels/src/collectives.rs.
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include <string_view>

namespace {

constexpr int THREADS = 256, KEYS = 4;

template <class Collective>
__device__ void repeat(unsigned* data, unsigned rounds, Collective collective) {
  unsigned* own = data + blockIdx.x * THREADS + threadIdx.x;
  unsigned value = *own;
  for (unsigned round = 0; round < rounds; ++round) value = value * 5 + (collective(value) ^ 1);
  *own = value;
}

__global__ __launch_bounds__(THREADS) void warp_reduce(unsigned* data, unsigned rounds) {
  using Reduce = cub::WarpReduce<unsigned>;
  __shared__ Reduce::TempStorage scratch[THREADS / 32];
  repeat(data, rounds, [&](unsigned value) {
    unsigned sum = Reduce(scratch[threadIdx.x / 32]).Sum(value);
    return threadIdx.x % 32 == 0 ? sum : 0;
  });
}

__global__ __launch_bounds__(THREADS) void warp_scan(unsigned* data, unsigned rounds) {
  using Scan = cub::WarpScan<unsigned>;
  __shared__ Scan::TempStorage scratch[THREADS / 32];
  repeat(data, rounds, [&](unsigned value) {
    Scan(scratch[threadIdx.x / 32]).InclusiveSum(value, value);
    return value;
  });
}

// In the block kernels, the barrier after the call is the one that CUB asks for before its scratch
// is used again. warpsync's collectives include it.
template <cub::BlockReduceAlgorithm ALGORITHM>
__global__ __launch_bounds__(THREADS) void block_reduce(unsigned* data, unsigned rounds) {
  using Reduce = cub::BlockReduce<unsigned, THREADS, ALGORITHM>;
  __shared__ typename Reduce::TempStorage scratch;
  repeat(data, rounds, [&](unsigned value) {
    unsigned sum = Reduce(scratch).Sum(value);
    __syncthreads();
    return threadIdx.x == 0 ? sum : 0;
  });
}

template <cub::BlockScanAlgorithm ALGORITHM>
__global__ __launch_bounds__(THREADS) void block_scan(unsigned* data, unsigned rounds) {
  using Scan = cub::BlockScan<unsigned, THREADS, ALGORITHM>;
  __shared__ typename Scan::TempStorage scratch;
  repeat(data, rounds, [&](unsigned value) {
    Scan(scratch).ExclusiveSum(value, value);
    __syncthreads();
    return value;
  });
}

template <int BITS, bool MEMOIZE>
using RadixSort = cub::BlockRadixSort<unsigned, THREADS, KEYS, cub::NullType, BITS, MEMOIZE>;
using MergeSort = cub::BlockMergeSort<unsigned, THREADS, KEYS>;

template <class Sort>
__global__ __launch_bounds__(THREADS) void block_sort(unsigned* data, unsigned rounds) {
  __shared__ typename Sort::TempStorage scratch;
  unsigned* own = data + (blockIdx.x * THREADS + threadIdx.x) * KEYS;
  unsigned keys[KEYS];
  for (int item = 0; item < KEYS; ++item) keys[item] = own[item];
  for (unsigned round = 0; round < rounds; ++round) {
    if constexpr (std::is_same_v<Sort, MergeSort>) {
      Sort(scratch).Sort(keys, cuda::std::less<unsigned>());
    } else {
      Sort(scratch).Sort(keys);
    }
    __syncthreads();
    for (int item = 0; item < KEYS; ++item) keys[item] = (keys[item] + threadIdx.x * KEYS + item) * 2654435761u;
  }
  for (int item = 0; item < KEYS; ++item) own[item] = keys[item];
}

struct Variant {
  std::string_view workload;
  void (*kernel)(unsigned*, unsigned);
};

const Variant VARIANTS[] = {
    {"warp-reduce", warp_reduce},
    {"warp-scan", warp_scan},
    {"block-reduce", block_reduce<cub::BLOCK_REDUCE_WARP_REDUCTIONS>},
    {"block-reduce", block_reduce<cub::BLOCK_REDUCE_RAKING>},
    {"block-reduce", block_reduce<cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>},
    {"block-scan", block_scan<cub::BLOCK_SCAN_WARP_SCANS>},
    {"block-scan", block_scan<cub::BLOCK_SCAN_RAKING>},
    {"block-scan", block_scan<cub::BLOCK_SCAN_RAKING_MEMOIZE>},
    {"block-sort", block_sort<RadixSort<4, true>>},
    {"block-sort", block_sort<RadixSort<4, false>>},
    {"block-sort", block_sort<RadixSort<5, true>>},
    {"block-sort", block_sort<RadixSort<6, true>>},
    {"block-sort", block_sort<MergeSort>},
};

}  // namespace

// Launches the workload's variant number `index`, or returns -1 if it has fewer.
extern "C" int cub_in_kernel(const char* workload, size_t workload_len, unsigned index, unsigned* data,
                             unsigned rounds, unsigned blocks, cudaStream_t stream) {
  for (const Variant& variant : VARIANTS) {
    if (variant.workload == std::string_view(workload, workload_len) && index-- == 0) {
      if (blocks > 0) variant.kernel<<<blocks, THREADS, 0, stream>>>(data, rounds);
      return cudaGetLastError();
    }
  }
  return -1;
}

// The device-wide calls get scratch that was allocated beforehand, and their fastest offset type.
extern "C" int cub_reduce(void* scratch, size_t bytes, const unsigned* input, unsigned* sum, int len,
                          cudaStream_t stream) {
  return cub::DeviceReduce::Sum(scratch, bytes, input, sum, len, stream);
}

extern "C" int cub_scan(void* scratch, size_t bytes, const unsigned* input, unsigned* output, int len,
                        cudaStream_t stream) {
  return cub::DeviceScan::ExclusiveSum(scratch, bytes, input, output, len, stream);
}

extern "C" int cub_select(void* scratch, size_t bytes, const unsigned* input, const unsigned char* flags,
                          unsigned* output, unsigned long long* count, int len, cudaStream_t stream) {
  return cub::DeviceSelect::Flagged(scratch, bytes, input, flags, output, count, len, stream);
}

extern "C" int cuda_copy(const unsigned* input, unsigned* output, int len, cudaStream_t stream) {
  return cudaMemcpyAsync(output, input, len * sizeof(unsigned), cudaMemcpyDeviceToDevice, stream);
}
