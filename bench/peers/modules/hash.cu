// The limits of a hash map, and a lock-free table that can only add. Keys and values stream past the caches.
#include "locks.cuh"

// One load from a random slot for each key. The keys are as good as random.
KERNEL load_one(const u64* slots, u32 len, const u32* keys, u32* out) {
  u32 key = __ldcs(keys + grid_rank());
  __stcs(out + grid_rank(), u32(load_relaxed(slots + __umulhi(key, len))) + key);
}

// One atomic on a random slot for each pair.
KERNEL add_to_one(u64* slots, u32 len, const u32* keys, const u32* values) {
  atomicAdd(slots + __umulhi(__ldcs(keys + grid_rank()), len), u64(__ldcs(values + grid_rank())) << 32 | 1);
}

// A slot has its key's complement below its sum, so no key may be all ones. The table has room.
KERNEL add_to_table(u64* slots, u32 len, const u32* keys, const u32* values) {
  u32 key = __ldcs(keys + grid_rank());
  u64 value = u64(__ldcs(values + grid_rank())) << 32;
  for (u32 index = __umulhi(key * 0x9e3779b9, len);; index = index + 1 == len ? 0 : index + 1) {
    u64 seen = load_relaxed(slots + index);
    if (seen == 0 && (seen = atomicCAS(slots + index, 0, value | ~key)) == 0) return;
    if (u32(seen) == ~key) return void(atomicAdd(slots + index, value));
  }
}
