//! Waits on plain memory, which end only if the accesses inside `allow_race` are really made.

use warpsync_kernels::{Global, Group, SyncGrid, allow_race, block, kernel, sleep, warp};

const WHY: &str = "the turn is a flag, and publishes nothing";

#[inline(never)]
fn wait_in_a_function(turn: Global<u32>, own: u32) {
    while turn.read(0) != own {}
}

/// Lane 0 of each warp waits for `turn[0]` to reach the warp's number, each in one of five ways, and
/// passes the turn on. The parameter `_grid` keeps all blocks resident.
#[kernel]
pub fn pass_the_turn(turn: Global<u32>, _grid: SyncGrid) {
    if warp().rank() != 0 {
        return;
    }
    let own = (block().index() * block().warps() + warp().index()) as u32;
    match own % 5 {
        0 => while allow_race(WHY, || turn.read(0)) != own {},
        1 => {
            while allow_race(WHY, || turn.read(0)) != own {
                sleep(100);
            }
        }
        2 => allow_race(WHY, || while turn.read(0) != own {}),
        3 => allow_race(WHY, || {
            while turn.cast::<[u32; 1]>().is_some_and(|turn| turn.read(0) != [own]) {
                sleep(100);
            }
        }),
        _ => allow_race(WHY, || wait_in_a_function(turn, own)),
    }
    // The later warps are polling by now.
    sleep(20_000);
    allow_race(WHY, || turn.write(0, own + 1));
}
