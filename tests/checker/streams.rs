//! Faults between streams, and their mended forms, on the source and on the PTX.

use std::sync::Mutex;

use warpsync::check::{Cause, Enqueued, Fault, Options, Report, explore, explore_ptx};
use warpsync::{Buffer, Device, Error, Launch, Op, Result, ptx};
use warpsync_cases::mutex::{count_with_mutex, pairs_with_mutex_in_turns, pairs_with_spin_lock};
use warpsync_cases::streams::*;
use warpsync_kernels::Latch;

use super::support::{marked, report_of};

const SEEDS: u64 = 12;

#[track_caller]
fn enqueue(launch: Launch) -> Result<()> {
    // SAFETY: the device is a simulator.
    unsafe { launch.enqueue(&ptx::CASES) }
}

fn line(mark: &str) -> u32 {
    marked(include_str!("streams.rs"), mark)
}

/// Has `then` wait for what `first` has so far.
fn order(first: &Device, then: &Device) -> Result<()> {
    let event = first.event();
    first.record(&event).and_then(|()| then.wait_for(&event))
}

/// The test gets two streams, and whether to take its mended form, which must pass. The other's
/// reports are given, and each must come again from its replay.
#[track_caller]
fn reports(test: impl Fn(&Device, &Device, bool) -> Result<()> + Sync) -> [Report; 2] {
    [false, true].map(|is_ptx| {
        let run = |options: Options, is_mended| {
            let test = |device: &Device| test(device, &device.new_stream()?, is_mended);
            if is_ptx { explore_ptx(SEEDS, &options, test) } else { explore(SEEDS, &options, test) }
        };
        run(Options::default(), true).unwrap();
        let report = report_of(run(Options::default(), false));
        assert_eq!(report_of(run(Options::default().replay(&report.replay), false)), report);
        report
    })
}

fn both(test: impl Fn(&Device) -> Result<()> + Sync) -> [Result<()>; 2] {
    [explore(SEEDS, &Options::default(), &test), explore_ptx(SEEDS, &Options::default(), &test)]
}

/// The first fault is a race between the work of two marked lines. Gives its cause.
#[track_caller]
fn race_between(report: &Report, marks: [&str; 2]) -> Cause {
    let Fault::Race { first, second, cause, .. } = &report.faults[0] else { panic!("{report}") };
    let sides = [first, second].map(|side| side.by.launch.as_deref().expect("it is named"));
    let mut lines =
        sides.map(|Enqueued { source, replayed, .. }| replayed.as_ref().unwrap_or(source).line);
    lines.sort_unstable();
    assert_eq!(lines, marks.map(line), "{report}");
    assert_ne!(sides[0].stream, sides[1].stream);
    assert!(
        lines.iter().all(|line| report.to_string().contains(&format!("streams.rs:{line}:"))),
        "{report}"
    );
    *cause
}

fn add<'a>(stream: &'a Device, input: &'a Buffer<u32>, output: &'a Buffer<u32>) -> Launch<'a> {
    stream.launch(add_amount(input, output, 1)).grid(2).block(40)
}

#[test]
fn a_kernel_reads_what_another_stream_still_writes() {
    for report in reports(|one, other, is_mended| {
        let (a, b, c) = (one.zeroed(80)?, one.unwritten(80)?, one.unwritten(80)?);
        enqueue(add(one, &a, &b))?; // writer
        is_mended.then(|| order(one, other)).transpose()?;
        enqueue(add(other, &b, &c))?; // reader
        c.on(other)?.to_vec().map(|c| assert_eq!(c, [2; 80]))
    }) {
        assert_eq!(race_between(&report, ["writer", "reader"]), Cause::UnorderedStreams);
        let json = serde_json::to_value(&report).unwrap();
        assert_eq!(json["faults"][0]["kind"], "Race");
        assert_eq!(json["faults"][0]["cause"], "UnorderedStreams");
        assert_eq!(json["faults"][0]["first"]["by"]["launch"]["name"], "add_amount");
        assert_eq!(json["replay"], report.replay);
    }
}

#[test]
fn a_copy_or_an_operation_meets_a_kernel_of_another_stream() {
    type Work = fn(&Device, &Buffer<u32>) -> Result<()>;
    let works: [(&str, Work); 5] = [
        ("download", |stream, data| data.on(stream)?.to_vec().map(drop)), // download
        ("pinned", |stream, data| data.on(stream)?.enqueue_copy_from(&mut stream.pinned(80)?)), // pinned
        ("copy", |stream, data| stream.zeroed(80)?.copy_from_device(data)), // copy
        ("fill", |stream, data| data.on(stream)?.slice(79..)?.fill(3)),     // fill
        ("sum", |stream, data| stream.reduce(data, 0, Op::Sum).map(drop)),  // sum
    ];
    for (mark, work) in works {
        for report in reports(|one, other, is_mended| {
            let data = one.zeroed(80)?;
            enqueue(add(one, &data, &data))?; // kernel
            is_mended.then(|| order(one, other)).transpose()?;
            work(other, &data)
        }) {
            assert_eq!(race_between(&report, [mark, "kernel"]), Cause::UnorderedStreams);
        }
    }
}

#[test]
fn an_event_is_recorded_too_early_or_waited_for_too_soon() {
    for (early, cause) in [(true, Cause::EarlyEvent), (false, Cause::UnrecordedEvent)] {
        for report in reports(|one, other, is_mended| {
            let (data, event) = (one.zeroed(80)?, one.event());
            early.then(|| one.record(&event)).transpose()?; // early
            enqueue(add(one, &data, &data))?; // before
            is_mended.then(|| one.record(&event)).transpose()?;
            other.wait_for(&event)?; // wait
            one.record(&event)?;
            enqueue(add(other, &data, &data)) // after
        }) {
            assert_eq!(race_between(&report, ["before", "after"]), cause);
            let Fault::Race { repairs, .. } = &report.faults[0] else { unreachable!() };
            assert_eq!(repairs[0].by.source.line, line(if early { "early" } else { "wait" }));
        }
    }
}

#[test]
fn a_wait_for_one_stream_orders_nothing_of_another() {
    for report in reports(|one, other, is_mended| {
        let data = one.zeroed(80)?;
        enqueue(add(other, &data, &data))?; // left running
        if is_mended { other.synchronize() } else { one.synchronize() }?;
        enqueue(add(one, &data, &data)) // later
    }) {
        race_between(&report, ["left running", "later"]);
    }
}

#[test]
fn two_streams_or_a_graph_share_a_workspace() {
    for (is_graph, mark) in [(false, "second"), (true, "replay")] {
        for report in reports(|one, other, is_mended| {
            let (states, counts) =
                ([one.zeroed(4)?, one.zeroed(4)?], [one.zeroed(3)?, one.zeroed(3)?]);
            enqueue(one.launch(count_tiles(&states[0], &counts[0])).grid(3))?; // first
            let call = || count_tiles(&states[usize::from(is_mended)], &counts[1]);
            let second = || enqueue(other.launch(call()).grid(3)); // second
            let graph = is_graph.then(|| one.graph(second)).transpose()?;
            // SAFETY: the device is a simulator.
            graph.map_or_else(second, |graph| unsafe { other.replay(&graph) })?; // replay
            counts[1].on(other)?.to_vec().map(|counts| assert_eq!(counts, [0, 1, 2]))
        }) {
            race_between(&report, ["first", mark]);
        }
    }
}

#[test]
fn a_kernel_waits_for_a_launch_that_need_not_run_beside_it() {
    for (is_latch, waiter_is_first) in [(false, false), (false, true), (true, false), (true, true)]
    {
        for report in reports(|one, other, is_mended| {
            let (words, latch) = (one.zeroed(4)?, one.upload(&[Latch::new(1)])?);
            let [waiter, giver] = match is_latch {
                true => [true, false].map(|waits| use_latch(&latch, waits)),
                false => [follow_flag(&words, true), raise_flag(&words, true)],
            };
            let mut waiter = Some(|| enqueue(one.launch(waiter))); // waiter
            waiter.take_if(|_| waiter_is_first && !is_mended).map(|it| it()).transpose()?;
            enqueue(other.launch(giver))?; // giver
            is_mended.then(|| order(other, one)).transpose()?;
            waiter.map(|it| it()).transpose()?;
            other.synchronize().and_then(|()| one.synchronize())
        }) {
            assert!(matches!(report.faults[..], [Fault::Deadlock { .. }]), "{report}");
            let named = report.launch.iter().chain(&report.unfinished);
            assert!(named.map(|it| it.source.line).eq(["waiter", "giver"].map(line)), "{report}");
            assert!(report.to_string().contains("need not run two launches at the same time"));
        }
    }
}

#[test]
fn what_a_launch_acquires_from_another_is_passed_down_its_stream() {
    for report in reports(|one, other, is_mended| {
        let words = one.zeroed(4)?;
        enqueue(one.launch(raise_flag(&words, is_mended)))?; // raise
        enqueue(other.launch(follow_flag(&words, false)))?; // follow
        enqueue(other.launch(follow_follower(&words)))
    }) {
        assert_eq!(race_between(&report, ["raise", "follow"]), Cause::MissingRelease);
    }
}

#[test]
fn kernels_that_share_our_locks_are_clean() {
    let test = |device: &Device| {
        let streams = [device.clone(), device.new_stream()?, device.new_stream()?];
        let (count, choices) = (device.zeroed(1)?, device.zeroed(66)?);
        let (pairs, locks, words) = (device.zeroed(1)?, device.zeroed(1)?, device.zeroed(2)?);
        for stream in &streams {
            enqueue(stream.launch(count_with_mutex(&count)).grid(9))?;
            enqueue(stream.launch(pairs_with_mutex_in_turns(&choices, &pairs)).grid(2).block(33))?;
            enqueue(
                stream.launch(pairs_with_spin_lock(&choices, &locks, &words)).grid(2).block(33),
            )?;
        }
        streams.iter().try_for_each(Device::synchronize)?;
        assert_eq!(count.read(0)?.into_inner(), 27);
        assert_eq!((pairs.read(0)?.into_inner(), words.read(1)?), ([198; 2], 198));
        Ok(())
    };
    both(test).into_iter().for_each(Result::unwrap);
}

#[test]
fn launches_interleave_and_the_schedule_that_shows_it_is_shrunk() {
    let totals = Mutex::new(Vec::new());
    let test = |device: &Device| {
        let (other, count) = (device.new_stream()?, device.zeroed(1)?);
        [device, &other]
            .into_iter()
            .try_for_each(|it| enqueue(it.launch(load_then_store(&count))))?;
        other.synchronize()?;
        let total = count.read(0)?;
        totals.lock().unwrap().push(total);
        // An index out of bounds stands for the user's assertion, and has a report.
        let launch =
            device.launch(warpsync_cases::faults::store_ranks(count.slice(..total as usize - 1)?));
        launch.simulate().map(drop)
    };
    // With no stale loads, only a switch between a load and its store can lose an update.
    let options = Options::default().checked(false);
    let Err(Error::OutOfBounds { at, .. }) = explore(40, &options, test) else {
        panic!("no update was lost")
    };
    let replay = at.report.unwrap().replay;
    assert!(replay.contains('-') && replay.split(',').count() <= 2, "{replay}");
    assert!(explore(1, &options.replay(&replay), test).is_err());
    assert!(totals.lock().unwrap().contains(&2));
}

#[test]
fn work_from_before_the_second_stream_must_be_followed() {
    let test = |is_mended: bool| {
        move |device: &Device| {
            let (data, apart) = (device.zeroed(80)?, device.zeroed(80)?);
            enqueue(add(device, &data, &data))?; // alone
            let other = device.new_stream()?;
            enqueue(add(&other, &apart, &apart))?;
            is_mended.then(|| order(device, &other)).transpose()?;
            enqueue(add(&other, &data, &data)) // too late
        }
    };
    both(test(true)).into_iter().for_each(Result::unwrap);
    for text in both(test(false)).map(|result| report_of(result).to_string()) {
        assert!(
            ["alone", "too late"]
                .iter()
                .all(|it| text.contains(&format!("streams.rs:{}:", line(it)))),
            "{text}"
        );
    }
}

#[test]
fn a_failure_drops_what_follows_it_and_each_stream_that_lost_work_hears_of_it() -> Result<()> {
    let one = Device::simulator();
    let (other, data) = (one.new_stream()?, one.zeroed(1)?);
    enqueue(one.launch(warpsync_cases::faults::panic_in_one_thread(0)))?;
    order(&one, &other)?;
    data.on(&other)?.fill(5)?;
    for stream in [&one, &other] {
        assert!(matches!(stream.synchronize(), Err(Error::Panic { .. })));
        stream.synchronize()?;
    }
    assert_eq!(one.reduce(&data, 1, Op::Sum)?, 1);
    Ok(())
}

/// Any safe calls, on any streams, give what they give on one.
#[test]
fn safe_work_is_ordered_among_itself() {
    let run = |streams: &[Device], seed: u64| -> Result<Vec<u32>> {
        let (mut rng, mut seen) = (fastrand::Rng::with_seed(seed), Vec::new());
        let (mut data, mut pinned) =
            (streams[0].upload(&Vec::from_iter(0..16_u32))?, streams[0].pinned(16)?);
        for step in 0..30 {
            let (stream, start) = (&streams[rng.usize(..6) % streams.len()], rng.usize(..=4));
            let [low, high] = [start, start + 8].map(|at| data.on(stream)?.slice(at..at + 4));
            let (low, high) = if rng.bool() { (low?, high?) } else { (high?, low?) };
            match rng.u32(..8) {
                0 => low.fill(step)?,
                1 => low.copy_from_device(high)?,
                2 => low.enqueue_copy_to(&mut *pinned.slice(start..)?)?,
                3 => low.enqueue_copy_from(&mut *pinned.slice(start..)?)?,
                4 => seen.extend(pinned.slice(start..start + 2)?.as_slice()?),
                5 if step % 4 == 0 => stream.inclusive_scan(low, high, Op::Max)?,
                6 => seen.extend(low.to_vec()?),
                _ => {
                    let moved = stream.unwritten(16)?;
                    moved.copy_from_device(&data)?;
                    data = moved;
                }
            }
        }
        Ok([seen, data.to_vec()?, pinned.as_slice()?.into()].concat())
    };
    for seed in 0..12 {
        let expected = run(&[Device::simulator()], seed).unwrap();
        let test = |device: &Device| {
            let streams = [device.clone(), device.new_stream()?, device.new_stream()?];
            run(&streams, seed).map(|seen| assert_eq!(seen, expected))
        };
        explore(5, &Options::default(), test).unwrap();
    }
}
