//! What the sorts, the keyed operations, the map and the queue refuse, and that nothing is lost.

use warpsync::{Device, Op, Order, Result};
use warpsync_operations_kernels::Sample;

use crate::{devices, ready};

#[track_caller]
fn assert_says<T>(result: Result<T>, text: &str) {
    let message = result.err().expect("the call was not refused").to_string();
    assert!(message.contains(text), "{message}");
}

#[test]
fn a_count_past_the_end_is_an_error_of_the_next_wait() -> Result<()> {
    for device in devices() {
        let (data, count) = (device.upload(&[3_u32, 1, 2])?, device.upload(&[4])?);
        assert_says(device.reduce(data.up_to(&count), 0, Op::Sum), "4");
        device.sort(data.up_to(&count), &data, Order::ascending())?;
        assert!(matches!(
            data.to_vec(),
            Err(warpsync::Error::CountTooLarge { count: 4, len: 3, .. })
        ));
        // It is reported once, and the device goes on.
        assert_eq!(device.reduce(&data, 0, Op::Sum)?, 6);
    }
    Ok(())
}

#[test]
fn arguments_that_cannot_be_right_are_refused_at_once() -> Result<()> {
    for device in devices() {
        let (data, other) = (device.upload(&[3_u32, 1, 2])?, device.zeroed::<u32>(3)?);
        assert_says(device.sort(&data, &data, Order::ascending().bits(8..33)), "8..33");
        assert_says(
            device.sort(data.slice(..2)?, data.slice(1..)?, Order::ascending()),
            "overlaps",
        );
        assert_says(
            device.sort_pairs(&data, &other, &other, &data, Order::ascending()),
            "overlaps",
        );
        assert_says(
            device.segmented_reduce(&data, &data, &other, 0, Op::Sum),
            "expected 4 elements",
        );
        assert_says(device.reduce_by_key(&data, &data, &other, &other, Op::Sum), "overlaps");
        assert_says(device.hash_map::<u32, u32>(1 << 31), "2147483632");
        assert_says(device.queue::<u32>(1 << 31, &[]), "1073741824");
        assert_says(device.queue(2, &[1_u32, 2, 3]), "3");
        assert_eq!(data.to_vec()?, [3, 1, 2]);
    }
    Ok(())
}

#[test]
fn runs_that_do_not_fit_are_counted() -> Result<()> {
    for device in devices() {
        let keys = device.upload(&Vec::from_iter((0..3000_u32).map(|it| it / 2)))?;
        let (unique, sums) = (device.zeroed(701)?, device.zeroed(701)?);
        let refused =
            device.reduce_by_key(&keys, &keys, unique.slice(..700)?, sums.slice(..700)?, Op::Sum);
        assert_says(refused, "there are 1500 results, but the output holds 700");
        assert!(unique.to_vec()?.into_iter().eq((0..700).chain([0])));
        assert!(sums.to_vec()?.into_iter().eq((0..1400).step_by(2).chain([0])));
    }
    Ok(())
}

#[test]
fn a_map_that_cannot_shrink_stays_as_it_was() -> Result<()> {
    for device in devices() {
        let (keys, mut map) = (device.upload(&Vec::from_iter(0..100_u64))?, device.hash_map(100)?);
        map.insert(&keys, &keys)?;
        assert_says(map.resize(1), "full");
        let mut pairs = map.to_vec()?;
        pairs.sort_unstable();
        assert!(map.capacity() == 100 && pairs.into_iter().eq((0..100).zip(0..100)));
    }
    Ok(())
}

#[test]
fn on_the_simulator_an_operation_with_another_crates_ptx_is_refused() -> Result<()> {
    let device = Device::interpreter();
    // SAFETY: the interpreter checks every access.
    let stray = unsafe { warpsync::Operation::new(u8::JOIN, &warpsync::ptx::OPS) };
    assert_says(device.reduce(&device.upload(&[1, 2])?, 0, stray), "join_1_reduce");
    assert_eq!(device.reduce(&device.upload(&[4, 8])?, 0, ready(u8::JOIN))?, 12);
    Ok(())
}
