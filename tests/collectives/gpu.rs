//! What only a GPU can show: `cust`'s own memory, and lengths above 2^32.

use std::sync::Arc;

use warpsync::cust::memory::DeviceBuffer;
use warpsync::cust::stream::{Stream, StreamFlags};
use warpsync::{Device, Op, cust};

#[test]
fn the_operations_work_on_a_callers_context_stream_and_buffers()
-> Result<(), Box<dyn std::error::Error>> {
    let context = cust::quick_init()?;
    let device =
        Device::from_cust(&context, Arc::new(Stream::new(StreamFlags::NON_BLOCKING, None)?))?;
    let values: Vec<u64> = (1..=100_000).collect();
    let (input, output) = (DeviceBuffer::from_slice(&values)?, DeviceBuffer::from_slice(&values)?);
    // Those copies were on the default stream.
    cust::context::CurrentContext::synchronize()?;
    assert_eq!(device.reduce(device.borrow(&input)?, 0, Op::Sum)?, 5_000_050_000);
    device.inclusive_scan(device.borrow(&input)?, device.borrow(&output)?, Op::Sum)?;
    assert!(output.as_host_vec()?.into_iter().eq(values.iter().map(|n| n * (n + 1) / 2)));
    Ok(())
}

#[test]
#[ignore = "needs 40 GiB of GPU memory"]
fn lengths_above_two_to_the_32_are_right() -> warpsync::Result<()> {
    const LEN: usize = (1 << 32) + 100_003;
    let device = Device::cuda(0)?;
    let (data, out, flags) = (device.zeroed::<u32>(LEN)?, device.zeroed(LEN)?, device.zeroed(LEN)?);
    let last = |buffer: &warpsync::Buffer<u32>| buffer.slice(LEN - 3..LEN)?.to_vec();

    // Ones, and then each element's place, modulo 2^32.
    device.exclusive_scan(&data, &data, 1, Op::Sum)?;
    assert_eq!(device.reduce(&data, 0, Op::Sum)?, 100_003);
    device.exclusive_scan(&data, &data, 0, Op::Sum)?;
    assert_eq!(last(&data)?, [100_000, 100_001, 100_002]);
    assert_eq!(device.reduce(&data, 0, Op::Max)?, u32::MAX);

    // All but the first are kept.
    let ones = vec![1; 1 << 26];
    for start in (1..LEN).step_by(ones.len()) {
        let part = flags.slice(start..LEN.min(start + ones.len()))?;
        part.copy_from(&ones[..part.len()])?;
    }
    assert_eq!(device.select(&data, &flags, &out)?, LEN - 1);
    assert_eq!(last(&out)?, [100_001, 100_002, 0]);
    Ok(())
}
