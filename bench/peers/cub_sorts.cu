// CUB's device-wide radix sorts. They get scratch that was allocated beforehand, and their fastest offset type.
#include <cub/device/device_radix_sort.cuh>

#define KEYS(name, Key)                                                                                      \
  extern "C" int name(void* scratch, size_t bytes, const Key* keys, Key* sorted, const unsigned*, unsigned*, \
                      int len, cudaStream_t stream) {                                                        \
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, len, 0, 8 * sizeof(Key), stream);    \
  }

#define PAIRS(name, Key)                                                                                        \
  extern "C" int name(void* scratch, size_t bytes, const Key* keys, Key* sorted, const unsigned* values,        \
                      unsigned* moved, int len, cudaStream_t stream) {                                          \
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted, values, moved, len, 0, 8 * sizeof(Key), \
                                           stream);                                                             \
  }

KEYS(cub_sort_u32, unsigned)
KEYS(cub_sort_f32, float)
PAIRS(cub_sort_u32_pairs, unsigned)
PAIRS(cub_sort_u64_pairs, unsigned long long)
