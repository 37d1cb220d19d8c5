//! The locks and the semaphore, without guards: C unlocks by hand.

use core::mem::forget;

use super::abi::{device_functions, opaque_types};
use warpsync_kernels::{Group, Mutex, RwLock, Semaphore, SpinLock, block};

/// A [`BlockMutex`](warpsync_kernels::BlockMutex) keeps its ticket in the guard, which C does not have.
#[repr(transparent)]
pub struct BlockLock(Mutex<()>);

opaque_types! {
    /// First come, first served: the lock to reach for first. Followed by a T in a struct, it is
    /// Rust's `Mutex<T>`, so that kernels in both languages can share it.
    warpsync_mutex_t = Mutex<()>;
    /// One word, with back-off and no fairness. It is Rust's `SpinLock`.
    warpsync_spinlock_t = SpinLock;
    /// Many readers or one writer; first come, first served. It starts Rust's `RwLock<T>`.
    warpsync_rwlock_t = RwLock<()>;
    /// A mutex that all threads of a block hold together.
    warpsync_block_mutex_t = BlockLock;
    /// A count of permits, handed out in order. Zeroed, it has none: release some to start with.
    warpsync_semaphore_t = Semaphore;
}

device_functions! {
    suffix = "";

    /// Any threads may contend for a lock. Locking acquires and unlocking releases, at device scope.
    /// The thread that locked must unlock; locking twice deadlocks. The try_ forms never wait, and
    /// return 1 if they took the lock and 0 if not.
    fn mutex_lock(mutex: &Mutex<()>) {
        forget(mutex.lock());
    }
    fn mutex_try_lock(mutex: &Mutex<()>) -> i32 {
        mutex.try_lock().map(forget).is_some().into()
    }
    fn mutex_unlock(mutex: &Mutex<()>) {
        // SAFETY: the caller holds the lock, whose guard was forgotten.
        drop(unsafe { mutex.adopt() });
    }
    fn spinlock_lock(lock: &SpinLock) {
        lock.lock();
    }
    fn spinlock_try_lock(lock: &SpinLock) -> i32 {
        lock.try_lock().into()
    }
    fn spinlock_unlock(lock: &SpinLock) {
        lock.unlock();
    }
    fn rwlock_lock(lock: &RwLock<()>) {
        forget(lock.write());
    }
    fn rwlock_try_lock(lock: &RwLock<()>) -> i32 {
        lock.try_write().map(forget).is_some().into()
    }
    fn rwlock_unlock(lock: &RwLock<()>) {
        // SAFETY: the caller is the writer, and its guard was forgotten.
        unsafe { lock.force_unlock_write() };
    }

    /// The same for readers, who may hold the lock together.
    fn rwlock_lock_shared(lock: &RwLock<()>) {
        forget(lock.read());
    }
    fn rwlock_try_lock_shared(lock: &RwLock<()>) -> i32 {
        lock.try_read().map(forget).is_some().into()
    }
    fn rwlock_unlock_shared(lock: &RwLock<()>) {
        // SAFETY: the caller is a reader, and its guard was forgotten.
        unsafe { lock.force_unlock_read() };
    }

    /// A faster pair for the mutex: given the ticket that locking returned, unlocking reads nothing.
    fn mutex_lock_ticket(mutex: &Mutex<()>) -> u32 {
        mutex.lock_ticket()
    }
    fn mutex_unlock_ticket(mutex: &Mutex<()>, ticket: u32) {
        // SAFETY: the caller holds the lock with this ticket.
        unsafe { mutex.unlock_ticket(ticket) };
    }

    /// Every thread of the block calls these, with the same mutex. Both are block barriers, and the
    /// next block to hold the mutex sees all that this one wrote.
    fn block_mutex_lock(mutex: &BlockLock) {
        if block().rank() == 0 {
            forget(mutex.0.lock());
        }
        block().sync();
    }
    fn block_mutex_unlock(mutex: &BlockLock) {
        block().sync();
        if block().rank() == 0 {
            // SAFETY: this thread took the lock for its block, and forgot the guard.
            drop(unsafe { mutex.0.adopt() });
        }
    }

    /// Any thread may acquire a permit or release some; fewer than 2^31 may be free at once.
    /// Waiting for a permit from a block that has not started can deadlock.
    fn semaphore_acquire(semaphore: &Semaphore) {
        semaphore.acquire();
    }
    fn semaphore_try_acquire(semaphore: &Semaphore) -> i32 {
        semaphore.try_acquire().into()
    }
    fn semaphore_release(semaphore: &Semaphore, permits: u32) {
        semaphore.release(permits);
    }
}
