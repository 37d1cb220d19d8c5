//! What the one-call operations refuse, and that a refusal loses nothing.

use warpsync::{Device, Error, Op, Result};

use crate::common::devices;

fn message<T>(result: Result<T>) -> String {
    result.err().expect("the call was not refused").to_string()
}

#[test]
fn overlapping_slices_are_refused() -> Result<()> {
    for device in devices() {
        let (data, flags) = (device.upload(&[1_u64, 2, 3, 4, 5, 6])?, device.upload(&[1; 3])?);
        let (front, middle, back) = (data.slice(0..3)?, data.slice(2..5)?, data.slice(3..6)?);
        let overlap = "`output` overlaps `input`";
        assert_eq!(message(device.inclusive_scan(front, middle, Op::Sum)), overlap);
        assert_eq!(message(device.exclusive_scan(middle, front, 0, Op::Sum)), overlap);
        assert_eq!(message(device.select(front, &flags, front)), overlap);
        assert_eq!(message(device.reduce_into(front, data.slice(2..3)?, 0, Op::Sum)), overlap);
        let count = data.slice(5..6)?;
        assert_eq!(
            message(device.select_into(front, &flags, back, count)),
            "`count` overlaps `output`"
        );
        assert_eq!(data.to_vec()?, [1, 2, 3, 4, 5, 6]);

        // Neighbours do not overlap.
        device.inclusive_scan(front, back, Op::Sum)?;
        assert_eq!(data.to_vec()?, [1, 2, 3, 1, 3, 6]);
    }
    Ok(())
}

#[test]
fn lengths_must_agree() -> Result<()> {
    for device in devices() {
        let (three, two) = (device.zeroed::<u32>(3)?, device.zeroed::<u32>(2)?);
        let mismatch = "expected 3 elements, but got 2";
        assert_eq!(message(device.inclusive_scan(&three, &two, Op::Sum)), mismatch);
        assert_eq!(message(device.select(&three, &device.zeroed(2)?, &two)), mismatch);
        let refused = device.reduce_into(&three, &two, 0, Op::Sum);
        assert!(matches!(refused, Err(Error::LengthMismatch { expected: 1, found: 2, .. })));
    }
    Ok(())
}

#[test]
fn a_short_output_is_filled_and_the_error_gives_the_length_needed() -> Result<()> {
    for device in devices() {
        let values: Vec<u32> = (0..20_000).collect();
        let (input, flags) = (device.upload(&values)?, device.upload(&vec![1; 20_000])?);
        let output = device.zeroed(9002)?;
        let refused = device.select(&input, &flags, output.slice(0..9001)?);
        assert_eq!(message(refused), "there are 20000 results, but the output holds 9001");
        assert_eq!(output.to_vec()?, [&values[..9001], &[0]].concat());
    }
    Ok(())
}

#[test]
fn another_devices_buffer_is_refused() -> Result<()> {
    for device in devices() {
        let (own, foreign) =
            (device.upload(&[4_u32, 5])?, Device::simulator().upload(&[1_u32, 2])?);
        assert!(matches!(device.reduce(&foreign, 0, Op::Sum), Err(Error::ForeignBuffer { .. })));
        assert_eq!(device.reduce(&own, 0, Op::Sum)?, 9);
    }
    Ok(())
}

#[test]
fn a_launch_that_the_simulator_cuts_short_does_not_spoil_the_next() -> Result<()> {
    let (device, len) = (Device::simulator(), 3 * 8192);
    let (ones, unwritten) = (device.upload(&vec![1_u32; len])?, device.unwritten::<u32>(len)?);
    assert!(matches!(device.inclusive_scan(&unwritten, &unwritten, Op::Sum), Err(Error::Check(_))));
    device.inclusive_scan(&ones, &ones, Op::Sum)?;
    assert!(ones.to_vec()?.into_iter().eq(1..=len as u32));
    Ok(())
}
