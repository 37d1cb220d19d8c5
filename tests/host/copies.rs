//! Each way of moving elements, and what it refuses.

use std::fmt::Debug;
use std::ops::Bound;
use std::time::Instant;

use warpsync::{Device, Error, Op, Result};
use warpsync_cases::faults::store_ranks;
use warpsync_kernels::{BoundedQueue, Plain};

use crate::common::devices;
use crate::run;

#[test]
fn every_form_of_range_selects_what_it_does_of_a_slice() -> Result<()> {
    for device in devices() {
        let buffer = device.upload(&[0_u32, 1, 2, 3])?;
        assert_eq!(buffer.slice(..)?.to_vec()?, [0, 1, 2, 3]);
        assert_eq!(buffer.slice(1..)?.slice(..=1)?.to_vec()?, [1, 2]);
        assert_eq!(buffer.slice((Bound::Excluded(2), Bound::Unbounded))?.to_vec()?, [3]);
        assert!(buffer.slice(4..)?.is_empty());
        for refused in [buffer.slice(5..), buffer.slice(..=4), buffer.slice(..=usize::MAX)] {
            assert!(matches!(refused, Err(Error::InvalidRange { len: 4, .. })));
        }
    }
    Ok(())
}

#[test]
fn no_index_wraps_in_the_longest_buffer() -> Result<()> {
    const MAX: usize = usize::MAX;
    for device in devices() {
        let buffer = device.zeroed::<()>(MAX)?;
        assert!(matches!(buffer.read(MAX), Err(Error::InvalidRange { .. })));
        let after_the_end = (Bound::Excluded(MAX), Bound::Unbounded);
        for refused in [buffer.slice(..=MAX), buffer.slice(MAX..=MAX), buffer.slice(after_the_end)]
        {
            assert!(matches!(refused, Err(Error::InvalidRange { len: MAX, .. })));
        }
        buffer.read(MAX - 1)?;
        buffer.fill(())?;
        buffer.slice(1..)?.copy_from_device(buffer.slice(..MAX - 1)?)?;
        buffer.enqueue_copy_to(&mut device.pinned(MAX)?)?;
        assert_eq!((buffer.to_vec()?.len(), buffer.slice(MAX..)?.len()), (MAX, 0));
    }
    Ok(())
}

#[test]
fn elements_larger_than_the_stack_never_pass_through_it() -> Result<()> {
    for device in devices() {
        let mut queues = device.zeroed::<BoundedQueue<u32, { 1 << 20 }>>(1)?.to_vec()?;
        assert_eq!(queues[0].push_mut(7), Ok(()));
        let (first, second) = (device.upload(&queues)?, device.zeroed(2)?);
        second.slice(1..)?.copy_from_device(&first)?;
        first.clear()?;
        first.copy_to(&mut queues)?;
        assert_eq!(queues[0].pop_mut(), None);
        assert_eq!(second.slice(1..=1)?.to_vec()?[0].pop_mut(), Some(7));

        let (arrays, mut pinned) = (device.unwritten::<[u8; 8 << 20]>(1)?, device.pinned(1)?);
        arrays.enqueue_copy_from(&mut pinned)?;
        pinned.as_mut_slice()?[0][5] = 1;
        arrays.enqueue_copy_to(&mut pinned)?;
        assert_eq!(pinned.as_slice()?[0][5], 0);
    }
    Ok(())
}

#[test]
fn a_copy_goes_into_the_callers_memory() -> Result<()> {
    for device in devices() {
        let (buffer, mut host) = (device.zeroed(4)?, [9; 5]);
        run(device.launch(store_ranks(&buffer)).block(4))?;
        buffer.copy_to(&mut host[1..])?;
        assert!(matches!(buffer.copy_to(&mut host), Err(Error::LengthMismatch { found: 5, .. })));
        assert_eq!(host, [9, 0, 1, 2, 3]);
    }
    Ok(())
}

#[test]
fn a_copy_within_the_device_needs_two_separate_runs_of_one_length() -> Result<()> {
    for device in devices() {
        let (a, b) = (device.upload(&[1_u16, 2, 3, 4, 5])?, device.zeroed(5)?);
        b.copy_from_device(&a)?;
        b.slice(..2)?.copy_from_device(b.slice(3..)?)?;
        b.slice(..0)?.copy_from_device(a.slice(5..)?)?;
        let overlapping = b.slice(..3)?.copy_from_device(b.slice(2..)?);
        assert!(matches!(overlapping, Err(Error::Overlap { .. })));
        assert!(matches!(b.copy_from_device(a.slice(1..)?), Err(Error::LengthMismatch { .. })));
        let foreign = Device::simulator().zeroed(5)?;
        assert!(matches!(b.copy_from_device(&foreign), Err(Error::ForeignBuffer { .. })));
        assert_eq!(b.to_vec()?, [4, 5, 3, 4, 5]);
    }
    Ok(())
}

fn assert_fills<T: Plain + PartialEq + Debug>(value: T) -> Result<()> {
    for device in devices() {
        for len in [0, 1, 2, 7, 100_001] {
            let buffer = device.zeroed::<T>(len + 2)?;
            buffer.slice(1..=len)?.fill(value)?;
            let mut expected = vec![T::zeroed(); len + 2];
            expected[1..=len].fill(value);
            assert!(buffer.to_vec()? == expected, "{len} of {value:?} on {device}");
        }
    }
    Ok(())
}

#[test]
fn a_fill_sets_its_elements_and_no_others_whatever_their_size() -> Result<()> {
    assert_fills([0_u32; 0])?;
    assert_fills(7_u8)?;
    assert_fills(0x0102_u16)?;
    assert_fills([1_u8, 2, 1])?;
    assert_fills(-1.5_f32)?;
    assert_fills([3_u16; 3])?;
    assert_fills(u64::MAX)?;
    assert_fills(1.1_f64)?;
    assert_fills([1_u32, 2, 3, 4, 5])
}

#[test]
fn copies_that_are_not_waited_for_keep_their_place_among_launches() -> Result<()> {
    const LEN: usize = 50_000;
    for device in devices() {
        let buffer = device.unwritten::<u32>(LEN)?;
        let (mut input, mut output) = (device.pinned(LEN)?, device.pinned(LEN + 1)?);
        for step in 1..4 {
            input.as_mut_slice()?.fill(step);
            buffer.enqueue_copy_from(&mut input)?;
            // This must wait, or the copy would see it.
            input.as_mut_slice()?.fill(0);
            device.inclusive_scan(&buffer, &buffer, Op::Sum)?;
            buffer.enqueue_copy_to(&mut output)?;
            buffer.clear()?;
            let expected = (1..=LEN as u32).map(|count| count * step).chain([0]);
            assert!(output.as_slice()?.iter().copied().eq(expected), "on {device}");
        }
        // Dropped while the copy is under way.
        buffer.enqueue_copy_to(&mut output)?;
    }
    Ok(())
}

#[test]
fn pinned_memory_that_is_short_foreign_or_too_large_is_refused() -> Result<()> {
    for device in devices() {
        let buffer = device.zeroed::<u32>(2)?;
        let short = buffer.enqueue_copy_to(&mut device.pinned(1)?);
        assert!(matches!(short, Err(Error::LengthMismatch { expected: 2, found: 1, .. })));
        let foreign = buffer.enqueue_copy_from(&mut Device::simulator().pinned(2)?);
        assert!(matches!(foreign, Err(Error::ForeignBuffer { parameter: "pinned", .. })));
        let huge = device.pinned::<u64>(usize::MAX).unwrap_err();
        assert!(matches!(huge, Error::OutOfHostMemory { .. }), "{huge}");
        assert_eq!(device.pinned::<u32>(0)?.as_slice()?, []);
    }
    Ok(())
}

#[test]
fn the_timer_gives_a_part_of_the_calls_time_or_the_works_error() -> Result<()> {
    for device in devices() {
        let (buffer, start) = (device.zeroed::<u32>(1 << 20)?, Instant::now());
        let time = device.time(|| buffer.fill(5))?;
        assert!(!time.is_zero() && time <= start.elapsed(), "{time:?} on {device}");
        let refused = device.time(|| buffer.copy_from(&[]));
        assert!(matches!(refused, Err(Error::LengthMismatch { .. })));
    }
    Ok(())
}
