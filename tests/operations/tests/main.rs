//! The device-wide operations on many types, against sequential loops.

#[path = "../../common/mod.rs"]
mod common;
#[cfg(feature = "cuda")]
mod gpu_huge;
mod own_types;
mod refusals;
mod sorts;

/// The operations compile outside their crate, so they use only its public API.
#[allow(dead_code, unused_imports, reason = "it is only compiled")]
#[path = "../../../kernels/src/ops/mod.rs"]
mod public_only;

use fastrand::Rng;
use warpsync::{Buffer, Device, Operation, Ptx, Result, Slice};
use warpsync_kernels::Plain;

static PTX: Ptx = warpsync::include_ptx!();

fn ready<O>(declared: O) -> Operation<O> {
    // SAFETY: `PTX` is built from the crate of every constant here, and they only compute.
    unsafe { Operation::new(declared, &PTX) }
}

/// The usual devices, and the interpreter beside the simulator.
fn devices() -> Vec<Device> {
    let mut devices = common::devices();
    devices.extend(devices[0].is_simulator().then(Device::interpreter));
    devices
}

fn random<T: Plain>(rng: &mut Rng, len: usize) -> Vec<T> {
    let mut elements = vec![T::zeroed(); len];
    rng.fill(bytemuck::cast_slice_mut(&mut elements));
    elements
}

/// Elements that start at a random place of their buffer, between others that must stay as they are.
struct Padded<T: Plain> {
    buffer: Buffer<T>,
    all: Vec<T>,
    start: usize,
}

impl<T: Plain + PartialEq> Padded<T> {
    fn new(device: &Device, rng: &mut Rng, elements: &[T]) -> Result<Self> {
        let start = rng.usize(..4);
        let all = [&random(rng, start), elements, &random(rng, 1)].concat();
        Ok(Self { buffer: device.upload(&all)?, all, start })
    }

    fn slice(&self) -> Slice<'_, T> {
        self.buffer.slice(self.start..self.all.len() - 1).unwrap()
    }

    /// Checks that only these `front` elements have changed, and puts the old ones back.
    #[track_caller]
    fn assert_front(&self, front: &[T], what: &str) -> Result<()> {
        let mut expected = self.all.clone();
        expected[self.start..][..front.len()].copy_from_slice(front);
        let wrong = self.buffer.to_vec()?.iter().zip(&expected).position(|(a, b)| a != b);
        assert_eq!(wrong, None, "{what}, from {}", self.start);
        self.buffer.copy_from(&self.all)
    }
}
