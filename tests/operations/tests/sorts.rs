//! Sorts of each type of key, with values of several sizes.

use std::cmp::Ordering;

use fastrand::Rng;
use warpsync::{Order, Result};
use warpsync_kernels::Plain;
use warpsync_kernels::collective::RadixKey;
use warpsync_kernels::maths::{bf16, f16};

use crate::{Padded, devices, random};

/// `B` has the bits of a `K`, so that NaNs can be compared.
fn check<K: RadixKey, B: Plain + PartialEq, V: Plain + PartialEq>(
    compare: fn(&K, &K) -> Ordering,
) -> Result<()> {
    for device in devices() {
        let lens: &[usize] = if device.is_simulator() {
            &[0, 1, 2100]
        } else {
            &[0, 1, 2048, 70_001, 500_000, 2_000_003]
        };
        for (seed, &len) in lens.iter().enumerate() {
            let (rng, is_down) = (
                &mut Rng::with_seed((len + size_of::<V>()) as u64),
                (seed + size_of::<V>()).is_multiple_of(2),
            );
            // Many keys repeat, so an unstable sort would show.
            let pool = random::<K>(rng, len + 1);
            let keys = Vec::from_iter((0..len).map(|_| pool[rng.usize(..len) >> rng.u32(..8)]));
            let values = random::<V>(rng, len);
            let mut places = Vec::from_iter(0..len);
            places.sort_by(|&a, &b| {
                if is_down { compare(&keys[b], &keys[a]) } else { compare(&keys[a], &keys[b]) }
            });

            let (there, moved) = (device.upload(&keys)?, Padded::new(&device, rng, &values)?);
            let (input, sorted) = (Padded::new(&device, rng, &values)?, device.unwritten(len + 1)?);
            let (sorted, order) = (
                sorted.slice(1..)?,
                if is_down { Order::descending() } else { Order::ascending() },
            );
            let (what, expected) =
                (format!("{len} on {device}"), Vec::from_iter(places.iter().map(|&at| keys[at])));
            let bits = bytemuck::cast_slice::<K, B>;
            device.sort_pairs(&there, input.slice(), sorted, moved.slice(), order)?;
            assert!(bits(&sorted.to_vec()?) == bits(&expected), "the keys of {what}");
            moved.assert_front(&Vec::from_iter(places.iter().map(|&at| values[at])), &what)?;
            input.assert_front(&[], &what)?;
            device.sort(&there, &there, order)?;
            assert!(bits(&there.to_vec()?) == bits(&expected), "{what} in place");
        }
    }
    Ok(())
}

macro_rules! tests {
    ($($test:ident: $key:ty, $bits:ty, $value:ty, $compare:ident;)*) => {$(
        #[test]
        fn $test() -> Result<()> {
            check::<$key, $bits, $value>(<$key>::$compare)
        }
    )*};
}

tests! {
    of_u8: u8, u8, u64, cmp;
    of_i16: i16, u16, [u8; 3], cmp;
    of_f16: f16, u16, u32, total_cmp;
    of_bf16: bf16, u16, u8, total_cmp;
    of_u32: u32, u32, u32, cmp;
    of_i32: i32, u32, [u32; 2], cmp;
    of_f32: f32, u32, [u64; 25], total_cmp;
    of_u64: u64, u64, u64, cmp;
    of_f64: f64, u64, [u8; 5], total_cmp;
}

#[test]
fn a_range_of_bits_decides_alone() -> Result<()> {
    for device in devices() {
        let keys = random::<u32>(&mut Rng::with_seed(1), 300);
        let (input, output) = (device.upload(&keys)?, device.unwritten(300)?);
        for (start, end) in [(0, 0), (32, 32), (31, 32), (3, 12), (7, 31)] {
            let mut expected = keys.clone();
            expected.sort_by_key(|&key| (u64::from(key) % (1 << end)) >> start);
            device.sort(&input, &output, Order::ascending().bits(start..end))?;
            assert_eq!(output.to_vec()?, expected, "{start}..{end} on {device}");
        }
    }
    Ok(())
}
