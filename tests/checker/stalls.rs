//! A report of a barrier that goes wrong says who has left, or what came late.

use warpsync::Device;
use warpsync::check::{Awaited, Fault};
use warpsync_kernels::pipeline::{Pipeline, Role};
use warpsync_kernels::*;

use super::support::{clean, faults, marked, options, run};

const SOURCE: &str = include_str!("stalls.rs");

#[kernel]
fn one_block_leaves(grid: SyncGrid) {
    if block().index() != 1 {
        grid.sync();
    }
}

#[test]
fn a_deadlock_names_the_blocks_that_have_ended() {
    for fault in faults(options(), |device| run(device, one_block_leaves(), [4, 32])) {
        assert!(matches!(&fault, Fault::Deadlock { ended, .. } if *ended == [1]), "{fault}");
        assert!(fault.to_string().contains("block 1 has exited"), "{fault}");
    }
}

#[kernel]
fn load_too_few(
    rows: Global<u32>,
    #[shared(8)] memory: Shared<u32>,
    #[shared(4)] barriers: Shared<SplitBarrier<scope::Block>>,
) {
    match Pipeline::<u32, 2>::new(memory).split(1, barriers) {
        Role::Producer(mut producer) => (0..2).for_each(|_| {
            producer.load(|stage| stage.copy_from(rows)); // loads two
        }),
        Role::Consumer(mut consumer) => (0..3).for_each(|_| consumer.consume(|_| {})),
    }
}

#[test]
fn consumers_that_wait_for_ever_are_told_that_the_producers_have_exited() {
    for fault in faults(options(), |device| run(device, load_too_few(&device.zeroed(4)?), [1, 64]))
    {
        let Fault::Deadlock { stuck, .. } = &fault else { panic!("{fault}") };
        let Awaited::Arrivals { gone: Some(by), .. } = &stuck[0].awaited else { panic!("{fault}") };
        assert_eq!(by.source.line, marked(SOURCE, "loads two"));
        assert!(fault.to_string().contains("in block 0, threads 0-31 have exited"), "{fault}");
    }
}

#[kernel]
fn init_and_use(barrier: Global<SplitBarrier>, waits_only: bool, mended: bool) {
    let barrier = barrier.at(0);
    if block().rank() == 0 {
        barrier.init(if waits_only { 1 } else { 2 });
    }
    if mended {
        block().sync();
    }
    if waits_only && block().rank() == 1 {
        barrier.wait_for_phase(0);
    } else {
        barrier.arrive_and_wait();
    }
}

#[test]
fn a_late_init_is_named_whichever_thread_runs_first() {
    for waits_only in [false, true] {
        let test = |mended| {
            move |device: &Device| {
                run(device, init_and_use(&device.zeroed(1)?, waits_only, mended), [1, 2])
            }
        };
        clean(test(true));
        let texts = Vec::from_iter(faults(options(), test(false)).iter().map(Fault::to_string));
        let count = |words| texts.iter().filter(|text| text.contains(words)).count();
        let [before, after] = ["`init` is late or missing", "is late: a thread can"].map(count);
        assert!(before > 0 && after > 0 && before + after == texts.len(), "{texts:#?}");
    }
}
