//! Warnings are kept under every seed, and seen once in a test that passes.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use warpsync::check::{Options, explore};
use warpsync::{Device, Result};
use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::*;

use super::support::run;

/// What one of these tests shows, alone in a process, when the harness captures its output.
fn shown_by(test: &str) -> String {
    let output = Command::new(std::env::current_exe().unwrap()).arg(test).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("ok. 1 passed"));
    String::from_utf8(output.stderr).unwrap()
}

/// The schedule decides which thread skips the barrier.
#[kernel]
fn first_skips_the_barrier(count: Global<u32>) {
    if count.atomic(0).fetch_add(1, Relaxed) != 0 {
        block().sync();
    }
}

#[test]
fn every_seed_has_its_warnings() -> Result<()> {
    let warnings = AtomicU32::new(0);
    explore(16, &Options::default(), |device| {
        let count = device.zeroed(1)?;
        let outcome = device.launch(first_skips_the_barrier(&count)).block(8).simulate()?;
        warnings.fetch_add(outcome.warnings.len() as u32, Ordering::Relaxed);
        Ok(())
    })?;
    assert_eq!(warnings.into_inner(), 16);
    Ok(())
}

#[test]
fn a_warning_is_seen_once() {
    let shown = shown_by("every_seed_has_its_warnings");
    assert_eq!(shown.matches("warning: threads exited before").count(), 1, "{shown}");
}

#[kernel]
fn write_ranks(out: Global<u32>) {
    out.write(block().rank(), block().rank() as u32);
}

#[test]
fn a_download_of_a_half_written_buffer_passes() -> Result<()> {
    explore(4, &Options::default(), |device| {
        let half = device.unwritten(8)?;
        run(device, write_ranks(&half), [1, 5])?;
        assert_eq!(half.to_vec()?[..5], [0, 1, 2, 3, 4]);
        Ok(())
    })
}

#[test]
fn downloads_of_what_was_written_pass() -> Result<()> {
    let device = Device::simulator();
    let half = device.unwritten(8)?;
    run(&device, write_ranks(&half), [1, 5])?;
    assert_eq!(half.slice(..5)?.to_vec()?, [0, 1, 2, 3, 4]);
    // A lock has padding.
    assert_eq!(device.upload(&[Mutex::<u8>::new(7)])?.read(0)?.into_inner(), 7);
    Ok(())
}

#[test]
fn only_a_download_of_unwritten_bytes_is_warned_of() {
    let shown = shown_by("a_download_of_a_half_written_buffer_passes");
    assert_eq!(shown.matches("warning: copy to the host of memory").count(), 1, "{shown}");
    assert!(shown.contains("number 5 of the 8") && shown.contains("`out` of kernel `write_ranks`"));
    assert_eq!(shown_by("downloads_of_what_was_written_pass"), "");
}
