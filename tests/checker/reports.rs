//! What a report says, and whose lines it shows.

use warpsync::check::{Awaited, Cause, Fault};
use warpsync::{Device, Result};
use warpsync_kernels::atomic::{Acquire, Relaxed};
use warpsync_kernels::pipeline::{commit_copies, copy_async_alone, wait_all_copies, wait_copies};
use warpsync_kernels::*;

use super::support::{clean, faults, marked, options, report_of, run};

fn line(mark: &str) -> u32 {
    marked(include_str!("reports.rs"), mark)
}

#[kernel]
fn publish(data: Global<u32>, ready: Global<u32>) {
    if block().index() == 0 {
        data.write(3, 42);
        ready.atomic(0).store(1, Relaxed);
    } else {
        while ready.atomic(0).load(Acquire) == 0 {}
        assert_eq!(data.read(3), 42); // the read
    }
}

#[test]
fn a_report_reads_like_a_diagnostic() -> Result<()> {
    let device = Device::simulator_with(options().seed(5));
    let result = run(&device, publish(&device.zeroed(4)?, &device.zeroed(1)?), [2, 1]);
    let (read, file) = (line("the read"), file!());
    let (write, store) = (read - 4, read - 3);
    let expected = format!(
        "\
error: data race on `data[3]`: missing release
  --> {file}:{read}:25
   |
{read} |         assert_eq!(data.read(3), 42); // the read
   |                         ^^^^ plain read by block 1, thread 0
   |
  ::: {file}:{write}:14
   |
{write} |         data.write(3, 42);
   |              ----- earlier plain write by block 0, thread 0
   |
  ::: {file}:{store}:25
   |
{store} |         ready.atomic(0).store(1, Relaxed);
   |                         ----- block 0, thread 0 writes here without releasing
   |
   = help: make that write `Release`, or put a fence before it

kernel `publish` failed; replay it with WARPSYNC_REPLAY=5"
    );
    assert_eq!(report_of(result).to_string(), expected);
    Ok(())
}

#[kernel]
fn relaxed_lock_over_many_words(lock: Global<u32>, words: Global<u32>) {
    while lock.atomic(0).swap(1, Relaxed) == 1 {}
    words.write(0, words.read(0) + 1);
    (1..words.len()).for_each(|index| words.write(index, 1));
    lock.atomic(0).store(0, Relaxed);
}

#[test]
fn every_race_of_one_mistake_is_one_fault() -> Result<()> {
    let device = Device::simulator();
    let (lock, words) = (device.zeroed(1)?, device.zeroed(10)?);
    let report = report_of(run(&device, relaxed_lock_over_many_words(&lock, &words), [3, 20]));
    assert!(matches!(report.faults[..], [Fault::Race { count: 590.., .. }]), "{report}");
    Ok(())
}

#[kernel]
fn block_scope_mutex(count: Global<Mutex<u32, scope::Block>>) {
    *count.at(0).lock() += 1; // narrow lock
}

#[test]
fn a_race_inside_the_library_is_shown_at_the_users_line() {
    for seed in 0..8 {
        let device = Device::simulator_with(options().seed(seed));
        let report = report_of(run(&device, block_scope_mutex(&device.zeroed(1).unwrap()), [2, 2]));
        let text = report.to_string();
        assert!(text.contains("scope too narrow") && !text.contains("kernels/src"), "{text}");
        assert!(text.contains(&format!("{}:{}:", file!(), line("narrow lock"))), "{text}");
    }
}

#[kernel]
fn cross_locks(locks: Global<Mutex<u32>>) {
    let _first = locks.at(block().rank()).lock(); // taken
    block().sync();
    let _second = locks.at(1 - block().rank()).lock(); // awaited
}

#[test]
fn a_deadlock_says_who_waits_for_what_and_who_holds_it() {
    for fault in faults(options(), |device| run(device, cross_locks(&device.zeroed(2)?), [1, 2])) {
        let Fault::Deadlock { stuck, .. } = &fault else { panic!("{fault}") };
        assert_eq!(stuck.len(), 2);
        for (stuck, other) in stuck.iter().zip([1, 0]) {
            let Awaited::Word { place: Some(place), holders, .. } = &stuck.awaited else {
                panic!()
            };
            assert_eq!((stuck.source.line, place.index), (line("awaited"), other.into()));
            assert_eq!((holders[0].source.line, holders[0].thread[0]), (line("taken"), other));
        }
    }
}

#[kernel]
fn forget_to_unlock(lock: Global<u32>) {
    while lock.atomic(0).swap(1, Acquire) == 1 {
        sleep(100);
    }
}

#[test]
fn a_home_made_lock_that_stays_held_names_its_last_taker() {
    let test = |device: &Device| run(device, forget_to_unlock(&device.zeroed(1)?), [1, 3]);
    for fault in faults(options(), test) {
        let Fault::Deadlock { stuck, .. } = &fault else { panic!("{fault}") };
        let Awaited::Word { last_writer: Some(taker), .. } = &stuck[0].awaited else { panic!() };
        assert!(stuck[0].threads.len() == 2 && !stuck[0].threads.contains(&taker.thread[0]));
    }
}

#[kernel]
fn count_to(word: Global<u32>, end: u32) {
    while word.atomic(0).fetch_add(1, Relaxed) < end {}
}

#[test]
fn a_long_kernel_meets_a_limit_that_can_be_raised() {
    let with = |limit| {
        let device = Device::simulator_with(options().step_limit(limit));
        run(&device, count_to(&device.zeroed(1)?, 50_000), [1, 2])
    };
    let report = report_of(with(10_000));
    assert!(matches!(report.faults[..], [Fault::StepLimit { limit: 10_000, .. }]));
    assert!(!report.to_string().contains("deadlock"));
    with(60_000).unwrap();
}

#[kernel]
fn raise_flags(flags: Global<u32>, also_plainly: u32) {
    allow_race("every thread stores the same value", || flags.write(0, 1));
    if also_plainly == 1 {
        flags.write(1, 1);
    }
}

#[test]
fn an_allowed_race_covers_only_its_own_accesses() {
    let test = |plainly| {
        move |device: &Device| run(device, raise_flags(&device.zeroed(2)?, plainly), [2, 4])
    };
    clean(test(0));
    for fault in faults(options(), test(1)) {
        assert!(matches!(fault, Fault::Race { place, .. } if place.index == 1));
    }
}

#[kernel]
fn copy_next(from: Global<u32>, to: Global<u32>) {
    to.write(block().rank(), from.read(block().rank()));
}

#[test]
fn overlapping_arguments_and_unwritten_buffers_are_seen() -> Result<()> {
    let device = Device::simulator();
    let words = device.zeroed(9)?;
    run(&device, copy_next(words.slice(0..4)?, words.slice(4..8)?), [1, 4])?;
    let report = report_of(run(&device, copy_next(words.slice(1..5)?, words.slice(4..8)?), [1, 4]));
    assert!(matches!(report.faults[..], [Fault::Race { count: 1, .. }]), "{report}");
    assert!(report.to_string().contains("`from[3]` is also `to[0]`"), "{report}");
    let report = report_of(run(&device, copy_next(&device.unwritten(4)?, &words), [1, 4]));
    assert!(matches!(report.faults[..], [Fault::UnwrittenRead { count: 4, .. }]), "{report}");
    Ok(())
}

/// The wait leaves the latest group alone, and that is the one which is read.
#[kernel]
fn wait_for_too_little(words: Global<u32>, reader: u32, #[shared(4)] tile: Shared<u32>) {
    if block().rank() == 0 {
        copy_async_alone(tile, words.slice(0..4));
        commit_copies();
        wait_copies::<1>(); // too little
    }
    block().sync();
    if block().rank() == reader as usize {
        words.write(4, tile.read(0));
    }
    wait_all_copies();
}

#[test]
fn a_race_with_a_copy_shows_the_wait_that_left_it_in_flight() {
    for reader in 0..2 {
        let test =
            |device: &Device| run(device, wait_for_too_little(&device.zeroed(5)?, reader), [1, 2]);
        for fault in faults(options(), test) {
            let Fault::Race { repairs, .. } = &fault else { panic!("{fault}") };
            let shown = Vec::from_iter(repairs.iter().map(|it| (it.cause, it.by.source.line)));
            assert_eq!(shown, [(Cause::UnawaitedCopy, line("too little"))], "{fault}");
        }
    }
}
