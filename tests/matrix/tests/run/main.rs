//! Every way to wait or release, followed by every other and by every barrier and collective.
//!
//! `cargo test -p warpsync-matrix --features ptx`, or `--features cuda` for the GPU too.
//! `WARPSYNC_MATRIX=0/61` compiles the first of 61 slices of the whole product instead.

mod cases;
#[path = "../images/mod.rs"]
mod images;

use std::sync::Mutex;
use std::thread;

use cases::Case;
use images::{KNOWN, PAIRS};
use warpsync::{Device, Launch, Ptx};
use warpsync_matrix_known as known;

fn run(launch: Launch, ptx: &Ptx) -> warpsync::Result<()> {
    // SAFETY: the PTX is this source's, which the simulator checks.
    unsafe { launch.run(ptx) }
}

/// Shares the batches out among threads, each with a device of its own. `blocks` gives the grids
/// for the case with that number. An error may have lost the GPU, so there it ends the test.
fn check(batches: Vec<Vec<Case>>, open: impl Fn() -> Device + Sync, blocks: fn(usize) -> Vec<u32>) {
    let count: usize = batches.iter().map(Vec::len).sum();
    let (pending, failures) = (Mutex::new(batches.into_iter().enumerate()), Mutex::new(Vec::new()));
    let take = || pending.lock().unwrap().next();
    let work = || {
        let device = open();
        while let Some((number, batch)) = take() {
            for (at, case) in batch.iter().enumerate() {
                for blocks in blocks(number + at) {
                    let outcome = case.check(&device, blocks, |launch| run(launch, &PAIRS));
                    let is_lost = outcome.is_err() && !device.is_simulator();
                    if let Some(wrong) = outcome.unwrap_or_else(|error| Some(error.to_string())) {
                        let failure = format!("{case}, in {blocks} blocks on {device}: {wrong}");
                        failures.lock().unwrap().push(failure);
                    }
                    if is_lost {
                        return;
                    }
                }
            }
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().unwrap().get()).for_each(|_| drop(scope.spawn(work)));
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
    println!("{count} cases are right");
}

fn check_known(device: &Device) -> warpsync::Result<()> {
    let (count, turn) = (device.zeroed(1)?, device.zeroed(1)?);
    let (queue, popped) = (device.zeroed(1)?, device.zeroed(32)?);
    let (word, neighbours) = (device.zeroed(1)?, device.zeroed(32)?);
    let run = |launch| run(launch, &KNOWN);
    run(device.launch(known::pass_a_racing_turn(&word, &neighbours)).block(32))?;
    run(device.launch(known::count_in_a_cell(&count)).block(32))?;
    run(device.launch(known::pass_a_turn(&turn)).block(32))?;
    run(device.launch(known::fill_a_short_queue(&queue, &popped)).grid(2).block(32).cooperative())?;
    assert_eq!((count.read(0)?.into_inner(), turn.read(0)?.into_inner()), (32, 32));
    assert_eq!((popped.to_vec()?, word.read(0)?), (vec![7; 32], 32));
    assert!(neighbours.to_vec()?.into_iter().eq((0..32).map(|lane| lane ^ 1)));
    Ok(())
}

/// Two blocks take longer to check, so only every fifth case has them.
fn check_on_the_cpu(open: impl Fn() -> Device + Sync) -> warpsync::Result<()> {
    check_known(&open())?;
    let mut batches = cases::adjacent();
    batches.extend(cases::remaining().chunks(64).map(Vec::from));
    check(batches, open, |number| vec![if number % 5 == 0 { 2 } else { 1 }]);
    Ok(())
}

#[test]
fn from_the_source() -> warpsync::Result<()> {
    check_on_the_cpu(Device::simulator)
}

#[test]
#[cfg_attr(feature = "rust-cuda", ignore = "the interpreter refuses the PTX of Rust-CUDA")]
fn from_the_ptx_for_sm_75() -> warpsync::Result<()> {
    check_on_the_cpu(|| Device::interpreter().with_target(75))
}

#[test]
#[cfg_attr(feature = "rust-cuda", ignore = "the interpreter refuses the PTX of Rust-CUDA")]
fn from_the_ptx_for_sm_80() -> warpsync::Result<()> {
    check_on_the_cpu(|| Device::interpreter().with_target(80))
}

#[test]
#[cfg_attr(feature = "rust-cuda", ignore = "the interpreter refuses the PTX of Rust-CUDA")]
fn in_a_cluster_from_the_source_and_from_the_ptx_for_sm_90() {
    check(cases::clustered(), Device::simulator, |_| vec![2]);
    check(cases::clustered(), Device::interpreter, |_| vec![2]);
}

/// One test for all images, so that a hang is not blamed on a launch of another.
#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "the GPU was NOT tested: that needs `--features cuda`")]
fn on_a_gpu() -> warpsync::Result<()> {
    let open = || {
        let device = Device::cuda(0).expect("with the `cuda` feature, the test needs a GPU");
        device.with_time_limit(std::time::Duration::from_secs(20))
    };
    if open().info().capability >= Some(90) {
        check(cases::clustered(), open, |_| vec![2]);
    } else {
        println!("Clusters were NOT tested: they need sm_90");
    }
    for target in [75, 80] {
        println!("The image for sm_{target}");
        let open = || open().with_target(target);
        check_known(&open())?;
        check(cases::adjacent(), open, |_| vec![1, 2]);
        // Few batches, since the driver compiles this large kernel for each thread that takes one.
        check(cases::switched(6).chunks(4096).map(Vec::from).collect(), open, |_| vec![2]);
    }
    Ok(())
}
