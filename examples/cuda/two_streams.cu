// A C++ kernel and a Rust kernel contend for one mutex, on two streams: two_streams warpsync.ptx
//
// The Rust kernel counts in the low half of one value, and the C++ kernel in the high half.

#include <cuda.h>

#include <vector>

#include "check.h"
#include "warpsync.hpp"

const unsigned int CPP_BLOCKS = 32, CPP_ROUNDS = 2000, RUST_LAUNCHES = 16, RUST_THREADS = 8192;

// How often the C++ kernel found that the Rust kernel had held the lock since it last did.
__device__ unsigned int interleavings, last_rust_count;

__global__ void add_from_cpp(warpsync_locked_u64_t *cell) {
  for (unsigned int round = 0; round < CPP_ROUNDS; round++) {
    warpsync::lock_guard guard(cell->mutex);
    cell->value += 1ull << 32;
    interleavings += last_rust_count != (unsigned int)cell->value;
    last_rust_count = (unsigned int)cell->value;
  }
}

template <class T>
T *upload(const std::vector<T> &values) {
  T *memory;
  CHECK(cudaMalloc(&memory, values.size() * sizeof(T)));
  CHECK(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: two_streams warpsync.ptx\n");
    return EXIT_FAILURE;
  }
  auto *cell = upload(std::vector<warpsync_locked_u64_t>(1));
  auto *keys = upload(std::vector<unsigned int>(RUST_THREADS, 0));
  auto *amounts = upload(std::vector<unsigned long long>(RUST_THREADS, 1));

  CUmodule module;
  CUfunction add_from_rust;
  CHECK(cuModuleLoad(&module, argv[1]));
  CHECK(cuModuleGetFunction(&add_from_rust, module, WARPSYNC_LOCKED_ADD_U64));
  cudaStream_t cpp_stream, rust_stream;
  CHECK(cudaStreamCreate(&cpp_stream));
  CHECK(cudaStreamCreate(&rust_stream));

  add_from_cpp<<<CPP_BLOCKS, 1, 0, cpp_stream>>>(cell);
  CHECK(cudaGetLastError());
  unsigned long long one = 1, count = RUST_THREADS;
  void *arguments[] = {&cell, &one, &keys, &count, &amounts, &count};
  for (unsigned int launch = 0; launch < RUST_LAUNCHES; launch++) {
    CHECK(cuLaunchKernel(add_from_rust, RUST_THREADS / 256, 1, 1, 256, 1, 1, 0, rust_stream,
                         arguments, nullptr));
  }
  CHECK(cudaDeviceSynchronize());

  warpsync_locked_u64_t result;
  unsigned int seen;
  CHECK(cudaMemcpy(&result, cell, sizeof result, cudaMemcpyDeviceToHost));
  CHECK(cudaMemcpyFromSymbol(&seen, interleavings, sizeof seen));
  unsigned int from_cpp = result.value >> 32, from_rust = (unsigned int)result.value;
  printf("%u additions from C++ and %u from Rust, interleaved %u times\n", from_cpp, from_rust, seen);
  if (seen < 2) {
    fprintf(stderr, "the kernels did not overlap, so this run shows nothing\n");
    return EXIT_FAILURE;
  }
  bool right = from_cpp == CPP_BLOCKS * CPP_ROUNDS && from_rust == RUST_LAUNCHES * RUST_THREADS;
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
