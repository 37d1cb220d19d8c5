//! The words behind a [`GlobalQueue`], as its owner on the host writes and reads them.

extern crate std;

use core::mem::offset_of;
use std::vec::Vec;

use super::GlobalQueue;
use super::ring::{Ends, Slot, between};
use crate::Plain;
use crate::scope::Device;

/// The words up to the end of this many slots.
pub const fn words<T: Plain>(slots: usize) -> usize {
    let [first, size] = GlobalQueue::<T>::LAYOUT;
    slots.saturating_mul(size).saturating_add(first)
}

/// The first words of a new queue that holds `items`. The rest are zero.
pub fn holding<T: Plain>(items: &[T]) -> Vec<u64> {
    let mut image = std::vec![0; words::<T>(items.len())];
    image[0] = 2 * items.len() as u64;
    for (index, item) in items.iter().enumerate() {
        let slot = &mut image[words::<T>(index)..];
        // Full, on the first lap.
        slot[0] = 1;
        let place = &mut bytemuck::cast_slice_mut(slot)[offset_of!(Slot<T>, item)..];
        place[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(item));
    }
    image
}

/// The items in a queue of this capacity that no kernel is using, from the front.
pub fn items<T: Plain>(image: &[u64], capacity: usize) -> Vec<T> {
    let [pushes, pops] = [0, offset_of!(Ends<Device>, pops)].map(|offset| image[offset / 8] as u32);
    let item = |index: usize| {
        let slot = &image[words::<T>((pops as usize / 2 + index) % capacity)..];
        let place = &bytemuck::cast_slice(slot)[offset_of!(Slot<T>, item)..];
        bytemuck::pod_read_unaligned(&place[..size_of::<T>()])
    };
    (0..between(pops, pushes).min(capacity)).map(item).collect()
}
