//! Which tensors are borrowed. To the mock, every address starts 64 bytes on the GPU.

use std::ptr::{self, NonNull};

use warpsync::{Device, Error};

use crate::mock;

/// As `dlpack.h` declares it.
#[repr(C)]
#[derive(Clone, Copy)]
struct Tensor {
    data: usize,
    device: [i32; 2],
    dimensions: i32,
    kind: [u8; 2],
    lanes: u16,
    shape: *const [i64; 2],
    strides: *const [i64; 2],
    byte_offset: u64,
}

const GOOD: Tensor = Tensor {
    data: 4096,
    device: [2, 0],
    dimensions: 2,
    kind: [2, 32],
    lanes: 1,
    shape: &[2, 3],
    strides: &[3, 1],
    byte_offset: 8,
};

#[test]
fn a_tensor_is_lent_only_if_it_is_what_was_asked_for() {
    if !mock::is_loaded() {
        return;
    }
    let device = Device::cuda(0).unwrap();
    let borrow = |tensor: Tensor| {
        // SAFETY: the tensor is valid, and its memory is not used.
        let lent = unsafe {
            device.borrow_dlpack::<f32, 2>(NonNull::from(&tensor).cast(), [None, Some(3)])
        };
        lent.map(|(slice, shape)| (slice.address(), slice.len(), shape))
    };
    assert_eq!(borrow(GOOD).unwrap(), (4104, 6, [2, 3]));
    assert_eq!(borrow(Tensor { strides: ptr::null(), ..GOOD }).unwrap().1, 6);
    assert_eq!(borrow(Tensor { shape: &[1, 3], strides: &[99, 1], ..GOOD }).unwrap().1, 3);
    assert_eq!(borrow(Tensor { shape: &[0, 3], strides: &[0, 0], data: 0, ..GOOD }).unwrap().1, 0);
    for (tensor, words) in [
        (Tensor { device: [1, 0], ..GOOD }, "on the CPU"),
        (Tensor { device: [10, 0], ..GOOD }, "type 10"),
        (Tensor { kind: [2, 64], ..GOOD }, "are float64, not `f32`"),
        (Tensor { kind: [0, 32], ..GOOD }, "are int32"),
        (Tensor { lanes: 4, ..GOOD }, "are float32x4"),
        (Tensor { dimensions: 1, ..GOOD }, "1 dimensions, not 2"),
        (Tensor { shape: &[3, 2], ..GOOD }, "is [3, 2], not [_, 3]"),
        (Tensor { shape: &[-1, 3], ..GOOD }, "is [-1, 3]"),
        (Tensor { strides: &[1, 2], ..GOOD }, "not contiguous"),
        (Tensor { strides: &[0, 1], ..GOOD }, "not contiguous"),
        (Tensor { shape: &[i64::MAX, 3], ..GOOD }, "past the end"),
        (Tensor { byte_offset: 2, ..GOOD }, "misaligned"),
    ] {
        let error = borrow(tensor).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    mock::set("pool_ordinal", 1);
    assert!(
        matches!(borrow(GOOD), Err(Error::InvalidTensor { reason, .. }) if reason.contains("another GPU"))
    );
}
