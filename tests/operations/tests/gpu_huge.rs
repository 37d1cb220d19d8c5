//! Lengths past 2^32, which only a GPU gets through.

use warpsync::{Error, Order, Result};
use warpsync_operations_kernels::Sample;

use crate::ready;

#[test]
#[ignore = "it needs 14 GiB of GPU memory"]
fn lengths_past_32_bits_work_or_are_refused() -> Result<()> {
    let (device, op) = (crate::common::gpu().unwrap(), ready(u8::JOIN));
    let (len, marks) = ((1 << 32) + 5000, [(7, 4), ((1 << 31) + 1, 8), ((1 << 32) + 9, 16)]);
    let (data, output) = (device.zeroed::<u8>(len)?, device.zeroed(len)?);
    marks.iter().try_for_each(|&(at, mark)| data.slice(at..at + 1)?.fill(mark))?;

    assert_eq!(device.reduce(&data, 0, op)?, 28);
    device.inclusive_scan(&data, &output, op)?;
    assert_eq!(output.slice(marks[2].0 - 1..marks[2].0 + 2)?.to_vec()?, [12, 28, 28]);
    assert_eq!(device.select(&data, (ready(u8::AT_LEAST), 0), &output)?, len);
    assert_eq!(output.slice(marks[2].0 - 1..marks[2].0 + 2)?.to_vec()?, [0, 16, 0]);
    assert_eq!(device.select(&data, &data, &output)?, 3);
    assert_eq!(output.slice(..3)?.to_vec()?, [4, 8, 16]);

    let (ends, totals) = (device.upload(&[0, 1 << 32, 1 << 32, len as u64])?, device.zeroed(7)?);
    device.segmented_reduce(&data, &ends, totals.slice(..3)?, 32, op)?;
    assert_eq!(totals.slice(..3)?.to_vec()?, [44, 32, 48]);
    assert_eq!(device.reduce_by_key(&data, &data, output.slice(..7)?, &totals, op)?, 7);
    assert_eq!(totals.to_vec()?, [0, 4, 0, 8, 0, 16, 0]);

    let most = (1 << 32) - (1 << 16);
    let refused = device.sort(&data, &output, Order::ascending());
    assert!(matches!(refused, Err(Error::TooLong { limit, .. }) if limit == most));
    device.sort(data.slice(..most)?, output.slice(..most)?, Order::ascending())?;
    assert_eq!(output.slice(most - 3..most)?.to_vec()?, [0, 4, 8]);
    Ok(())
}

/// So many pairs go in by the order of their hashes.
#[test]
fn a_table_larger_than_the_cache_is_filled() -> Result<()> {
    let (device, len) = (crate::common::gpu().unwrap(), 7_000_000_u32);
    let values = device.upload(&Vec::from_iter(0..len))?;
    let wide = device.upload(&Vec::from_iter((0..len).map(|it| u64::from(it) << 29)))?;
    let (narrow_map, wide_map) = (device.hash_map(len as usize)?, device.hash_map(len as usize)?);
    narrow_map.insert(&values, &values)?;
    wide_map.insert(&wide, &values)?;
    assert_eq!([narrow_map.count()?, wide_map.count()?], [len as usize; 2]);
    let (found, flags) = (device.zeroed(values.len())?, device.zeroed(values.len())?);
    narrow_map.find(&values, &found, &flags)?;
    assert!(found.to_vec()?.into_iter().eq(0..len));
    found.clear()?;
    wide_map.find(&wide, &found, &flags)?;
    assert!(found.to_vec()?.into_iter().eq(0..len));
    Ok(())
}
