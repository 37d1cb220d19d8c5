// Scoped guards for the locks of warpsync.h. Generated from warpsync's source: do not edit.
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef WARPSYNC_HPP
#define WARPSYNC_HPP

#include "warpsync.h"

namespace warpsync {
namespace detail {
// Locking gives a token that unlocking takes. Only the mutex has a use for it.
__device__ inline unsigned int lock(warpsync_mutex_t &it) { return warpsync_mutex_lock_ticket(&it); }
__device__ inline void unlock(warpsync_mutex_t &it, unsigned int token) { warpsync_mutex_unlock_ticket(&it, token); }
__device__ inline unsigned int lock(warpsync_spinlock_t &it) { warpsync_spinlock_lock(&it); return 0; }
__device__ inline void unlock(warpsync_spinlock_t &it, unsigned int) { warpsync_spinlock_unlock(&it); }
__device__ inline unsigned int lock(warpsync_rwlock_t &it) { warpsync_rwlock_lock(&it); return 0; }
__device__ inline void unlock(warpsync_rwlock_t &it, unsigned int) { warpsync_rwlock_unlock(&it); }
__device__ inline unsigned int lock_shared(warpsync_rwlock_t &it) { warpsync_rwlock_lock_shared(&it); return 0; }
__device__ inline void unlock_shared(warpsync_rwlock_t &it, unsigned int) { warpsync_rwlock_unlock_shared(&it); }
__device__ inline unsigned int lock(warpsync_block_mutex_t &it) { warpsync_block_mutex_lock(&it); return 0; }
__device__ inline void unlock(warpsync_block_mutex_t &it, unsigned int) { warpsync_block_mutex_unlock(&it); }
}  // namespace detail

// Holds any lock until the end of the scope.
template <class Lock>
class lock_guard {
 public:
  __device__ explicit lock_guard(Lock &lock) : lock_(lock), token_(detail::lock(lock)) {}
  __device__ ~lock_guard() { detail::unlock(lock_, token_); }
  lock_guard(const lock_guard &) = delete;
  lock_guard &operator=(const lock_guard &) = delete;

 private:
  Lock &lock_;
  unsigned int token_;
};

// Holds a warpsync_rwlock_t as a reader.
template <class Lock>
class shared_lock_guard {
 public:
  __device__ explicit shared_lock_guard(Lock &lock) : lock_(lock), token_(detail::lock_shared(lock)) {}
  __device__ ~shared_lock_guard() { detail::unlock_shared(lock_, token_); }
  shared_lock_guard(const shared_lock_guard &) = delete;
  shared_lock_guard &operator=(const shared_lock_guard &) = delete;

 private:
  Lock &lock_;
  unsigned int token_;
};

}  // namespace warpsync

#endif
