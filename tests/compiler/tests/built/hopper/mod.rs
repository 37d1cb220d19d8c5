//! Mistakes with clusters and bulk copies are reported with the user's lines, from the source and from
//! the PTX. Those that the API rules out are made by changing the library.

mod kernels;

use std::sync::LazyLock;

use warpsync::check::{Awaited, BarrierError, Cause, Fault, Options};
use warpsync::{Error, Ptx};
use warpsync_sim::mutation::{Strength, Survey};

use crate::mistakes::{Kernel, Mistakes, SEEDS};
use crate::{assemble, instructions};

const HOPPER: &[Option<u32>] = &[None, Some(90)];

static COPIES: LazyLock<Mistakes> =
    LazyLock::new(|| Mistakes::build("hopper", include_str!("kernels.rs"), 48));
static CLUSTERS: LazyLock<Mistakes> = LazyLock::new(|| Mistakes { places: HOPPER, ..*COPIES });

macro_rules! is {
    ($fault:pat) => {
        |fault: &Fault| matches!(fault, $fault)
    };
}

fn lacks_bytes(fault: &Fault) -> bool {
    matches!(fault, Fault::Deadlock { stuck, .. }
        if stuck.iter().any(|it| matches!(it.awaited, Awaited::Bytes { .. })))
}

#[test]
fn a_barrier_or_a_flag_of_block_scope_between_blocks() {
    let is_race = is!(Fault::Race { .. });
    CLUSTERS.is_reported(
        |d, m| kernels::narrow_barrier(d, m),
        HOPPER,
        &["offered", "taken"],
        is_race,
    );
    let is_narrow = is!(Fault::Race { cause: Cause::ScopeTooNarrow, .. });
    CLUSTERS.is_reported(
        |d, m| kernels::narrow_flag(d, m),
        HOPPER,
        &["raised", "awaited"],
        is_narrow,
    );
}

#[test]
fn the_halves_of_a_barrier_misused() {
    let is_race = is!(Fault::Race { .. });
    CLUSTERS.is_reported(
        |d, m| kernels::use_between_halves(d, m),
        HOPPER,
        &["sent", "received"],
        is_race,
    );
    let is_unpaired = is!(Fault::BarrierMisuse { error: BarrierError::UnpairedInCluster, .. });
    let marks = ["first arrival", "second arrival"];
    CLUSTERS.is_reported(|d, m| kernels::arrive_twice(d, m), HOPPER, &marks, is_unpaired);
}

#[test]
fn blocks_that_meet_unequally_often() {
    let is_unequal = is!(Fault::UnequalMeetings { ended: [0, 0, 0], .. });
    CLUSTERS.is_reported(
        |d, m| kernels::unequal_meetings(d, m),
        HOPPER,
        &["once too often"],
        is_unequal,
    );
    CLUSTERS.is_reported(|d, m| kernels::unequal_sums(d, m), HOPPER, &["summed"], lacks_bytes);
}

#[test]
fn a_tile_touched_while_a_bulk_copy_uses_it() {
    let is_in_flight = is!(Fault::Race { cause: Cause::UnawaitedCopy, .. });
    COPIES.is_reported(|d, m| kernels::refill(d, m), HOPPER, &["stored", "refilled"], is_in_flight);
    let (marks, is_race) = (["loaded", "read early"], is!(Fault::Race { .. }));
    COPIES.is_reported(|d, m| kernels::read_while_loading(d, m), HOPPER, &marks, is_race);
    let has_exited = is!(Fault::ExitedWithCopy { .. });
    COPIES.is_reported(
        |d, m| kernels::exit_while_storing(d, m),
        HOPPER,
        &["abandoned"],
        has_exited,
    );
}

/// The library loses the `nth` of its strengths of this kind that the mended kernel meets, by line. So does
/// the kernel's PTX, by `edit`.
#[track_caller]
fn is_reported_once_changed(
    (name, kernel): (&str, Kernel),
    (strength, file, nth): (Strength, &str, usize),
    edit: impl Fn(&str) -> String,
    mark: &str,
    expected: fn(&Fault) -> bool,
) {
    let survey = Survey::default();
    COPIES.outcome(kernel, true, None, Options::default().survey(&survey)).unwrap();
    let met = survey.met().into_iter();
    let mut met = met.filter(|it| it.strength == strength && it.site.file().ends_with(file));
    let weakening = met.nth(nth).unwrap();

    let text = COPIES.ptx.text(90).unwrap();
    let start = text.find(&format!(".entry {name}(")).unwrap();
    let body = &text[start..][..text[start..].find("\n}").unwrap()];
    let text = text.replace(body, &edit(body));
    let edited = Mistakes { ptx: Ptx::new(vec![(90, &*text.leak())].leak()), ..*COPIES };
    for options in (0..SEEDS).map(|seed| Options::default().seed(seed)) {
        for (target, options) in [(None, options.clone().weaken(weakening)), (Some(90), options)] {
            let outcome = edited.outcome(kernel, true, target, options);
            edited.require_report(outcome, target, &[mark], expected);
        }
    }
}

#[test]
fn a_peer_that_has_not_started_or_has_ended() {
    let kernel: (_, Kernel) = ("visit", |d, m| kernels::visit(d, m));
    let without = |nth: usize| {
        move |body: &str| {
            let mut count = 0..;
            let is_kept = |line: &&str| {
                !line.contains("barrier.cluster.") || count.next().unwrap() / 2 != nth
            };
            body.split_inclusive('\n').filter(is_kept).collect()
        }
    };
    let (wait, is_early) =
        ((Strength::Barrier, "entry.rs", 1), is!(Fault::AbsentPeer { has_ended: false, .. }));
    is_reported_once_changed(kernel, wait, without(0), "visited", is_early);
    let (wait, is_late) =
        ((Strength::Barrier, "entry.rs", 3), is!(Fault::AbsentPeer { has_ended: true, .. }));
    is_reported_once_changed(kernel, wait, without(1), "visited", is_late);
}

const LOAD: (&str, Kernel) = ("read_while_loading", |d, m| kernels::read_while_loading(d, m));

#[test]
fn a_barrier_that_expects_other_bytes_than_are_copied() {
    let expecting = |bytes: u32| {
        move |body: &str| {
            let edit = |line: &str| match line.contains("expect_tx") {
                true => format!("{}, {bytes};\n", line.rsplit_once(',').unwrap().0),
                false => line.into(),
            };
            body.split_inclusive('\n').map(edit).collect()
        }
    };
    let more = (Strength::MoreBytes, "bulk.rs", 0);
    is_reported_once_changed(LOAD, more, expecting(196), "full", lacks_bytes);
    let is_excess = is!(Fault::BarrierMisuse {
        error: BarrierError::TooManyBytes { expected: 188, copied: 192, .. },
        ..
    });
    let fewer = (Strength::FewerBytes, "bulk.rs", 0);
    is_reported_once_changed(LOAD, fewer, expecting(188), "loaded", is_excess);
}

#[test]
fn a_missing_proxy_fence() {
    let unfenced = |body: &str| body.replace("fence.proxy.async.shared::cta;", "");
    let (fence, is_missing) =
        ((Strength::Proxy, "bulk.rs", 0), is!(Fault::Race { cause: Cause::MissingProxyFence, .. }));
    is_reported_once_changed(LOAD, fence, unfenced, "cleared", is_missing);
    let store: (_, Kernel) = ("refill", |d, m| kernels::refill(d, m));
    is_reported_once_changed(store, fence, unfenced, "refilled", is_missing);
}

#[test]
fn older_targets_refuse_a_cluster_by_name_and_ptxas_takes_every_image() {
    for target in [75, 80, 90] {
        let text = COPIES.ptx.text(target).unwrap();
        let found = instructions(text);
        let has = ["barrier.cluster", "cp.async.bulk", "st.async"]
            .map(|start| found.iter().any(|it| it.opcode.starts_with(start)));
        assert_eq!(has, [target == 90; 3]);
        assemble("hopper", text, target);

        match COPIES.outcome(|d, m| kernels::visit(d, m), true, Some(target), Options::default()) {
            Err(Error::NoClusters { kernel: "visit", target: old, .. }) => assert_eq!(old, target),
            other => assert!(other.is_ok() && target == 90, "{other:?}"),
        }
    }
}
