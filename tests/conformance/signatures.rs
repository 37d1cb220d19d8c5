//! What the `signatures` case cannot show: refusals, faults, and the host's side of locks.

use warpsync::{Device, Error};
use warpsync_cases::signatures::*;
use warpsync_kernels::atomic::Atomic;
use warpsync_kernels::collective::radix_sort_scratch;
use warpsync_kernels::maths::{bf16, f16};
use warpsync_kernels::*;

use crate::common::devices;
use crate::run;

#[test]
fn a_foreign_buffer_in_a_struct_and_too_many_shared_locks_are_refused() {
    for device in devices() {
        let (samples, bins) = (device.zeroed(1).unwrap(), device.zeroed(1).unwrap());
        let foreign = Device::simulator().zeroed(1).unwrap();
        let refusal = |weights, locks| {
            let input = SamplesArgs { factor: 1, samples: &samples, enabled: true, weights };
            let call = bin_samples(false, JobArgs { input, bins: &bins }, 1, locks, None);
            run(device.launch(call)).unwrap_err()
        };
        let error = refusal(Some(&foreign), 1);
        assert!(
            matches!(error, Error::ForeignBuffer { parameter: "Samples::weights", .. }),
            "{error}"
        );
        for locks in [1 << 20, usize::MAX] {
            assert!(matches!(refusal(None, locks), Error::TooMuchSharedMemory { .. }));
        }
    }
}

#[kernel]
fn presence(view: Option<Global<u32>>, out: Global<usize>) {
    out.write(0, view.map_or(99, View::len));
}

#[test]
fn an_empty_buffer_is_not_an_absent_one_on_the_simulator() {
    let device = Device::simulator();
    let (empty, out) = (device.zeroed(0).unwrap(), device.zeroed(1).unwrap());
    device.launch(presence(None, &out)).simulate().unwrap();
    assert_eq!(out.read(0).unwrap(), 99);
    device.launch(presence(Some(&empty), &out)).simulate().unwrap();
    assert_eq!(out.read(0).unwrap(), 0);
    assert!(matches!(out.read(1), Err(Error::InvalidRange { .. })));
}

#[kernel]
fn touch(samples: Global<Sample>, how: u32) {
    match (how, block().rank()) {
        (0 | 1, 0) => samples.write_field(0, |sample| &sample.key, 1),
        (0, _) => samples.write_field(0, |sample| &sample.weight, 2),
        (1, _) => _ = samples.read_field(0, |sample| &sample.key),
        (2, _) => _ = samples.read_field(1, |sample| &sample.key),
        (3, _) => _ = samples.read_field(0, |_| &7_u32),
        (4, _) => _ = samples.cast::<u32>().unwrap().vectors::<2>().unwrap().read(1),
        (_, 0) => samples.cast::<u32>().unwrap().vectors().unwrap().write(0, [1, 2]),
        _ => _ = samples.read_field(0, |sample| &sample.weight),
    }
}

#[test]
fn the_simulator_checks_fields_and_vectors() {
    let device = Device::simulator();
    let samples = device.zeroed(1).unwrap();
    let outcome = |how| device.launch(touch(&samples, how)).block(2).simulate();
    outcome(0).unwrap();
    let faults = ["race", "out of bounds", "a field of its argument", "out of bounds", "race"];
    for (how, fault) in (1..).zip(faults) {
        let text = outcome(how).unwrap_err().to_string();
        assert!(text.contains(fault) && text.contains(file!()), "{text}");
    }
}

#[kernel]
fn sort_halves(
    halves: Global<[f16; 1]>,
    brains: Global<[bf16; 1]>,
    #[shared(radix_sort_scratch::<f16, ()>(4, 1))] scratch: Shared<u32>,
) {
    let (team, rank) = (block().using(scratch), block().rank());
    halves.write(rank, team.radix_sort(halves.read(rank), [()]).0);
    brains.write(rank, team.radix_sort(brains.read(rank), [()]).0);
}

#[test]
fn halves_are_radix_keys_on_the_simulator() {
    let (device, keys) = (Device::simulator(), [300.0, -0.5, 0.25, -7.0]);
    let halves = device.upload(&keys.map(|key| [f16::from_f32(key)])).unwrap();
    let brains = device.upload(&keys.map(|key| [bf16::from_f32(key)])).unwrap();
    device.launch(sort_halves(&halves, &brains)).block(4).simulate().unwrap();
    let sorted = [-7.0, -0.5, 0.25, 300.0];
    assert_eq!(halves.to_vec().unwrap(), sorted.map(|key| [f16::from_f32(key)]));
    assert_eq!(brains.to_vec().unwrap(), sorted.map(|key| [bf16::from_f32(key)]));
}

#[kernel]
fn describe_held(mutex: Global<Mutex<u32>>, shared: Global<RwLock<u32>>) {
    let (guard, reader) = (mutex.at(0).lock(), shared.at(0).read());
    let text = format!("{:?} {guard:?} {:?}", mutex.at(0), shared.at(0));
    assert_eq!(text, "Mutex { data: <locked>, .. } 5 RwLock { data: 6, .. }");
    drop(reader);
    let _writer = shared.at(0).write();
    assert_eq!(format!("{:?}", shared.at(0)), "RwLock { data: <locked>, .. }");
}

#[test]
fn locks_and_atomics_have_the_conveniences_of_std_on_the_simulator() {
    let (mut mutex, mut atomic) = (Mutex::<u32>::from(4), Atomic::<f32>::default());
    *mutex.get_mut() += 1;
    *atomic.get_mut() += 0.5;
    let gates: (SpinLock, Once, Latch, Semaphore) =
        (<_>::default(), <_>::default(), 2.into(), 3.into());
    assert_eq!(
        format!("{mutex:?} {atomic:?} {gates:?} {:?}", Bin::default()),
        "Mutex { data: 5, .. } 0.5 (SpinLock { locked: false }, Once { completed: false }, \
         Latch { count: 2 }, Semaphore { permits: 3 }) \
         Bin { counts: [0, 0], weight: Mutex { data: 0, .. } }"
    );
    assert_eq!(PayloadMutex::<u8>::from(9).into_inner(), (9, 0));
    let device = Device::simulator();
    let locks = (device.upload(&[mutex]).unwrap(), device.upload(&[6.into()]).unwrap());
    device.launch(describe_held(&locks.0, &locks.1)).simulate().unwrap();
}
