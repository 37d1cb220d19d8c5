//! Threads that insert, change, find and erase the same few keys at once.

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::{Global, GlobalMap, Plain, grid, kernel};

/// In a step: what to do. The rest of it is a key's number.
pub const KINDS: u32 = 4;
/// Each word of a value has a count, above the number of its key.
pub const ONE: u32 = 1 << 8;

/// Each thread takes its steps, and keeps `balances` at what each key's count should be.
#[kernel(instances(<u32, 1>, <u64, 3>))]
pub fn churn<K: Plain, const N: usize>(
    map: GlobalMap<K, [u32; N]>,
    keys: Global<K>,
    steps: Global<u32>,
    balances: Global<u32>,
) {
    for index in (grid().rank()..steps.len()).step_by(grid().size()) {
        let (number, kind) = (steps.read(index) / KINDS, steps.read(index) % KINDS);
        let (key, one) = (keys.read(number as usize), [ONE | number; N]);
        let count_of = |value: [u32; N]| {
            let is_whole = value.iter().all(|&word| word == value[0]) && value[0] % ONE == number;
            assert!(is_whole, "a value is torn, or is another key's");
            value[0] / ONE
        };
        let change = match kind {
            0 => u32::from(
                map.upsert(key, one, |old, _| [(count_of(old) + 1) * ONE + number; N]).is_ok(),
            ),
            1 => u32::from(map.insert(key, one).is_ok_and(|old| old.map(count_of).is_none())),
            2 => map.erase(key).map_or(0, count_of).wrapping_neg(),
            _ => map.find(key).map(count_of).map_or(0, |_| 0),
        };
        balances.atomic(number as usize).fetch_add(change, Relaxed);
    }
}
