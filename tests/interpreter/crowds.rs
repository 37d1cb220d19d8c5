//! Compiled waits cost each thread the same number of steps in a larger launch.

use warpsync::Device;
use warpsync::check::{Fault, Options};

use crate::{module_of, probe, ptx_of, report_of};

/// As a `CellLock<u64>` does: the turn is in the upper half of both its words.
const TWO_WORDS: &str = "look: ld.relaxed.gpu.v2.b64 {%rd1, %rd2}, [%words];
    mov.b64 {%r2, %r3}, %rd1; mov.b64 {%r2, %r4}, %rd2;
    sub.s32 %r3, %r1, %r3; sub.s32 %r4, %r1, %r4; max.u32 %r3, %r3, %r4;
    setp.eq.b32 %p1, %r3, 0; @%p1 bra mine;
    activemask.b32 %r5; vote.sync.ballot.b32 %r5, %p1, %r5; nanosleep.u32 %r3; bra look;
    mine: add.s32 %r1, %r1, 1; mov.b64 %rd1, {%r2, %r1};";
const DRAW: &str = "atom.relaxed.gpu.add.u32 %r1, [%words+16], 1;";
const UNLOCK: &str = "st.relaxed.gpu.v2.b64 [%words], {%rd1, %rd1};";

fn steps(body: &str, blocks: usize, seed: u64) -> warpsync::Result<u64> {
    let device = Device::simulator_with(Options::default().seed(seed));
    let words = device.zeroed(3)?;
    let launch = device.launch(probe(&words)).grid(blocks).block(128);
    Ok(launch.interpret(&ptx_of(module_of("", body)))?.steps)
}

#[test]
fn steps_grow_as_the_threads_do() {
    let by_warp = format!(
        "and.b32 %r6, %rank, 31; setp.eq.b32 %p2, %r6, 0; @%p2 {DRAW}
        shfl.sync.idx.b32 %r1, %r1, 0, 31, -1; {TWO_WORDS} bar.warp.sync -1; @%p2 {UNLOCK}"
    );
    let count = "mov.u32 %r1, %nctaid.x; shl.b32 %r1, %r1, 7; red.release.gpu.add.u32 [%words], 1;
        look: ld.acquire.gpu.b32 %r2, [%words]; setp.lt.u32 %p1, %r2, %r1; @%p1 bra look;";
    for body in [&format!("{DRAW} {TWO_WORDS} {UNLOCK}"), &by_warp, count] {
        for seed in 0..4 {
            let [small, large] = [3, 24].map(|blocks| steps(body, blocks, seed).unwrap());
            assert!(large < 3 * 8 * small, "{small} became {large} with seed {seed}: {body}");
        }
    }
}

#[test]
fn a_crowd_whose_turn_never_comes_is_a_deadlock() {
    let report = report_of(steps(&format!("{DRAW} {TWO_WORDS}"), 2, 0));
    assert!(matches!(report.faults[0], Fault::Deadlock { .. }), "{report}");
}
