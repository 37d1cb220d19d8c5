//! What the builder and the compiler make of a team's calls.

use std::cell::Cell;

use warpsync::check::{Fault, Options};
use warpsync::{Device, Error, Ptx, Result, ptx};
use warpsync_cases::collectives::{reduce_scan, sorts};
use warpsync_cases::combiner::CALLS;
use warpsync_cases::combiner_forms::{Turn, form, merge_with_no_server};
use warpsync_cases::divergence::helper_in_both_arms;
use warpsync_cases::faults::leave_a_team;
use warpsync_cases::teams::{Cast, collect_in_block_team, collect_in_team};
use warpsync_kernels::Call;
use warpsync_module::names::INTERPRETED;

fn edited(target: u32, edit: impl Fn(&str) -> String) -> Ptx {
    let text =
        String::from_iter(ptx::CASES.text(target).unwrap().lines().map(|it| edit(it) + "\n"));
    Ptx::new(Vec::leak(vec![(target, &*text.leak())]))
}

/// The interpreter passes over the ledger, unless its mark is taken out.
#[test]
fn the_ledger_finds_who_has_left_and_has_no_race() {
    let ledger = edited(80, |line| line.replace(INTERPRETED, "//"));
    let run = |ptx: &Ptx, seed, which, gone| {
        let device = Device::simulator_with(Options::default().seed(seed));
        let (out, state) = (device.zeroed(160)?, device.zeroed(8)?);
        device.launch(leave_a_team(which, gone, 3, &out, &state)).interpret(ptx)
    };
    let is_found =
        |result: Result<_>| result.is_err_and(|it| it.to_string().contains("has exited before"));
    for (which, gone) in
        [(0, [128, 160]), (0, [37, 38]), (1, [64, 96]), (2, [32, 64]), (4, [0, 1]), (5, [9, 10])]
    {
        assert!(is_found(run(&ptx::CASES, 0, which, gone)), "call {which}");
        assert!((0..3).all(|seed| is_found(run(&ledger, seed, which, gone))), "call {which}");
    }
    for (which, gone) in
        [(0, [0, 0]), (1, [0, 0]), (2, [64, 160]), (3, [64, 160]), (4, [1, 100]), (5, [32, 100])]
    {
        run(&ptx::CASES, 0, which, gone).unwrap();
        for error in (0..4).filter_map(|seed| run(&ledger, seed, which, gone).err()) {
            // Warp 0 scans the places of later warps too, and nothing uses what comes of them.
            let Error::Check(report) = &error else { panic!("{error}") };
            assert!(
                which == 2 && matches!(report.faults[..], [Fault::UnwrittenRead { .. }]),
                "{error}"
            );
        }
    }
}

/// The PTX with a trap wherever lanes reach one shuffle, vote or reduction at two instructions. That
/// is legal, but a GPU then runs the copies in turn, which once made a scan five times slower.
fn refusing_copies(target: u32) -> Ptx {
    let site = Cell::new(0);
    edited(target, |line| {
        let is_collective =
            ["shfl.sync", "vote.sync", "redux.sync"].iter().any(|it| line.trim().starts_with(it));
        let Some((_, mask)) = line.rsplit_once(',').filter(|_| is_collective) else {
            return line.into();
        };
        site.update(|site| site + 1);
        let (site, mask) = (site.get(), mask.trim_end_matches(';'));
        format!(
            "{{ .reg .pred %same; .reg .b32 %all; match.all.sync.b32 %all|%same, {site}, {mask}; @!%same trap; }}\n{line}"
        )
    })
}

fn no_collective_is_copied_into_both_arms_of_a_branch(target: u32) -> Result<()> {
    const MOST: usize = 384;
    let (ptx, device) = (refusing_copies(target), Device::simulator());
    let run =
        |call: Call, threads: usize| device.launch(call).block(threads).interpret(&ptx).map(drop);
    let words = device.upload(&Vec::from_iter((0..MOST as u32).map(|rank| rank * 7 % 5)))?;
    let (state, maps) = (device.zeroed(9)?, device.zeroed(1)?);
    macro_rules! sizes {
        ($($threads:literal)*) => {$(
            run(collect_in_block_team::<$threads>(&words, &device.zeroed(MOST)?, &state, &maps, 1), $threads)?;
        )*};
    }
    sizes!(45 96 192 384);
    let turns = device.upload(&[Turn { combiner: 0, form: form::MERGER, asks: 1 }; 64 * CALLS])?;
    let (requests, replies) = (device.zeroed(turns.len())?, device.zeroed(turns.len())?);
    run(merge_with_no_server(&device.zeroed(1)?, &turns, &requests, &replies), 64)?;
    for threads in [45, 64, 96, MOST] {
        macro_rules! forms {
            ($($kernel:ident)*) => {$(
                let (items, results) = (device.zeroed(MOST)?, device.zeroed(MOST)?);
                run(reduce_scan::$kernel(&items, &words, Default::default(), 40, &results), threads)?;
            )*};
        }
        forms!(forms_warp_sum forms_warp_compose forms_first_lanes_max forms_tile_float forms_block_sum);
        forms!(forms_block_float forms_raking_compose forms_block_wide_sum forms_first_threads_compose);
        let cast = Cast { warps: !0, others_stay: 0 };
        run(collect_in_team(&words, &device.zeroed(MOST)?, &state, cast), threads)?;
        run(sorts::radix_sort_pairs(&device.zeroed(MOST)?, &device.zeroed(MOST)?, 0, 9), threads)?;
        run(sorts::radix_sort_floats(&device.zeroed(MOST)?), threads)?;
    }
    let results = [device.zeroed(MOST)?, device.zeroed(MOST)?];
    let copied = run(helper_in_both_arms(&words, &results[0], &results[1]), 64);
    assert!(copied.is_err_and(|error| error.to_string().contains("trap")));
    Ok(())
}

#[test]
fn no_collective_is_copied_for_either_target() -> Result<()> {
    [75, 80].into_iter().try_for_each(no_collective_is_copied_into_both_arms_of_a_branch)
}
