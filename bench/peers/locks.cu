// The CUDA C++ side of the lock benchmarks. Each kernel mirrors one in ../kernels/src/locks.rs.
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/semaphore>
#include <cuda_runtime.h>

namespace {

using Binary = cuda::binary_semaphore<cuda::thread_scope_device>;
using Counting = cuda::counting_semaphore<cuda::thread_scope_device, (1 << 30)>;
static_assert(sizeof(Binary) == 4 && sizeof(Counting) <= 8, "the host allocates these sizes");

struct Load {
  unsigned takers, rounds, lock_mask;
};

// Lock i is at words[i * stride], and the integer that it guards `gap` words later.
struct Layout {
  unsigned stride, gap;
};

__device__ unsigned scramble(unsigned number) { return number * 2654435761u; }

__device__ unsigned grid_rank() { return blockIdx.x * blockDim.x + threadIdx.x; }

struct Libcu {
  __device__ static void init(unsigned* word) { new (word) Binary(1); }
  __device__ static void lock(unsigned* word) { reinterpret_cast<Binary*>(word)->acquire(); }
  __device__ static void unlock(unsigned* word) { reinterpret_cast<Binary*>(word)->release(); }
};

struct CasSpin {
  using Word = cuda::atomic_ref<unsigned, cuda::thread_scope_device>;
  __device__ static void init(unsigned* word) { *word = 0; }
  __device__ static void lock(unsigned* word) {
    for (unsigned free = 0; !Word(*word).compare_exchange_strong(free, 1, cuda::memory_order_acquire);) free = 0;
  }
  __device__ static void unlock(unsigned* word) { Word(*word).store(0, cuda::memory_order_release); }
};

template <class Lock>
__global__ void init_locks(unsigned* words, Layout layout) {
  Lock::init(words + blockIdx.x * layout.stride);
}

template <class Lock>
__global__ void count(unsigned* words, Layout layout, Load load) {
  if (threadIdx.x >= load.takers) return;
  for (unsigned round = 0; round < load.rounds; ++round) {
    unsigned* word = words + (scramble(grid_rank() * load.rounds + round) >> 12 & load.lock_mask) * layout.stride;
    Lock::lock(word);
    word[layout.gap] += 1;
    Lock::unlock(word);
  }
}

constexpr unsigned CAPACITY = 1024;

struct Heap {
  unsigned len, keys[CAPACITY];

  __device__ unsigned push(unsigned key) {
    unsigned at = 0, dropped = 0;
    if (len < CAPACITY) {
      for (at = len++; at > 0 && keys[(at - 1) / 2] > key; at = (at - 1) / 2) keys[at] = keys[(at - 1) / 2];
    } else {
      dropped = keys[0];
      if (key <= dropped) return key;
      for (unsigned child = 1; child < CAPACITY; at = child, child = 2 * at + 1) {
        if (child + 1 < CAPACITY && keys[child + 1] < keys[child]) ++child;
        if (keys[child] >= key) break;
        keys[at] = keys[child];
      }
    }
    keys[at] = key;
    return dropped;
  }
};

__global__ void push_keys(unsigned* lock, Heap* heap, unsigned* keys) {
  unsigned key = keys[grid_rank()];
  Libcu::lock(lock);
  key = heap->push(key);
  Libcu::unlock(lock);
  keys[grid_rank()] = key;
}

__global__ void init_semaphore(Counting* semaphore, unsigned permits) { new (semaphore) Counting(permits); }

__global__ void pass_semaphore(Counting* semaphore, unsigned long long* visits, unsigned permits) {
  if (threadIdx.x != 0) return;
  semaphore->acquire();
  unsigned inside = atomicAdd(visits, 1);
  atomicAdd(visits, inside < permits ? 0xffffffffull : ~0ull);
  semaphore->release();
}

__global__ void sync_grid(unsigned* count, unsigned rounds) {
  cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  for (unsigned round = 0; round < rounds; ++round) {
    if (round % 16 == 0 && threadIdx.x == 0 && blockIdx.x == round / 16) *count += 1;
    grid.sync();
  }
}

}  // namespace

extern "C" {

int peer_init_locks(bool libcu, unsigned* words, Layout layout, unsigned locks, cudaStream_t stream) {
  (libcu ? init_locks<Libcu> : init_locks<CasSpin>)<<<locks, 1, 0, stream>>>(words, layout);
  return cudaGetLastError();
}

int peer_count(bool libcu, unsigned* words, Layout layout, Load load, unsigned blocks, unsigned threads,
               cudaStream_t stream) {
  (libcu ? count<Libcu> : count<CasSpin>)<<<blocks, threads, 0, stream>>>(words, layout, load);
  return cudaGetLastError();
}

int peer_push_keys(unsigned* lock, void* heap, unsigned* keys, unsigned blocks, unsigned threads,
                   cudaStream_t stream) {
  push_keys<<<blocks, threads, 0, stream>>>(lock, static_cast<Heap*>(heap), keys);
  return cudaGetLastError();
}

int peer_init_semaphore(void* semaphore, unsigned permits, cudaStream_t stream) {
  init_semaphore<<<1, 1, 0, stream>>>(static_cast<Counting*>(semaphore), permits);
  return cudaGetLastError();
}

int peer_pass_semaphore(void* semaphore, unsigned long long* visits, unsigned permits, unsigned blocks,
                        cudaStream_t stream) {
  pass_semaphore<<<blocks, 32, 0, stream>>>(static_cast<Counting*>(semaphore), visits, permits);
  return cudaGetLastError();
}

int peer_sync_grid(unsigned* count, unsigned rounds, unsigned blocks, unsigned threads, cudaStream_t stream) {
  void* arguments[] = {&count, &rounds};
  return cudaLaunchCooperativeKernel(reinterpret_cast<void*>(sync_grid), blocks, threads, arguments, 0, stream);
}
}
