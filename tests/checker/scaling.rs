//! Waits for a value that the simulator cannot know cost each thread the same in a larger launch.

use warpsync::Device;
use warpsync::check::Fault;
use warpsync_kernels::atomic::{Acquire, Relaxed, Release};
use warpsync_kernels::*;

use super::support::{options, report_of, run};

#[kernel]
fn count_then_wait(words: Global<u32>, absent: u32) {
    words.atomic(0).fetch_add(1, Release);
    words.atomic(0).wait_until(|count| count == grid().size() as u32 + absent, Acquire);
}

#[kernel]
fn wait_for_a_ticket(words: Global<u32>) {
    let ticket = words.atomic(1).fetch_add(1, Relaxed);
    words.atomic(0).wait_until(|served| served == ticket, Acquire);
    words.atomic(0).store(ticket + 1, Release);
}

#[test]
fn steps_grow_as_the_threads_do() {
    for (seed, counts) in (0..4).flat_map(|seed| [(seed, true), (seed, false)]) {
        let [small, large] = [2, 16].map(|blocks| {
            let device = Device::simulator_with(options().seed(seed));
            let words = device.zeroed(2).unwrap();
            let call = if counts { count_then_wait(&words, 0) } else { wait_for_a_ticket(&words) };
            device.launch(call).grid(blocks).block(256).simulate().unwrap().steps
        });
        assert!(large < 2 * 8 * small, "{small} became {large} with seed {seed}, {counts}");
    }
}

#[test]
fn a_crowd_that_waits_in_vain_is_a_deadlock() {
    let device = Device::simulator();
    let report = report_of(run(&device, count_then_wait(&device.zeroed(1).unwrap(), 1), [4, 256]));
    let Fault::Deadlock { stuck, .. } = &report.faults[0] else { panic!("{report}") };
    assert_eq!(stuck.iter().map(|stuck| stuck.threads.len()).sum::<usize>(), 1024);
}
