//! What is particular to the simulator as a device.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use warpsync::check::{Options, explore};
use warpsync::{Device, Error, Result};
use warpsync_cases::faults::store_ranks;
use warpsync_kernels::{DynamicShared, Global, Group, block, kernel};

#[kernel]
fn write_the_last_word(mut memory: DynamicShared, words: usize) {
    let all = memory.take::<u32>(words);
    all.write(words - 1, block().rank() as u32);
}

#[test]
fn with_a_cards_limits_it_checks_a_kernel_with_100_kb_of_shared_memory() {
    let check = |options: &Options, threads: u32| {
        explore(2, options, |device| {
            let launch = device.launch(write_the_last_word(25_600)).shared_bytes(102_400);
            launch.grid(3).block(threads).simulate().map(drop)
        })
    };
    let card = Options::default().shared_bytes(227 << 10).memory_bytes(100);
    check(&card, 1).unwrap();
    assert!(check(&card, 2).unwrap_err().to_string().contains("race"));
    let on_the_oldest = check(&Options::default(), 1);
    assert!(matches!(on_the_oldest, Err(Error::TooMuchSharedMemory { limit: 65_536, .. })));

    let device = Device::simulator_with(card);
    let held = device.zeroed::<u8>(60).unwrap();
    assert!(matches!(device.zeroed::<u8>(60), Err(Error::OutOfMemory { available: 40, .. })));
    drop(held);
    device.zeroed::<u8>(100).unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn a_copy_that_the_host_has_no_room_for_is_an_error() {
    const NAME: &str = "simulator::a_copy_that_the_host_has_no_room_for_is_an_error";
    if std::env::var_os("IS_LIMITED").is_none() {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", r#"ulimit -v 2000000 && exec "$0" --exact "$1""#]);
        shell.arg(std::env::current_exe().unwrap()).arg(NAME).env("IS_LIMITED", "1");
        let output = shell.output().unwrap();
        return assert!(
            String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"),
            "{output:?}"
        );
    }
    let device = Device::simulator_with(Options::default().memory_bytes(1 << 31));
    let buffer = device.zeroed::<u32>(300_000_000).unwrap();
    for error in [buffer.to_vec().err(), device.pinned::<u32>(buffer.len()).err()] {
        assert!(matches!(error, Some(Error::OutOfHostMemory { requested: 1_200_000_000, .. })));
    }
    assert_eq!(buffer.read(9).unwrap(), 0);
}

#[kernel]
fn read_one(bytes: Global<u8>, index: usize) {
    bytes.read(index);
}

#[test]
fn a_copy_within_the_device_keeps_unwritten_bytes_unwritten() -> Result<()> {
    let device = Device::simulator();
    let (source, copy) = (device.unwritten::<u8>(200)?, device.zeroed(220)?);
    let written = [3..5, 60..131, 199..200];
    written.iter().try_for_each(|range| source.slice(range.clone())?.fill(1))?;
    copy.slice(12..210)?.copy_from_device(source.slice(2..)?)?;
    for index in 0..copy.len() {
        let is_written = !(12..210).contains(&index)
            || written.iter().any(|range| range.contains(&(index - 10)));
        let read = device.launch(read_one(&copy, index)).simulate();
        assert_eq!(read.is_ok(), is_written, "byte {index}: {read:?}");
    }
    Ok(())
}

#[test]
fn during_a_launch_its_own_thread_is_refused_and_others_wait() -> Result<()> {
    let device = Device::simulator();
    let (out, (copied, copies)) = (device.zeroed(3000)?, mpsc::channel());
    thread::scope(|scope| {
        let first = std::sync::Once::new();
        let meddle = |_| {
            first.call_once(|| {
                assert!(matches!(out.clear(), Err(Error::Busy)));
                scope.spawn(|| copied.send(out.to_vec()));
                assert!(copies.recv_timeout(Duration::from_millis(50)).is_err());
            })
        };
        device.launch(store_ranks(&out)).grid(3000).progress(&meddle).simulate()
    })?;
    assert!(copies.try_recv().expect("the other thread copied")?.into_iter().eq(0..3000));
    Ok(())
}
