//! Pipelines and barriers in the shapes that the conformance cases lack, and their bad arguments.
//! `tests/compiler` has the mistakes that the checker reports, from the source and from the PTX.

use warpsync::check::{BarrierError, Cause, Fault, Options};
use warpsync::{Device, Ptx, Result, ptx};
use warpsync_cases::overlap::{copy_to_a_crowded_barrier, split_barrier_in_shared_memory};
use warpsync_kernels::pipeline::*;
use warpsync_kernels::*;

use super::support::{clean, faults, options, run};

/// The words of a tile.
const WIDTH: usize = 4;

/// Folds each tile's last word into a number that depends on their order.
fn digest<const STAGES: usize>(group: impl Group, input: Global<u32>, memory: Shared<u32>) -> u32 {
    let mut digest = 0;
    Pipeline::<u32, STAGES>::new(memory.slice(0..STAGES * WIDTH)).run(
        group,
        input.len() / WIDTH,
        |tile, stage| stage.copy_from(input.slice(tile * WIDTH..(tile + 1) * WIDTH)),
        |_, tile| digest = 2 * digest + tile.read(WIDTH - 1),
    );
    digest
}

/// Pipelines of several depths follow one another in the same memory, and then two run at once.
#[kernel]
fn of_each_group(
    input: Global<u32>,
    expected: u32,
    #[shared(16 * WIDTH)] memory: Shared<u32>,
    barrier: NamedBarrier,
) {
    assert_eq!(digest::<1>(block(), input, memory), expected);
    assert_eq!(digest::<2>(block(), input, memory), expected);
    assert_eq!(digest::<16>(block(), input, memory), expected);
    let (front, back) = memory.split_at(8 * WIDTH);
    match barrier.among([0, 2]) {
        Some(warps) => assert_eq!(digest::<3>(warps, input, front), expected),
        None => assert_eq!(digest::<4>(warp(), input, back), expected),
    }
}

fn run_each_group(device: &Device, tiles: u32) -> Result<()> {
    let words = Vec::from_iter(0..tiles * WIDTH as u32);
    let expected = words.chunks(WIDTH).fold(0, |digest, tile| 2 * digest + tile[WIDTH - 1]);
    run(device, of_each_group(&device.upload(&words)?, expected), [2, 67])
}

#[test]
fn a_pipeline_has_any_depth_and_any_group() {
    for tiles in [0, 1, 2, 18] {
        clean(|device| run_each_group(device, tiles));
    }
    run_each_group(&Device::simulator_with(Options::default().checked(false)), 18).unwrap();
}

/// Two threads take turns to count.
#[kernel]
fn take_turns(barrier: Global<SplitBarrier>, count: Global<u32>, first: u32, phases: u32) {
    for phase in first..first + phases {
        if phase as usize % 2 == grid().rank() {
            count.write(0, count.read(0) + 1);
        }
        _ = barrier.at(0).arrive();
        barrier.at(0).wait_for_phase(phase);
    }
}

#[test]
fn phases_go_on_from_one_launch_to_the_next_and_past_16_bits() -> Result<()> {
    let device = Device::simulator();
    let (barrier, count) = (device.upload(&[SplitBarrier::new(2)])?, device.zeroed(1)?);
    for [first, phases] in [[0, 3], [3, 66_000]] {
        run(&device, take_turns(&barrier, &count, first, phases), [2, 1])?;
        assert_eq!(count.read(0)?, first + phases);
    }
    Ok(())
}

/// The line, with a trap if it takes a count of an `mbarrier` out of PTX's range. On the interpreter,
/// the barrier's word has 24 bits of arrivals, and then 24 of the number expected.
fn with_range_check(line: &str) -> String {
    let counts = |word: &str| {
        format!(
            "{{ .reg .b64 %arrived, %expected; .reg .pred %out; {word}; bfe.u64 %expected, %arrived, 24, 24;"
        )
    };
    match Vec::from_iter(line.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty()))[..] {
        ["mbarrier.arrive_drop.shared.b64", found, _] => {
            let counts = counts(&format!("mov.b64 %arrived, {found}"));
            format!("{line}\n{counts} setp.eq.u64 %out, %expected, 1; @%out trap; }}\n")
        }
        ["cp.async.mbarrier.arrive.shared.b64", at] => {
            let counts = counts(&format!("ld.relaxed.cta.shared.b64 %arrived, {at}"));
            format!(
                "{counts} and.b64 %arrived, %arrived, 0xffffff; add.u64 %arrived, %arrived, 0xfffff; \
                 setp.ge.u64 %out, %expected, %arrived; @%out trap; }}\n{line}\n"
            )
        }
        _ => format!("{line}\n"),
    }
}

#[test]
fn an_mbarrier_never_expects_nobody_nor_has_too_many_pending() -> Result<()> {
    let shipped = ptx::CASES.text(80).expect("host/generated/ is stale");
    let text = String::from_iter(shipped.lines().map(with_range_check));
    assert!(text.contains("setp.eq.u64 %out") && text.contains("setp.ge.u64 %out"));
    let (checked, device) = (Ptx::new(vec![(80, &*text.leak())].leak()), Device::interpreter());
    let (words, pairs) = (device.zeroed(1024)?, device.zeroed(40)?);
    device.launch(split_barrier_in_shared_memory(&words)).block(40).interpret(&checked)?;
    let crowded = copy_to_a_crowded_barrier(words.slice(0..40)?, &pairs, false);
    device.launch(crowded).block(40).interpret(&checked).map(drop)
}

#[kernel]
fn misuse(
    which: u32,
    data: Global<u32>,
    narrow: Global<SplitBarrier<scope::Block>>,
    #[shared(8)] memory: Shared<u32>,
    #[shared(4)] barriers: Shared<SplitBarrier<scope::Block>>,
    named: NamedBarrier,
) {
    let split = |producers, len| {
        Pipeline::<u32, 2>::new(memory).split(producers, barriers.slice(0..len));
    };
    let is_first = grid().rank() == 0;
    match which {
        0 => _ = named.among([0, 2]),
        1 => barriers.at(0).init(0),
        2 => barriers.at(0).init(1 << 20),
        3 => copy_async(block(), data, data),
        4 => copy_async(block(), memory.slice(0..4), memory.slice(4..8)),
        5 => copy_async(block(), memory.slice(0..7), data),
        6 => _ = Pipeline::<u32, 3>::new(memory),
        7 => split(0, 4),
        8 => split(2, 4),
        9 => split(1, 3),
        10 if !is_first => split(1, 4),
        11 if !is_first => _ = digest::<2>(block(), data, memory),
        12 if is_first => {
            copy_async_alone(memory, data);
            data.write(7, 1);
            wait_all_copies();
        }
        13 if is_first => {
            copy_async_alone(memory, data);
            copy_async_alone(memory, data);
            wait_all_copies();
        }
        14 if is_first => (0..2).for_each(|_| barriers.at(0).init(1)),
        15 if block().rank() == 0 => narrow.at(0).arrive_and_wait(),
        _ => {}
    }
}

fn misused(device: &Device, which: u32) -> Result<()> {
    let (data, narrow) = (device.zeroed(8)?, device.upload(&[SplitBarrier::new(2)])?);
    run(device, misuse(which, &data, &narrow), [if which == 15 { 2 } else { 1 }, 64])
}

#[test]
fn a_bad_argument_is_named_at_the_callers_line() {
    for (which, text) in (0..).zip([
        "a warp that the block lacks",
        "from 1 to 2^20 - 1 threads",
        "from 1 to 2^20 - 1 threads",
        "from global to shared memory",
        "from global to shared memory",
        "out of bounds",
        "not a whole number of stages",
        "a warp of producers and one of consumers",
        "a warp of producers and one of consumers",
        "two barriers for each stage",
        "has exited",
        "has exited",
    ]) {
        let error = misused(&Device::simulator_with(options()), which).unwrap_err().to_string();
        assert!(error.contains(text), "{which}: {error}");
        let first_place = error.lines().find(|line| line.contains(".rs:")).unwrap();
        assert!(first_place.contains("overlap.rs"), "{which}: {error}");
    }
}

#[track_caller]
fn is_reported(which: u32, expected: fn(&Fault) -> bool) {
    for fault in faults(options(), |device| misused(device, which)) {
        assert!(expected(&fault), "{fault}");
    }
}

#[test]
fn a_copy_races_with_a_write_of_its_source_and_with_another_copy() {
    is_reported(
        12,
        |it| matches!(it, Fault::Race { cause: Cause::UnawaitedCopy, place, .. } if !place.shared),
    );
    is_reported(
        13,
        |it| matches!(it, Fault::Race { first, second, .. } if first.copy && second.copy),
    );
}

#[test]
fn a_split_barrier_is_initialized_once_and_keeps_to_its_scope() {
    is_reported(14, |it| {
        matches!(it, Fault::BarrierMisuse { error: BarrierError::InitializedTwice, .. })
    });
    is_reported(15, |it| matches!(it, Fault::Race { cause: Cause::ScopeTooNarrow, .. }));
}

/// The thread that ends a phase arms the next one afterwards, and the others may be well ahead by then.
#[test]
fn phases_may_end_before_their_count_is_armed() {
    /// Each phase has two threads of its own. In the last but one, one of those drops out.
    #[kernel]
    fn relay(barriers: Global<SplitBarrier>, turns: Global<u32>) {
        let (phase, barrier) = (grid().rank() as u32 / 2, barriers.at(0));
        turns.atomic(0).wait_until(|turn| turn >= phase, atomic::Acquire);
        match grid().rank() {
            8 => barrier.arrive_and_drop(),
            rank if rank % 2 == 0 && rank < 10 => _ = barrier.arrive(),
            10 => {}
            _ => {
                barrier.arrive_and_wait();
                turns.atomic(0).fetch_add(1, atomic::Release);
            }
        }
    }
    warpsync::check::explore(300, &options(), |device| {
        let (barriers, turns) = (device.upload(&[SplitBarrier::new(2)])?, device.zeroed(1)?);
        device.launch(relay(&barriers, &turns)).grid(12).cooperative().simulate()?;
        turns.read(0).map(|turns| assert_eq!(turns, 6))
    })
    .unwrap();
}
