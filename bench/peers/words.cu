// The table of ../../examples/kernels/src/word_table.rs, line for line, under libcu++'s lock.
#include <cuda/atomic>
#include <cuda/semaphore>
#include <cuda_runtime.h>

namespace {

using Binary = cuda::binary_semaphore<cuda::thread_scope_device>;
using Flag = cuda::atomic_ref<unsigned, cuda::thread_scope_device>;
constexpr unsigned MAX_PROBES = 1024, THREADS = 256;

struct Bucket {
  Binary lock;
  unsigned long long head;
  unsigned first, count;
};
static_assert(sizeof(Bucket) == 24, "the host reads this as a Mutex<Bucket>");

struct Word {
  const unsigned char* bytes;
  unsigned len;

  __device__ bool same_tail(Word other) const {
    if (len != other.len) return false;
    for (unsigned index = 8; index < len; ++index) {
      if (bytes[index] != other.bytes[index]) return false;
    }
    return true;
  }
};

__global__ void init_table(Bucket* table, unsigned buckets) {
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < buckets) new (&table[index].lock) Binary(1);
}

__global__ void count_words(const unsigned char* bytes, const unsigned* starts, unsigned words, Bucket* table,
                            unsigned buckets, unsigned* full) {
  auto get = [=](unsigned number) { return Word{bytes + starts[number], starts[number + 1] - starts[number]}; };
  unsigned number = blockIdx.x * blockDim.x + threadIdx.x;
  if (number >= words) return;
  Word word = get(number);
  unsigned hash = 0x811c9dc5u;
  unsigned long long head = 0;
  for (unsigned index = 0; index < word.len; ++index) {
    hash = (hash ^ word.bytes[index]) * 0x01000193u;
    if (index < 8) head |= (unsigned long long)word.bytes[index] << (8 * index);
  }
  unsigned index = (hash ^ hash >> 15) % buckets;
  for (unsigned probe = 0; probe < min(buckets, MAX_PROBES); ++probe) {
    Bucket& bucket = table[index];
    bucket.lock.acquire();
    unsigned long long their_head = bucket.head;
    unsigned first = bucket.first, count = bucket.count;
    bool counted = count == 0 || (their_head == head && (word.len < 8 || word.same_tail(get(first))));
    if (counted) {
      bucket.head = head;
      bucket.first = count == 0 ? number : min(first, number);
      bucket.count = count + 1;
    }
    bucket.lock.release();
    if (counted || Flag(*full).load(cuda::memory_order_relaxed) != 0) return;
    index = index + 1 == buckets ? 0 : index + 1;
  }
  Flag(*full).store(1, cuda::memory_order_relaxed);
}

}  // namespace

extern "C" {

int peer_init_word_table(void* table, unsigned buckets, cudaStream_t stream) {
  init_table<<<(buckets + THREADS - 1) / THREADS, THREADS, 0, stream>>>(static_cast<Bucket*>(table), buckets);
  return cudaGetLastError();
}

int peer_count_words(const unsigned char* bytes, const unsigned* starts, unsigned words, void* table,
                     unsigned buckets, unsigned* full, cudaStream_t stream) {
  count_words<<<(words + THREADS - 1) / THREADS, THREADS, 0, stream>>>(bytes, starts, words,
                                                                       static_cast<Bucket*>(table), buckets, full);
  return cudaGetLastError();
}
}
