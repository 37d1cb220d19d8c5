//! Queues that are closed, or that should have been.

use warpsync::{Device, Result};
use warpsync_kernels::*;

#[kernel]
fn drain(queue: GlobalQueue<u64>, sum: Global<u64>, closes: bool) {
    if closes {
        queue.close();
        assert_eq!(queue.try_push(9), Err(9));
    }
    while let Some(item) = queue.recv() {
        sum.atomic(0).fetch_add(item, atomic::Relaxed);
    }
}

#[kernel]
fn push(queue: GlobalQueue<u64>) {
    queue.push(grid().rank() as u64);
}

#[test]
fn a_closed_queue_gives_what_it_has_and_takes_no_more_until_it_is_reset() -> Result<()> {
    let device = Device::simulator();
    let (queue, sum) = (device.queue(3, &[1, 20, 300])?, device.zeroed(1)?);
    device.launch(drain(&queue, &sum, true)).grid(2).block(3).simulate()?;
    assert_eq!((sum.read(0)?, queue.capacity(), queue.to_vec()?), (321, 4, vec![]));

    let refusal = device.launch(push(&queue)).simulate().unwrap_err().to_string();
    assert!(refusal.contains("the queue is closed") && refusal.contains("closing.rs"), "{refusal}");
    queue.reset(&[7])?;
    device.launch(push(&queue)).block(1).simulate()?;
    assert_eq!(queue.to_vec()?, [7, 0]);
    Ok(())
}

#[test]
fn a_queue_that_is_never_closed_is_reported_with_the_line_that_waits() -> Result<()> {
    let device = Device::simulator();
    let (queue, sum) = (device.queue(3, &[1])?, device.zeroed(1)?);
    let report = device.launch(drain(&queue, &sum, false)).block(2).simulate().unwrap_err();
    assert!(report.to_string().contains("closing.rs:12"), "{report}");
    Ok(())
}
