//! A queue in a device's memory, sized at run time.

use std::fmt;
use std::marker::PhantomData;

use warpsync_kernels::__private::{Lend, Span, WordOf, queue_image};
use warpsync_kernels::{GlobalQueue, Plain};

use crate::{Buffer, Device, Error, Result};

const MOST_CAPACITY: usize = 1 << 30;

/// A bounded queue in a device's memory. Pass `&queue` for a [`GlobalQueue<T>`] parameter, whose
/// reference has an example.
pub struct Queue<T> {
    words: Buffer<u64>,
    capacity: usize,
    item: PhantomData<T>,
}

impl Device {
    /// A queue that starts with these `items`. Its `capacity` is rounded up to a power of two, and is
    /// at most 2^30.
    #[track_caller]
    pub fn queue<T: Plain>(&self, capacity: usize, items: &[T]) -> Result<Queue<T>> {
        if capacity > MOST_CAPACITY {
            return Err(Error::CapacityTooLarge { requested: capacity, limit: MOST_CAPACITY });
        }
        let capacity = capacity.next_power_of_two();
        let words = self.unwritten(queue_image::words::<T>(capacity))?;
        let queue = Queue { words, capacity, item: PhantomData };
        queue.reset(items).map(|()| queue)
    }
}

impl<T: Plain> Queue<T> {
    /// How many items it can hold.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Replaces its items by these, and opens it if it was closed. With no items, it does not wait.
    #[track_caller]
    pub fn reset(&self, items: &[T]) -> Result<()> {
        if items.len() > self.capacity {
            return Err(Error::TooLong { len: items.len(), limit: self.capacity });
        }
        if items.is_empty() {
            return self.words.clear();
        }
        let image = queue_image::holding(items);
        self.words.slice(image.len()..)?.clear()?;
        self.words.slice(..image.len())?.copy_from(&image)
    }

    /// Waits for earlier launches, and copies the items to the host, from the front.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        Ok(queue_image::items(&self.words.to_vec()?, self.capacity))
    }
}

// SAFETY: the words are a queue of `T`, aligned as all buffers are, and only its views change them.
unsafe impl<T: Plain> Lend<WordOf<GlobalQueue<'static, T>>> for Queue<T> {
    fn lend(&self) -> Span<'_> {
        self.words.lend()
    }
}

impl<T> fmt::Debug for Queue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {} items", std::any::type_name::<Self>(), self.capacity)
    }
}
