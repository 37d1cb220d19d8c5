//! Graphs that a device records itself.

use std::thread;
use std::time::Duration;

use warpsync::{Device, Error, Graph, Op, Order, Result};
use warpsync_cases::streams::{add_amount, rotate_rounds};

use crate::common::devices;
use crate::{enqueue, run};

fn replay(stream: &Device, graph: &Graph) -> Result<()> {
    // SAFETY: each test orders its streams, and holds no reference into pinned memory.
    unsafe { stream.replay(graph) }
}

#[test]
fn a_graph_runs_only_when_replayed_and_keeps_alive_what_it_uses() -> Result<()> {
    for device in devices() {
        let (mut pinned, total) = (device.pinned::<u32>(6)?, device.zeroed(1)?);
        let graph = device.graph(|| {
            let (data, sums) = (device.unwritten(6)?, device.zeroed(6)?);
            data.enqueue_copy_from(&mut pinned)?;
            enqueue(device.launch(add_amount(&sums, &sums, 1)).block(6))?;
            device.sort(&data, &data, Order::descending())?;
            enqueue(device.launch(rotate_rounds(&data, 1)).grid(3).block(2))?;
            device.inclusive_scan(&data, &data, Op::Sum)?;
            device.reduce_into(&sums, &total, 0, Op::Sum)?;
            data.enqueue_copy_to(&mut pinned)
        })?;
        assert_eq!(total.read(0)?, 0);
        for stream in [device.clone(), device.new_stream()?, device.clone()] {
            pinned.as_mut_slice()?.copy_from_slice(&[3, 1, 6, 2, 5, 4]);
            replay(&stream, &graph)?;
            // Neither can take the graph's memory.
            device.free_workspace();
            device.unwritten::<u32>(6)?.fill(99)?;
            assert_eq!(
                (pinned.as_slice()?, total.read(0)?),
                (&[5, 9, 12, 14, 15, 21][..], 6),
                "on {device}"
            );
        }
        replay(&device, &graph)?;
        drop((graph, pinned));
        device.synchronize()?;
    }
    Ok(())
}

#[test]
fn replays_of_one_graph_follow_each_other_on_any_streams() -> Result<()> {
    for device in devices() {
        let (other, data) = (device.new_stream()?, device.zeroed(4)?);
        let graph = device.graph(|| enqueue(other.launch(add_amount(&data, &data, 1)).block(4)))?;
        [&other, &device].into_iter().cycle().take(50).try_for_each(|it| replay(it, &graph))?;
        assert_eq!(data.to_vec()?, [50; 4]);
        replay(&device, &device.graph(|| Ok(()))?)?;
        assert!(matches!(replay(&Device::simulator(), &graph), Err(Error::WrongDevice { .. })));
    }
    Ok(())
}

#[test]
fn what_a_graph_cannot_hold_is_refused_and_leaves_no_trace() -> Result<()> {
    for device in devices() {
        let (data, wide, empty) = (device.zeroed(4)?, device.zeroed(2)?, device.graph(|| Ok(()))?);
        let (map, huge) = (device.hash_map::<u32, u32>(4)?, device.zeroed(1)?);
        let add = || device.launch(add_amount(&data, &data, 1)).block(4);
        let graph = device.graph(|| {
            let refused = [
                run(add()),
                enqueue(add().time_limit(Duration::from_secs(1))),
                data.copy_from(&[7; 4]),
                data.to_vec().map(drop),
                huge.fill(std::array::from_fn::<u8, 129, _>(|index| index as u8)),
                device.reduce(&data, 0, Op::Sum).map(drop),
                map.insert(&data, &data),
                device.synchronize(),
                device.time(|| Ok(())).map(drop),
                device.record(&device.event()),
                device.graph(|| Ok(())).map(drop),
                replay(&device, &empty),
            ];
            assert!(
                refused.iter().all(|it| matches!(it, Err(Error::Captured { .. }))),
                "{refused:?}"
            );
            // Another thread's work is not recorded.
            thread::scope(|scope| scope.spawn(|| data.copy_from(&[2; 4])).join().unwrap())?;
            wide.fill(0.1_f64).and_then(|()| enqueue(add()))
        })?;
        (0..2).try_for_each(|_| replay(&device, &graph))?;
        assert_eq!((data.to_vec()?, wide.to_vec()?, map.count()?), (vec![4; 4], vec![0.1; 2], 0));
        assert!(device.graph(|| data.slice(9..).map(drop)).is_err());
        device.synchronize()?;
    }
    Ok(())
}

#[test]
fn each_replay_reports_what_its_operations_refuse() -> Result<()> {
    for device in devices() {
        let (data, count) = (device.zeroed::<u32>(4)?, device.zeroed(1)?);
        let graph = device.graph(|| device.inclusive_scan(data.up_to(&count), &data, Op::Sum))?;
        for len in [5, 4, 6] {
            count.fill(len)?;
            let result = replay(&device, &graph).and_then(|()| device.synchronize());
            assert_eq!(matches!(result, Err(Error::CountTooLarge { .. })), len > 4, "{result:?}");
        }
    }
    Ok(())
}
