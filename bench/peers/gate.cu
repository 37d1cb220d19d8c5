// Holds a stream for a moment, so that the work timed next is queued before its start event fires.
#include <cuda_runtime.h>

static __global__ void hold(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {
  }
}

extern "C" int hold_stream(cudaStream_t stream) {
  hold<<<1, 1, 0, stream>>>(200'000);
  return cudaGetLastError();
}
