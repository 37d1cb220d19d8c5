//! Time limits on a GPU: `cargo test -p warpsync-hangs --features cuda`.
//!
//! A late launch loses the GPU, so each test runs in a process of its own, which must then exit.

#[path = "../common/alone.rs"]
mod alone;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use warpsync::{Device, Error, Launch, Ptx, Result, Wait};
use warpsync_hangs_kernels::*;

static PTX: Ptx = warpsync::include_ptx!();
const SOURCE: &str = include_str!("kernels/src/lib.rs");
const LIMIT: Duration = Duration::from_millis(200);

/// The GPU, in the test's own process. The processes take turns, since each can fill the GPU.
fn gpu() -> Option<Device> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    alone::is_alone(|_| {}).then(|| Device::cuda(0).expect("these tests need a GPU"))
}

fn enqueue(launch: Launch) -> Result<()> {
    // SAFETY: no kernel races, and each that deadlocks has a limit.
    unsafe { launch.enqueue(&PTX) }
}

fn waits_of(result: Result<()>) -> Vec<Wait> {
    match result {
        Err(Error::TimedOut { limit: LIMIT, waits, .. }) => waits,
        other => panic!("{other:?}"),
    }
}

fn line_of(wait: &Wait) -> &'static str {
    assert!(wait.at.file.ends_with("kernels/src/lib.rs"), "{wait}");
    SOURCE.lines().nth(wait.at.line as usize - 1).unwrap()
}

fn assert_each_wait_is_named(target: u32) {
    let Some(device) = gpu() else { return };
    let device = device.with_target(target).with_time_limit(LIMIT);
    let obstacles = device.zeroed(3).unwrap();
    enqueue(device.launch(stuck_in_every_way(&obstacles)).grid(3).block(320)).unwrap();
    let mut waits = waits_of(device.synchronize());
    let waiting = |line: &str| Some(3 * line.split_once("// Waiting: ")?.1.parse::<u64>().ok()?);
    let expected = Vec::from_iter(SOURCE.lines().filter_map(waiting));
    assert_eq!(waits.iter().map(|wait| wait.threads).sum::<u64>(), expected.iter().sum());
    waits.sort_by_key(|wait| wait.at.line);
    assert_eq!(waits.len(), expected.len(), "{waits:#?}");
    for (warp, wait) in (0..).zip(&waits) {
        assert_eq!(Some(wait.threads), waiting(line_of(wait)), "{wait}");
        assert!(wait.at.thread[0] / 32 == warp && wait.at.block[0] < 3, "{wait}");
    }
    assert!(matches!(device.synchronize(), Err(Error::DeviceLost { .. })));
}

#[test]
fn each_wait_is_named_on_sm_75() {
    assert_each_wait_is_named(75);
}

#[test]
fn each_wait_is_named_on_sm_80() {
    assert_each_wait_is_named(80);
}

#[test]
fn a_deadlock_that_fills_the_gpu_counts_every_waiter() {
    let Some(device) = gpu() else { return };
    let count = device.zeroed(1).unwrap();
    let launch = device.launch(lock_across_a_barrier(&count)).grid(100_000).block(256);
    let resident = u64::from(launch.resident_blocks(&PTX).unwrap());
    enqueue(launch.time_limit(LIMIT)).unwrap();
    let waits = waits_of(count.to_vec().map(drop));
    let [wait] = &waits[..] else { panic!("{waits:?}") };
    assert!(line_of(wait).contains("count.at(0).lock()"), "{wait}");
    assert_eq!(wait.threads, resident * 256 - 1);
}

fn assert_spinning_ends(blocks: u32) {
    let Some(device) = gpu() else { return };
    let (word, _pinned) = (device.zeroed(1).unwrap(), device.pinned::<u32>(1).unwrap());
    enqueue(device.launch(spin(&word)).grid(blocks).block(1024).time_limit(LIMIT)).unwrap();
    drop(word);
    assert!(waits_of(device.synchronize()).is_empty());
}

#[test]
fn a_kernel_that_spins_by_itself_is_an_error_and_no_drop_blocks() {
    assert_spinning_ends(1);
}

#[test]
fn the_same_when_it_fills_the_gpu() {
    assert_spinning_ends(100_000);
}

#[test]
fn the_call_of_an_empty_loop_is_kept() {
    let Some(device) = gpu() else { return };
    enqueue(device.launch(halt_past(5)).block(32).time_limit(LIMIT)).unwrap();
    assert!(waits_of(device.synchronize()).is_empty());
}

#[test]
fn a_loop_with_no_effect_ends_only_by_its_condition() {
    let Some(device) = gpu() else { return };
    let out = device.zeroed(1).unwrap();
    enqueue(device.launch(count_to(5, &out))).unwrap();
    assert_eq!(out.to_vec().unwrap(), [5]);
    enqueue(device.launch(count_to(9, &out)).time_limit(LIMIT)).unwrap();
    assert!(waits_of(device.synchronize()).is_empty());
}

#[test]
fn time_behind_earlier_work_does_not_count() -> Result<()> {
    let Some(device) = gpu() else { return Ok(()) };
    let quick = || enqueue(device.launch(dawdle(1)).time_limit(LIMIT));
    quick()?;
    enqueue(device.launch(dawdle(1000)))?;
    (0..2000).try_for_each(|_| quick())?;
    device.synchronize()
}

#[test]
fn kernels_share_a_static_with_a_limit_and_without() -> Result<()> {
    let Some(device) = gpu() else { return Ok(()) };
    let out = device.zeroed(1)?;
    enqueue(device.launch(visit()).block(5))?;
    enqueue(device.launch(visit()).block(7).time_limit(LIMIT))?;
    enqueue(device.launch(count_visits(&out)))?;
    assert_eq!(out.to_vec()?, [12]);
    Ok(())
}
