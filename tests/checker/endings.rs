//! How a launch ends: after a fault, and in a long loop.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use warpsync::check::Fault;
use warpsync::{Device, Error};
use warpsync_kernels::atomic::{Acquire, Relaxed, Release};
use warpsync_kernels::collective::Sum;
use warpsync_kernels::*;

use super::support::{clean, marked, options, report_of, run};

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[kernel]
fn stop_under_a_destructor(data: Global<u32>, does: u32, panics: u32) {
    let _last = OnDrop(|| match does {
        0 => _ = warp().reduce(warp().lane() + 1, Sum),
        1 => _ = warp().shuffle_down(1, 1),
        2 => _ = data.read(99),
        3 => while data.atomic(0).load(Relaxed) == 0 {},
        _ => panic!("in a destructor"),
    });
    if block().rank() == 5 {
        assert!(panics == 0, "first");
        data.read(7);
    }
    block().sync();
}

#[test]
fn the_first_fault_is_reported_whatever_destructors_do() {
    // A destructor that panics during a panic ends any Rust program.
    for (does, panics) in (0..5).map(|does| (does, 0)).chain((0..4).map(|does| (does, 1))) {
        let device = Device::simulator();
        let data = device.zeroed(4).unwrap();
        match run(&device, stop_under_a_destructor(&data, does, panics), [1, 32]) {
            Err(Error::OutOfBounds { index: 7, .. }) if panics == 0 => {}
            Err(Error::Panic { message, .. }) if message == "first" => {}
            other => panic!("{does}, {panics}: {other:?}"),
        }
    }
}

static GUARDS_OF_A_HELD_LOCK: AtomicU32 = AtomicU32::new(0);

#[kernel]
fn lock_while_unwinding(lock: Global<Mutex<u32>>) {
    let _held = (block().rank() == 0).then(|| lock.at(0).lock());
    block().sync();
    if block().rank() == 1 {
        let _last = OnDrop(|| {
            let _second = lock.at(0).lock();
            GUARDS_OF_A_HELD_LOCK.fetch_add(1, SeqCst);
        });
        panic!("unwind");
    }
    block().sync();
}

#[test]
fn a_destructor_gets_no_guard_of_a_held_lock() {
    let device = Device::simulator();
    let result = run(&device, lock_while_unwinding(&device.zeroed(1).unwrap()), [1, 2]);
    assert!(matches!(result, Err(Error::Panic { .. })));
    assert_eq!(GUARDS_OF_A_HELD_LOCK.load(SeqCst), 0);
}

#[kernel]
fn count_behind_a_guard(step: Global<u32>, total: Global<Mutex<[u32; 2]>>, end: u32) {
    let mut total = total.at(0).lock();
    while total[1] < end {
        total[1] += step.atomic(0).load(Relaxed);
    }
}

#[test]
fn a_loop_behind_a_guard_is_a_deadlock_only_if_it_gets_nowhere() {
    let count = |device: &Device, step| {
        run(
            device,
            count_behind_a_guard(&device.upload(&[step])?, &device.zeroed(1)?, 60_000),
            [1, 1],
        )
    };
    clean(|device| count(device, 1));
    let report = report_of(count(&Device::simulator(), 0));
    assert!(matches!(report.faults[0], Fault::Deadlock { .. }), "{report}");
}

#[kernel]
fn count_turns(words: Global<u32>, most: u64, racy: u32) {
    let mut turns = 0;
    if block().rank() == 0 {
        while turns < most && words.read(1) == 0 {
            turns += 1;
            if turns == most - 1 && racy == 1 {
                words.atomic(0).store(1, Relaxed);
            }
        }
        words.atomic(0).store(1, Release);
    } else {
        while words.atomic(0).load(Acquire) == 0 {
            turns += 1;
        }
        words.write(1, turns as u32);
    }
}

#[test]
fn a_long_wait_that_counts_is_still_checked() {
    let wait = |most, racy, options| {
        let device = Device::simulator_with(options);
        run(&device, count_turns(&device.zeroed(3)?, most, racy), [1, 2])
    };
    wait(200_000, 0, options()).unwrap();
    let raced = (0..8).filter_map(|seed| wait(200_000, 1, options().seed(seed)).err());
    assert!(
        raced.map(|error| report_of(Err(error))).any(|r| matches!(r.faults[0], Fault::Race { .. }))
    );
    let report = report_of(wait(u64::MAX, 0, options().step_limit(1_000_000)));
    assert!(matches!(report.faults[0], Fault::StepLimit { .. }), "{report}");
}

#[kernel]
fn use_500_kb(words: Global<u32>) {
    let mut table = [0_u32; 125_000];
    table[words.read(0) as usize] = 7;
    words.write(1 + block().rank(), std::hint::black_box(&table)[124_999]);
}

#[test]
fn the_largest_local_array_of_a_gpu_fits() -> warpsync::Result<()> {
    let device = Device::simulator();
    let words = device.upload(&[124_999, 0, 0])?;
    run(&device, use_500_kb(&words), [1, 2])?;
    assert_eq!(words.to_vec()?, [124_999, 7, 7]);
    Ok(())
}

fn descend(depth: u32) -> u32 {
    if depth == 0 { 0 } else { std::hint::black_box(descend(depth - 1)) + 1 }
}

#[inline(never)]
fn use_8_mb() -> u32 {
    std::hint::black_box(&[std::hint::black_box(1); 2 << 20])[5]
}

#[kernel]
fn outgrow_the_stack(words: Global<u32>, at_once: bool) {
    let depth = words.read(0); // before the overflow
    if block().rank() == 1 {
        words.write(1, if at_once { use_8_mb() } else { descend(depth) });
    }
}

#[test]
fn a_thread_that_outgrows_its_stack_is_reported_and_the_process_goes_on() {
    let test = |device: &Device, depth, at_once| {
        run(device, outgrow_the_stack(&device.upload(&[depth, 0])?, at_once), [1, 4])
    };
    for at_once in [false, true] {
        let report =
            report_of(warpsync::check::explore(4, &options(), |it| test(it, u32::MAX, at_once)));
        let Fault::StackOverflow { on_source: true, by, .. } = &report.faults[0] else {
            panic!("{report}")
        };
        let line = marked(include_str!("endings.rs"), "before the overflow");
        assert_eq!((by.thread[0], by.source.line), (1, line));
    }
    clean(|device| test(device, 100, false));
}
