// Adding 1 under each lock. It mirrors ../../kernels/src/locks.rs.
#include "locks.cuh"

struct Load {
  u32 takers, rounds, lock_mask;
};

// Lock i is at words[i * stride], and the integer that it guards `gap` words later.
struct Layout {
  u32 stride, gap;
};

DEVICE u32 mix(u32 bits) { return (bits ^ bits >> 16) * 2654435761u; }

template <class Lock>
DEVICE void count(u32* words, Layout layout, Load load) {
  if (threadIdx.x >= load.takers) return;
  for (u32 round = 0; round < load.rounds; ++round) {
    u32* word = words + (mix(mix(mix(grid_rank() * load.rounds + round + 1))) >> 12 & load.lock_mask) * layout.stride;
    Lock::with(word, word + layout.gap, [](u32& count) { count += 1; });
  }
}

// No lock: one lane adds for those that want the same integer.
struct WarpAdd {
  template <class F>
  DEVICE static void with(u32*, u32* count, F) {
    u32 peers = __match_any_sync(__activemask(), u32((u64)count));
    if (!(peers & lanes_below())) atomicAdd(count, __popc(peers));
  }
};

#define COUNT(name, Lock) \
  KERNEL name(u32* words, Layout layout, Load load) { count<Lock>(words, layout, load); }
COUNT(count_libcu, Libcu)
COUNT(count_cas_spin, CasSpin)
COUNT(count_ticket_lock, TicketLock)
COUNT(count_one_word_ticket, OneWordTicket)
COUNT(count_warp_ticket, WarpTicket)
COUNT(count_warp_add, WarpAdd)

// Counts the integers that are not as expected, which is far quicker than downloading 2^20 locks.
KERNEL count_wrong(const u32* words, Layout layout, const u32* expected, u32* wrong) {
  if (words[grid_rank() * layout.stride + layout.gap] != expected[grid_rank()]) atomicAdd(wrong, 1);
}
