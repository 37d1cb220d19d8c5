//! Several streams of one device.

use std::thread;

use warpsync::{Device, Error, Op, Order, Result};
use warpsync_cases::mutex::count_with_mutex;
use warpsync_cases::streams::{add_amount, rotate_rounds};

use crate::common::devices;
use crate::enqueue;

/// Long enough that a GPU would show any lack of order.
fn len_for(device: &Device) -> usize {
    if device.is_simulator() { 300 } else { 1 << 22 }
}

#[test]
fn a_copy_stream_feeds_a_compute_stream_through_two_buffers() -> Result<()> {
    for compute in devices() {
        let (copies, len) = (compute.new_stream()?, len_for(&compute));
        let slots =
            [(); 2].map(|()| (compute.unwritten::<u32>(len), compute.event(), compute.event()));
        let (mut input, mut output) = (compute.pinned(6 * len)?, compute.pinned(6 * len)?);
        input.as_mut_slice()?.iter_mut().zip(0..).for_each(|(it, index)| *it = index);
        for (chunk, (data, filled, emptied)) in slots.iter().cycle().take(6).enumerate() {
            let data = data.as_ref().map_err(Error::clone)?;
            copies.wait_for(emptied)?;
            data.on(&copies)?.enqueue_copy_from(&mut *input.slice(chunk * len..)?)?;
            copies.record(filled)?;
            compute.wait_for(filled)?;
            enqueue(compute.launch(add_amount(data, data, 5)).grid(len.div_ceil(128)).block(128))?;
            data.enqueue_copy_to(&mut *output.slice(chunk * len..)?)?;
            compute.record(emptied)?;
        }
        assert!(output.as_slice()?.iter().copied().eq(5..5 + 6 * len as u32), "on {compute}");
    }
    Ok(())
}

#[test]
fn safe_calls_on_the_same_memory_keep_their_order() -> Result<()> {
    for device in devices() {
        let len = len_for(&device);
        let data = device.unwritten::<u32>(len)?;
        data.fill(1)?;
        let [a, b] = [device.new_stream()?, device.new_stream()?];
        a.inclusive_scan(&data, &data, Op::Sum)?;
        let sorted = b.unwritten(len)?;
        device.sort(&data, &sorted, Order::descending())?;
        data.on(&b)?.clear()?;
        drop(data);
        // It may get the memory that was just freed.
        a.unwritten::<u32>(len)?.fill(9)?;
        assert!(sorted.on(&a)?.to_vec()?.into_iter().eq((1..=len as u32).rev()), "on {device}");

        let (map, refused, count) = (device.hash_map::<u32, u32>(len)?, a.zeroed(1)?, b.zeroed(1)?);
        map.on(&a)?.insert_into(&sorted, &sorted, &refused)?;
        map.on(&b)?.upsert_into(&sorted, &sorted, &refused, Op::Sum)?;
        map.erase(sorted.slice(1..)?)?;
        let (keys, values) = (device.zeroed(1)?, device.zeroed(1)?);
        map.on(&a)?.list_into(&keys, &values, &count)?;
        assert_eq!(
            [refused.read(0)?, count.read(0)?, values.read(0)?.into()],
            [0, 1, 2 * len as u64]
        );
    }
    Ok(())
}

#[test]
fn a_buffer_outlives_its_launches_on_every_stream() -> Result<()> {
    for device in devices() {
        let (other, len) = (device.new_stream()?, len_for(&device));
        let (input, output) = (device.zeroed(len)?, other.zeroed(len)?);
        for _ in 0..if device.is_simulator() { 1 } else { 200 } {
            enqueue(
                other.launch(add_amount(&input, &output, 1)).grid(len.div_ceil(128)).block(128),
            )?;
        }
        drop((input, other));
        device.unwritten::<u32>(len)?.fill(9)?;
        assert!(output.to_vec()?.iter().all(|&it| it == 1), "on {device}");
    }
    Ok(())
}

#[test]
fn threads_with_their_own_streams_share_locks_barriers_and_buffers() -> Result<()> {
    for device in devices() {
        let (count, shared) = (device.zeroed(1)?, device.zeroed::<[u32; 3]>(2000)?);
        let work = |number: u32| -> Result<()> {
            let stream = device.new_stream()?;
            for round in 0..10 {
                let own = stream.upload(&[0, 1, 2, 3, 4, 5])?;
                enqueue(stream.launch(count_with_mutex(&count)).grid(5))?;
                enqueue(stream.launch(rotate_rounds(&own, 8)).grid(3).block(2))?;
                shared.on(&stream)?.fill([number, round, 1])?;
                let seen = shared.on(&stream)?.to_vec()?;
                assert!(seen.iter().all(|it| *it == seen[0]), "on {device}");
                assert_eq!(own.to_vec()?, [2, 3, 4, 5, 0, 1]);
            }
            Ok(())
        };
        thread::scope(|scope| {
            let threads = [0, 1, 2, 3].map(|number| scope.spawn(move || work(number)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        assert_eq!(count.read(0)?.into_inner(), 200);
    }
    Ok(())
}

#[test]
fn a_refusal_on_one_stream_is_heard_by_a_wait_for_another() -> Result<()> {
    for device in devices() {
        let (other, data, count) =
            (device.new_stream()?, device.zeroed::<u32>(4)?, device.upload(&[5])?);
        other.inclusive_scan(data.up_to(&count), &data, Op::Sum)?;
        assert!(matches!(data.to_vec(), Err(Error::CountTooLarge { count: 5, .. })));
        other.synchronize()?;
    }
    Ok(())
}

#[test]
fn another_devices_events_and_streams_are_refused() -> Result<()> {
    for device in devices() {
        let (other, data) = (Device::simulator(), device.zeroed::<u32>(1)?);
        for refused in [device.record(&other.event()), other.wait_for(&device.event())] {
            assert!(matches!(refused, Err(Error::WrongDevice { .. })));
        }
        assert!(matches!(data.on(&other), Err(Error::ForeignBuffer { .. })));
        device.event().synchronize()?;
    }
    Ok(())
}

#[test]
fn a_slice_of_pinned_memory_gives_the_whole_back_and_aliases_nothing() -> Result<()> {
    for device in devices() {
        let (mut whole, mut other) = (device.pinned::<u32>(6)?, device.pinned::<u32>(1)?);
        whole.slice(2..)?.slice(1..3)?.as_mut_slice()?.fill(7);
        assert_eq!(whole.as_slice()?, [0, 0, 0, 7, 7, 0]);
        assert!(matches!(whole.slice(..7).err(), Some(Error::InvalidRange { len: 6, .. })));
        std::mem::swap(&mut *whole.slice(3..5)?, &mut other);
        assert_eq!((whole.as_slice()?, other.as_slice()?), (&[0][..], &[7, 7][..]));
    }
    Ok(())
}
