// CUB's reductions of segments and by key. They get scratch that was allocated beforehand.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

struct alignas(16) Stats {
  unsigned count, sum, least, greatest;
};

struct Pool {
  __device__ Stats operator()(Stats a, Stats b) const {
    return {a.count + b.count, a.sum + b.sum, min(a.least, b.least), max(a.greatest, b.greatest)};
  }
};

extern "C" int cub_segmented(void* scratch, size_t bytes, const unsigned* input, const int* offsets, unsigned* sums,
                             int segments, cudaStream_t stream) {
  return cub::DeviceSegmentedReduce::Sum(scratch, bytes, input, sums, segments, offsets, offsets + 1, stream);
}

#define BY_KEY(name, Value, op)                                                                                    \
  extern "C" int name(void* scratch, size_t bytes, const unsigned* keys, const Value* values, unsigned* unique,    \
                      Value* totals, unsigned* count, int len, cudaStream_t stream) {                              \
    return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys, unique, values, totals, count, op, len, stream);   \
  }

BY_KEY(cub_by_key_u32, unsigned, cuda::std::plus<>())
BY_KEY(cub_by_key_stats, Stats, Pool())
