//! The builder guards only stores. This shows that ptxas lets no wait pass any other kind of write.

use std::collections::BTreeSet;

use warpsync_machine_code::listings;

/// Each needs `%late`, or an address made of it, so that ptxas has time to fill above it.
const STORES: [&str; 2] =
    ["st.release.gpu.global.b32 [%global], %late", "st.relaxed.cta.shared.b32 [%shared], %late"];
const OTHERS: [&str; 13] = [
    "atom.relaxed.gpu.global.exch.b32 %old, [%global], %late",
    "atom.release.gpu.global.exch.b32 %old, [%global], %late",
    "atom.relaxed.gpu.global.cas.b32 %old, [%global], %turn, %late",
    "atom.relaxed.gpu.global.add.u32 %old, [%global], %late",
    "atom.relaxed.cta.shared.exch.b32 %old, [%shared], %late",
    "atom.relaxed.cta.shared.add.u32 %old, [%shared], %late",
    "red.relaxed.gpu.global.max.u32 [%global], %late",
    "red.release.gpu.global.add.u32 [%global], %late",
    "red.relaxed.cta.shared.or.b32 [%shared], %late",
    "mbarrier.arrive.shared.b64 %state, [%shared]",
    "mbarrier.arrive_drop.shared.b64 %state, [%shared]",
    "cp.async.mbarrier.arrive.shared.b64 [%shared]",
    "cp.async.mbarrier.arrive.noinc.shared.b64 [%shared]",
];
const WAITS: [&str; 6] = [
    "bar.sync 0",
    "barrier.sync 0",
    "shfl.sync.bfly.b32 %result, %turn, 1, 31, -1",
    "vote.sync.ballot.b32 %result, %odd, -1",
    "match.any.sync.b32 %result, %turn, -1",
    "redux.sync.add.u32 %result, %turn, -1",
];

/// Waits for its turn, passes it on with `write`, and then does `wait`.
fn kernel(name: &str, write: &str, wait: &str) -> String {
    format!(
        ".visible .entry {name}(.param .u64 words) {{
            .reg .b32 %turn, %seen, %late, %old, %result, %shared;
            .reg .b64 %words, %global, %state;
            .reg .pred %early, %odd;
            .shared .align 8 .b8 room[1024];
            ld.param.u64 %words, [words];
            mov.u32 %turn, %tid.x;
            mov.u32 %result, 0;
            setp.eq.u32 %odd, %turn, 1;
        look:
            ld.acquire.gpu.global.b32 %seen, [%words];
            setp.ne.u32 %early, %seen, %turn;
            @%early bra look;
            ld.global.b32 %late, [%words+4];
            mad.wide.u32 %global, %late, 8, %words;
            mov.u32 %shared, room;
            mad.lo.u32 %shared, %late, 8, %shared;
            {write};
            {wait};
            st.global.b32 [%words+8], %result;
            ret;
        }}\n"
    )
}

#[test]
fn a_wait_passes_a_store_and_no_other_write() {
    let mut ptx = String::from(".version 7.1\n.target sm_80\n.address_size 64\n");
    for (kind, writes) in [("store", &STORES[..]), ("other", &OTHERS)] {
        for (row, write) in writes.iter().enumerate() {
            for (column, wait) in WAITS.iter().enumerate() {
                ptx += &kernel(&format!("{kind}_{row}_{column}"), write, wait);
            }
        }
    }
    for listing in listings(&[&ptx], &[86, 90, 100, 120]).unwrap() {
        assert_eq!(listing.publishing().len(), (STORES.len() + OTHERS.len()) * WAITS.len());
        let hoists = listing.hoists();
        let kinds = BTreeSet::from_iter(hoists.iter().map(|hoist| &hoist.function[..5]));
        let all = Vec::from_iter(hoists.iter().map(ToString::to_string)).join("\n");
        assert_eq!(kinds, ["store"].into(), "{all}");
    }
}
