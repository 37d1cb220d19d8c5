//! A kernel gets the very bytes that the host passed, and all the shared memory that it asked for.

use std::array::from_fn;

use warpsync_cases::parameters::*;

use crate::common::devices;
use crate::run;

/// Launches a kernel with the values on both sides of its output, and compares what it echoes.
macro_rules! assert_echoes {
    ($kernel:ident($($before:expr),*; $($after:expr),*)) => {
        let sent: Vec<u8> = [$(bytemuck::bytes_of(&$before),)* $(bytemuck::bytes_of(&$after)),*].concat();
        for device in devices() {
            let out = device.zeroed(sent.len()).unwrap();
            run(device.launch($kernel($($before,)* &out, $($after),*))).unwrap();
            assert_eq!(out.to_vec().unwrap(), sent, "on {device}");
        }
    };
}

/// Bytes that differ from their neighbours, and from those with another `first`.
fn bytes<const N: usize>(first: u8) -> [u8; N] {
    from_fn(|index| first.wrapping_add(index as u8))
}

#[test]
fn every_scalar() {
    assert_echoes!(echo_scalars(
        0xf1_u8, -1.25e300_f64, -2_i8, 0xfedc_u16, i64::MIN + 5, -12_345_i16, 3.5e-20_f32;
        0xdead_beef_u32, usize::MAX - 7, -77_i32, 0x0123_4567_89ab_cdef_u64, -9_isize
    ));
}

#[test]
fn structs_and_arrays_of_odd_sizes() {
    assert_echoes!(echo_odd_sizes(
        bytes::<1>(1), bytes::<3>(10), [0xa1a2_u16, 0xa3a4, 0xa5a6], [0_u32; 0],
        Odd(bytes(20), bytes(30));
        bytes::<33>(40), Mixed(0.1, -3, 0xb1b2, bytes(80)), [1_u32, 2, 3, 4, u32::MAX],
        u128::from_le_bytes(bytes(200))
    ));
}

#[test]
fn structs_of_every_alignment() {
    assert_echoes!(echo_alignments(
        Align1(bytes(1)), Align64(bytes(10)), Align2(bytes(80)), Align32(bytes(90)),
        Align4(bytes(130)), Align16(bytes(140)), Align1(bytes(160)), Align8(bytes(170));
    ));
}

#[test]
fn dynamic_shared_memory_up_to_the_devices_limit() {
    for device in devices() {
        // The kernel's static array takes 16 bytes. The sizes go down again, since the driver
        // remembers the last one.
        for bytes in [48 * 1024 + 4, device.info().shared_bytes - 16, 12, 0] {
            let values = 0..bytes as u32 / 4;
            let data = device.upload(&values.clone().collect::<Vec<_>>()).unwrap();
            let edge = device.upload(&[1, 2, 3, 4]).unwrap();
            let call = reverse_through_dynamic_shared(&data, &edge);
            run(device.launch(call).block(200).shared_bytes(bytes)).unwrap();
            assert!(data.to_vec().unwrap().into_iter().eq(values.rev()), "{bytes} on {device}");
            assert_eq!(edge.to_vec().unwrap(), [4, 3, 2, 1]);
        }
    }
}

#[test]
fn a_slice_passes_only_its_part_of_a_buffer() {
    for device in devices() {
        let buffer = device.upload(&[9, 1, 2, 3, 8, 4, 5, 7]).unwrap();
        let [data, edge] = [1..4, 5..7].map(|range| buffer.slice(range).unwrap());
        run(device.launch(reverse_through_dynamic_shared(data, edge)).shared_bytes(12)).unwrap();
        assert_eq!(buffer.to_vec().unwrap(), [9, 3, 2, 1, 8, 5, 4, 7]);
    }
}
