//! The cell lock, the queue, and the combiner's block and merged forms: the kernels that the mutation
//! test breaks, what each type does not order, and what misuse gives.

use warpsync::check::Fault;
use warpsync::{Device, Error};
use warpsync_cases::combiner::OddDigest;
use warpsync_cases::combiner_forms::{Maps, Mixer};
use warpsync_kernels::collective::GlobalVec;
use warpsync_kernels::*;

use super::primitives::bump;
use super::support::{clean, faults, options, run};

const SCRATCH: usize = Combiner::<Mixer>::block_scratch(64);

#[kernel]
pub fn cell_lock(small: Global<CellLock<u32>>, wide: Global<CellLock<[u32; 3]>>) {
    *small.at(0).try_lock().unwrap_or_else(|| small.at(0).lock()) += 1;
    wide.at(0).with_lock(|words| *words = words.map(|word| word + 1));
}

#[kernel]
pub fn fenced_cell_lock(lock: Global<FencedCellLock<[u32; 2]>>, data: Global<u32>) {
    let lock = lock.at(0);
    lock.with_lock(|_| bump(data, 0));
    let _guard = lock.try_lock().unwrap_or_else(|| lock.lock());
    bump(data, 0);
}

/// Each thread bumps a word of its own, and hands it on by its index, twice.
#[kernel]
pub fn queues(
    small: Global<BoundedQueue<u32, 2>>,
    wide: Global<BoundedQueue<[u32; 2], 2>>,
    data: Global<u32>,
) {
    let (small, wide, own) = (small.at(0), wide.at(0), grid().rank() as u32);
    bump(data, own as usize);
    small.try_push(own).unwrap_or_else(|own| small.push(own));
    let other = small.try_pop().unwrap_or_else(|| small.pop());
    bump(data, other as usize);
    wide.push([other; 2]);
    bump(data, wide.pop()[1] as usize);
}

/// Lane 0 draws the tickets for both lanes when they call together.
#[kernel]
pub fn tries_after_own_pushes(queue: Global<BoundedQueue<u32, 4>>) {
    let (queue, is_second) = (queue.at(0), warp().lane() == 1);
    if is_second {
        queue.push(7);
    }
    warp().any(true);
    assert_eq!(warp().count(queue.try_pop().is_some()), 1);
    warp().sync();
    queue.push(8);
    assert!(!is_second || queue.try_pop().is_some());
}

/// One lane counts for both.
#[kernel]
pub fn own_append_is_counted(elements: Global<u32>, pushes: Global<u64>) {
    let index = GlobalVec::new(elements, pushes.atomic(0)).push(1).unwrap();
    assert!(pushes.atomic(0).load(atomic::Relaxed) > index as u64);
}

#[kernel]
pub fn combiner_by_blocks(
    mixer: Global<Combiner<Mixer, 2>>,
    #[shared(SCRATCH)] scratch: Shared<u32>,
) {
    let (team, key) = (block().using(scratch), grid().rank() as u32);
    let request = (block().rank() % 32 < 4).then_some(key);
    mixer.at(0).apply_block(team, request);
    mixer.at(0).apply_block_by_warp(team, request);
    overwrite(scratch);
}

#[kernel]
pub fn merging_combiner(maps: Global<Combiner<Maps, 4>>, #[shared(SCRATCH)] scratch: Shared<u32>) {
    let (maps, request) = (maps.at(0), [1, 3, grid().rank() as u32]);
    maps.apply_warp_merged(Some(request));
    if block().rank() == 0 {
        maps.apply(request);
    }
    maps.apply_block_merged(block().using(scratch), Some(request));
    overwrite(scratch);
}

/// The scratch is free once a call has returned.
fn overwrite(scratch: Shared<u32>) {
    if block().rank() == 0 {
        (0..scratch.len()).for_each(|word| scratch.write(word, 0));
    }
}

fn all_race(test: impl Fn(&Device) -> warpsync::Result<()>) {
    for fault in faults(options(), test) {
        assert!(matches!(fault, Fault::Race { .. }), "{fault:?}");
    }
}

#[test]
fn only_a_fenced_cell_lock_orders_other_memory() {
    fn count<const FENCED: bool>(
        lock: &CellLock<u32, scope::Device, FENCED>,
        data: Global<u32>,
        in_turns: bool,
    ) {
        if in_turns {
            return lock.with_lock(|_| bump(data, 0));
        }
        let _guard = lock.lock();
        bump(data, 0);
    }
    #[kernel]
    fn bare(lock: Global<CellLock<u32>>, data: Global<u32>, in_turns: bool) {
        count(lock.at(0), data, in_turns);
    }
    #[kernel]
    fn fenced(lock: Global<FencedCellLock<u32>>, data: Global<u32>, in_turns: bool) {
        count(lock.at(0), data, in_turns);
    }
    // Between blocks, and between the lanes of one warp.
    for (shape, in_turns) in [([2, 1], false), ([1, 2], false), ([2, 1], true), ([1, 2], true)] {
        all_race(|device| {
            run(device, bare(&device.zeroed(1)?, &device.zeroed(1)?, in_turns), shape)
        });
        clean(|device| {
            run(device, fenced(&device.zeroed(1)?, &device.zeroed(1)?, in_turns), shape)
        });
    }
}

#[test]
fn a_block_scope_does_not_reach_another_block() {
    #[kernel]
    fn cell(lock: Global<CellLock<u32, scope::Block>>) {
        *lock.at(0).lock() += 1;
    }
    #[kernel]
    fn queue(queue: Global<BoundedQueue<u32, 4, scope::Block>>) {
        queue.at(0).push(1);
    }
    all_race(|device| run(device, cell(&device.zeroed(1)?), [2, 1]));
    all_race(|device| run(device, queue(&device.zeroed(1)?), [2, 1]));
}

#[test]
fn a_merged_request_publishes_no_other_memory() {
    #[kernel]
    fn hand_on(maps: Global<Combiner<Maps>>, data: Global<u32>) {
        data.write(grid().rank(), 1);
        if let Some([1, _]) = maps.at(0).apply_warp_merged(Some([1, 1, 0])) {
            data.read(1 - grid().rank());
        }
    }
    all_race(|device| run(device, hand_on(&device.zeroed(1)?, &device.zeroed(2)?), [1, 2]));
}

#[test]
fn waiting_for_what_nobody_supplies_is_a_deadlock() {
    #[kernel]
    fn stuck(lock: Global<CellLock<[u32; 2]>>, queue: Global<BoundedQueue<u8, 2>>, how: u32) {
        match how {
            0 => drop([lock.at(0).lock(), lock.at(0).lock()]),
            1 => _ = queue.at(0).pop(),
            _ => (0..3).for_each(|item| queue.at(0).push(item)),
        }
    }
    for how in 0..3 {
        let test = |it: &Device| run(it, stuck(&it.zeroed(1)?, &it.zeroed(1)?, how), [1, 1]);
        for fault in faults(options(), test) {
            assert!(matches!(fault, Fault::Deadlock { .. }), "{fault:?}");
        }
    }
}

#[test]
fn a_blocks_call_names_its_misuse() {
    #[kernel]
    fn misuse(
        maps: Global<Combiner<Maps, 4>>,
        how: u32,
        merges: bool,
        #[shared(SCRATCH)] scratch: Shared<u32>,
    ) {
        let is_odd_one = block().rank() == 33;
        if how == 0 && is_odd_one {
            return;
        }
        let team = block().using(if how == 1 { scratch.slice(0..40) } else { scratch });
        let (maps, request) = (maps.at(usize::from(how == 2 && is_odd_one)), Some([1; 3]));
        if merges {
            maps.apply_block_merged(team, request)
        } else {
            maps.apply_block(team, request)
        };
    }
    let device = Device::simulator_with(options());
    for (how, cause) in (0..).zip(["exited", "scratch memory is too small", "different combiners"])
    {
        for merges in [false, true] {
            let result = run(&device, misuse(&device.zeroed(2).unwrap(), how, merges), [1, 40]);
            let report = match result {
                Err(Error::Panic { at, .. }) => at.report.unwrap(),
                Err(Error::Check(report)) => *report,
                other => panic!("{cause}: {other:?}"),
            };
            let names_the_call = |fault: &Fault| {
                matches!(fault, Fault::Panic { message, file, .. }
                    if message.contains(cause) && file.ends_with("structures.rs"))
            };
            assert!(report.faults.iter().any(names_the_call), "{report}");
        }
    }
}

#[test]
fn the_stated_scratch_is_enough_wherever_it_starts() {
    const BLOCK: usize = Combiner::<OddDigest>::block_scratch(37);
    const MERGED: usize = Combiner::<Maps>::merged_scratch();
    #[kernel]
    fn tight(
        digest: Global<Combiner<OddDigest, 4>>,
        maps: Global<Combiner<Maps, 4>>,
        #[shared(BLOCK + MERGED + 3)] scratch: Shared<u32>,
    ) {
        for start in 0..4 {
            let (first, second) = scratch.slice(start..start + BLOCK + MERGED).split_at(BLOCK);
            digest.at(0).apply_block(block().using(first), Some([1; 7]));
            maps.at(0).apply_block_merged(block().using(second), Some([1, 1, 2]));
        }
    }
    let device = Device::simulator();
    let (digest, maps) = (device.zeroed(1).unwrap(), device.zeroed(1).unwrap());
    run(&device, tight(&digest, &maps), [1, 37]).unwrap();
    assert_eq!(digest.read(0).unwrap().get_mut().apply([0; 7])[0], 4 * 37);
    assert_eq!(maps.read(0).unwrap().into_inner().0, [4 * 37, 8 * 37]);
}

#[test]
fn the_host_fills_and_drains_a_queue_across_the_wrap() {
    let mut queue = BoundedQueue::<u16, 4>::starting_at(u32::MAX - 1);
    for lap in [0, 10] {
        assert!((lap..lap + 4).all(|item| queue.push_mut(item).is_ok()));
        assert_eq!(queue.push_mut(99), Err(99));
        assert_eq!(format!("{queue:?}"), "BoundedQueue { len: 4, capacity: 4 }");
        assert!(std::iter::from_fn(|| queue.pop_mut()).eq(lap..lap + 4));
    }
}

#[test]
fn cell_locks_and_queues_have_their_stated_sizes() {
    assert_eq!([size_of::<CellLock<u8>>(), size_of::<CellLock<u32>>()], [16; 2]);
    assert_eq!([size_of::<CellLock<u64>>(), size_of::<CellLock<[u8; 32]>>()], [32, 80]);
    assert_eq!(size_of::<BoundedQueue<u32, 32>>(), 256 + 32 * 8);
    assert_eq!(size_of::<BoundedQueue<u64, 32>>(), 256 + 32 * 16);
    assert_eq!(
        format!("{:?}", CellLock::<[u8; 5]>::new([7; 5])),
        "CellLock { data: [7, 7, 7, 7, 7], .. }"
    );
}

#[test]
fn a_merger_serves_more_calls_than_it_has_slots_and_orders_no_other_memory() {
    #[kernel]
    fn count(
        maps: Global<Merger<Maps, 64>>,
        seen: Global<u32>,
        team: BlockTeam<3, u32, Merger<Maps, 64>>,
    ) {
        if let Some([served, _]) = maps.at(0).apply(team, Some([1, 1, 2])) {
            bump(seen, served as usize % seen.len());
        }
    }
    let launch = |device: &Device, words: usize| {
        let maps = device.upload(&[Merger::starting_at(Maps([0, 5]), u32::MAX - 70)])?;
        let seen = device.zeroed(words)?;
        device.launch(count(&maps, &seen)).grid(200).simulate()?;
        assert_eq!((maps.read(0)?.state().0, seen.to_vec()?), ([600, 1205], vec![1; 600]));
        Ok(())
    };
    clean(|device| launch(device, 600));
    all_race(|device| launch(device, 599));
}
