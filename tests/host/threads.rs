//! One device and its buffers, used from many threads at once.

use std::sync::Barrier;
use std::thread;

use warpsync::verify::{self, Settings, Status};
use warpsync::{Buffer, Device, Error, Op, Pinned, Result, Slice};
use warpsync_cases::mutex::{count_with_mutex, count_with_no_lock};
use warpsync_kernels::Mutex;

use crate::common::devices;
use crate::run;

const THREADS: u32 = 8;
const ROUNDS: u32 = 20;

const _: fn() = || {
    fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Device, Buffer<Mutex<u32>>, Slice<u32>, Pinned<u32>, Error)>();
};

/// Starts all threads together, and gives what each returns.
fn on_each_thread<T: Send>(work: impl Fn(u32) -> Result<T> + Sync) -> Result<Vec<T>> {
    let (start, work) = (&Barrier::new(THREADS as usize), &work);
    thread::scope(|scope| {
        let spawn = |number| {
            scope.spawn(move || {
                start.wait();
                work(number)
            })
        };
        let threads: Vec<_> = (0..THREADS).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn launches_from_eight_threads_run_one_at_a_time() -> Result<()> {
    for device in devices() {
        let (locked, bare) = (device.zeroed(1)?, device.zeroed(1)?);
        on_each_thread(|_| {
            (0..ROUNDS).try_for_each(|_| {
                run(device.launch(count_with_mutex(&locked)).grid(10))?;
                run(device.launch(count_with_no_lock(&bare)))
            })
        })?;
        assert_eq!(locked.to_vec()?.remove(0).into_inner(), THREADS * ROUNDS * 10);
        assert_eq!(bare.to_vec()?, [THREADS * ROUNDS]);
    }
    Ok(())
}

#[test]
fn no_thread_sees_half_of_anothers_copy_or_fill() -> Result<()> {
    for device in devices() {
        let shared = device.zeroed::<[u32; 3]>(20_000)?;
        on_each_thread(|number| {
            (0..ROUNDS).try_for_each(|round| {
                match number % 2 {
                    0 => shared.fill([number, round, 1])?,
                    _ => shared.copy_from(&vec![[number, round, 1]; shared.len()])?,
                }
                let seen = shared.to_vec()?;
                assert!(seen.iter().all(|element| *element == seen[0]), "on {device}");
                Ok(())
            })
        })?;
    }
    Ok(())
}

#[test]
fn each_thread_gets_its_own_results_and_can_hand_its_buffers_on() -> Result<()> {
    for device in devices() {
        let made = on_each_thread(|number| {
            let len = 1000 + 3000 * number as usize;
            let (buffer, mut pinned) = (device.unwritten(len)?, device.pinned(len)?);
            for value in 1..4 {
                buffer.fill(value)?;
                assert_eq!(device.reduce(&buffer, number, Op::Sum)?, number + value * len as u32);
                device.inclusive_scan(&buffer, &buffer, Op::Sum)?;
            }
            let case = verify::case("grid-barrier").unwrap();
            let verdict = case.run(&device, &Settings::default().grid(3).block(40))?;
            assert_eq!(verdict.status, Status::Passed, "{verdict:?}");
            buffer.enqueue_copy_to(&mut pinned)?;
            Ok((buffer, pinned))
        })?;
        drop(device);
        for (buffer, pinned) in made {
            let expected: Vec<u32> = (1..=buffer.len() as u32).map(|count| 3 * count).collect();
            assert!(buffer.to_vec()? == expected && pinned.as_slice()? == expected);
        }
    }
    Ok(())
}
