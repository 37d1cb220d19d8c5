// CUB's warp and block reductions and scans. Each kernel mirrors one in ../../matrix/src/reduce_scan.rs.
#include <cuda_fp16.h>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include <map>
#include <string>
#include <vector>

namespace {

struct alignas(8) Affine {
  unsigned times, plus;
};

struct alignas(8) Best {
  float value;
  unsigned index;
};

struct Moments {
  float count, mean, squares;
};

template <class T, int N>
struct Items {
  T at[N];
};

using Sum = cuda::std::plus<>;

struct Max {
  __device__ float operator()(float left, float right) const { return fmaxf(left, right); }
};

struct Compose {
  __device__ Affine operator()(Affine left, Affine right) const {
    return {left.times * right.times, left.plus * right.times + right.plus};
  }
};

struct Better {
  __device__ Best operator()(Best left, Best right) const { return right.value > left.value ? right : left; }
};

struct Welford {
  __device__ Moments operator()(Moments a, Moments b) const {
    float count = a.count + b.count, gap = b.mean - a.mean, share = b.count / count;
    return {count, a.mean + gap * share, a.squares + b.squares + gap * gap * a.count * share};
  }
};

// A thread's next value. Rust does not fuse these either.
__device__ float next(float first, float, float result) { return __fadd_rn(__fmul_rn(result, 1.f / 16384), first); }
__device__ double next(double first, double, double result) { return __dadd_rn(__dmul_rn(result, 1. / 16384), first); }
__device__ __half next(__half first, __half, __half result) { return __fadd_rn(__fmul_rn(result, 1.f / 2048), first); }
__device__ Affine next(Affine, Affine last, Affine result) { return {(last.times + result.plus) | 1, last.plus + result.times}; }
__device__ Best next(Best first, Best last, Best result) { return {next(first.value, 0, result.value), last.index + result.index}; }

__device__ Moments next(Moments first, Moments, Moments result) {
  return {next(first.count, 0, result.count), next(first.mean, 0, result.mean), next(first.squares, 0, result.squares)};
}

template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
__device__ T next(T, T last, T result) {
  return last * 5 + (result ^ 1);
}

enum Kind { WARP_REDUCE, WARP_SCAN, REDUCE, ALL, SCAN };

template <class Op, class Reduce, class T>
__device__ auto reduce(Reduce&& with, T& value) {
  if constexpr (std::is_same_v<Op, Sum>) {
    return with.Sum(value);
  } else {
    return with.Reduce(value, Op());
  }
}

// CUB asks for a barrier before its scratch is used again, so a kernel that calls it once has none.
template <class T, int N, class Op, Kind KIND, int THREADS, int ALGORITHM, bool AGAIN>
__device__ Items<T, N> collective(Items<T, N> items) {
  T& value = items.at[0];
  if constexpr (KIND == WARP_REDUCE) {
    __shared__ typename cub::WarpReduce<T>::TempStorage scratch[THREADS / 32];
    value = reduce<Op>(cub::WarpReduce<T>(scratch[threadIdx.x / 32]), value);
  } else if constexpr (KIND == WARP_SCAN) {
    __shared__ typename cub::WarpScan<T>::TempStorage scratch[THREADS / 32];
    cub::WarpScan<T> scan(scratch[threadIdx.x / 32]);
    if constexpr (std::is_same_v<Op, Sum>) {
      scan.InclusiveSum(value, value);
    } else {
      scan.InclusiveScan(value, value, Op());
    }
  } else if constexpr (KIND == SCAN) {
    using Scan = cub::BlockScan<T, THREADS, cub::BlockScanAlgorithm(ALGORITHM)>;
    __shared__ typename Scan::TempStorage scratch;
    if constexpr (N > 1) {
      Scan(scratch).ExclusiveSum(items.at, items.at);
    } else if constexpr (std::is_same_v<Op, Sum>) {
      Scan(scratch).ExclusiveSum(value, value);
    } else {
      Scan(scratch).ExclusiveScan(value, value, Affine{1, 0}, Op());
    }
    if (AGAIN) __syncthreads();
  } else {
    using Reduce = cub::BlockReduce<T, THREADS, cub::BlockReduceAlgorithm(ALGORITHM)>;
    __shared__ typename Reduce::TempStorage scratch;
    __shared__ T total;
    if constexpr (N > 1) {
      value = reduce<Op>(Reduce(scratch), items.at);
    } else {
      value = reduce<Op>(Reduce(scratch), value);
    }
    if (KIND == ALL && threadIdx.x == 0) total = value;
    if (KIND == ALL || AGAIN) __syncthreads();
    if (KIND == ALL) {
      for (T& item : items.at) item = total;
    }
  }
  return items;
}

template <Kind KIND>
__device__ bool has_result() {
  return KIND == WARP_REDUCE ? threadIdx.x % 32 == 0 : KIND != REDUCE || threadIdx.x == 0;
}

template <class T, int N, class Op, Kind KIND, int THREADS, int ALGORITHM>
__global__ __launch_bounds__(THREADS) void repeated(const Items<T, N>* input, Items<T, N>* output, unsigned rounds) {
  unsigned rank = blockIdx.x * THREADS + threadIdx.x;
  Items<T, N> first = input[rank], value = first;
  for (unsigned round = 0; round < rounds; ++round) {
    auto result = collective<T, N, Op, KIND, THREADS, ALGORITHM, true>(value);
    for (int item = 0; item < N; ++item) {
      value.at[item] = next(first.at[item], value.at[item], has_result<KIND>() ? result.at[item] : T{});
    }
  }
  output[rank] = value;
}

template <class T, int N, class Op, Kind KIND, int THREADS, int ALGORITHM>
__global__ __launch_bounds__(THREADS) void once(const Items<T, N>* input, Items<T, N>* output, unsigned) {
  unsigned rank = blockIdx.x * THREADS + threadIdx.x;
  auto result = collective<T, N, Op, KIND, THREADS, ALGORITHM, false>(input[rank]);
  if (has_result<KIND>()) output[rank] = result;
}

// For each workload, a kernel for each of CUB's algorithms.
using Kernels = std::map<std::string, std::vector<const void*>>;

template <class T, int N, class Op, Kind KIND, int THREADS, int ALGORITHM>
void add_algorithm(Kernels& kernels, const std::string& name) {
  // Among equal values the first is the better, so that operator does not commute.
  if constexpr (!(std::is_same_v<Op, Better> && ALGORITHM == cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY)) {
    std::string shape = name + "-" + std::to_string(THREADS);
    kernels["matrix-" + shape].push_back((const void*)repeated<T, N, Op, KIND, THREADS, ALGORITHM>);
    kernels["once-" + shape].push_back((const void*)once<T, N, Op, KIND, THREADS, ALGORITHM>);
  }
}

template <class T, int N, class Op, Kind KIND, int... THREADS>
void add_sizes(Kernels& kernels, const std::string& name) {
  (add_algorithm<T, N, Op, KIND, THREADS, 0>(kernels, name), ...);
  (add_algorithm<T, N, Op, KIND, THREADS, 1>(kernels, name), ...);
  (add_algorithm<T, N, Op, KIND, THREADS, 2>(kernels, name), ...);
}

template <Kind KIND, class T, class Op = Sum, int N = 1>
void add_block(Kernels& kernels, const std::string& name) {
  add_sizes<T, N, Op, KIND, 64, 96, 192, 256, 384, 768, 1024>(kernels, name);
}

template <class T, class Op = Sum>
void add_warp(Kernels& kernels, const std::string& type) {
  kernels["warp-reduce-" + type + "-256"] = {(const void*)repeated<T, 1, Op, WARP_REDUCE, 256, 0>};
  kernels["warp-scan-" + type + "-256"] = {(const void*)repeated<T, 1, Op, WARP_SCAN, 256, 0>};
}

Kernels all_kernels() {
  Kernels kernels;
  add_warp<unsigned>(kernels, "u32");
  add_warp<float>(kernels, "f32");
  add_warp<unsigned long long>(kernels, "u64");
  add_warp<Affine, Compose>(kernels, "struct");
  add_block<REDUCE, unsigned>(kernels, "reduce-u32");
  add_block<ALL, unsigned>(kernels, "all-u32");
  add_block<SCAN, unsigned>(kernels, "scan-u32");
  add_block<REDUCE, float>(kernels, "reduce-f32");
  add_block<ALL, float>(kernels, "all-f32");
  add_block<SCAN, float>(kernels, "scan-f32");
  add_block<ALL, unsigned long long>(kernels, "all-u64");
  add_block<SCAN, unsigned long long>(kernels, "scan-u64");
  add_block<ALL, double>(kernels, "all-f64");
  add_block<SCAN, double>(kernels, "scan-f64");
  add_block<ALL, __half>(kernels, "all-f16");
  add_block<ALL, float, Max>(kernels, "all-max");
  add_block<REDUCE, Best, Better>(kernels, "reduce-argmax");
  add_block<ALL, Moments, Welford>(kernels, "all-welford");
  add_block<SCAN, Affine, Compose>(kernels, "scan-struct");
  add_block<ALL, float, Sum, 8>(kernels, "all-f32x8");
  add_block<SCAN, unsigned, Sum, 4>(kernels, "scan-u32x4");
  return kernels;
}

}  // namespace

// Launches the workload's algorithm number `index`, or returns -1 if it has fewer.
extern "C" int cub_reduce_scan(const char* workload, unsigned index, void* input, void* output, unsigned rounds,
                               unsigned blocks, unsigned threads, cudaStream_t stream) {
  static Kernels kernels = all_kernels();
  const auto& algorithms = kernels[workload];
  if (index >= algorithms.size()) return -1;
  void* arguments[] = {&input, &output, &rounds};
  return blocks == 0 ? 0 : cudaLaunchKernel(algorithms[index], blocks, threads, arguments, 0, stream);
}
