//! Accesses of one or two bytes, read-only loads, and memory that the host lacks.

use warpsync::check::{AddressError, Fault, Options, explore_ptx};
use warpsync::{Device, Result};

use crate::{module_of, ptx_of, report_of, run};

/// Thread `n` runs the `n`th of `bodies`, under many seeds. The words must end up as `expected`.
fn in_parallel(bodies: &[&str], expected: [u64; 2]) -> Result<()> {
    let arm = |(rank, body)| {
        format!("{{ setp.ne.b32 %p0, %rank, {rank}; @%p0 bra skip; {body} ret; skip: }}\n")
    };
    let ptx = ptx_of(module_of("", &String::from_iter(bodies.iter().enumerate().map(arm))));
    explore_ptx(32, &Options::default(), |device| {
        assert_eq!(run(device, &ptx, [1, bodies.len()], &[0; 2])?, expected);
        Ok(())
    })
}

#[track_caller]
fn races(bodies: &[&str]) {
    let report = report_of(in_parallel(bodies, [0; 2]));
    assert!(matches!(report.faults[0], Fault::Race { .. }), "{report}");
}

/// What LLVM makes of `fetch_add(1)` on the `bytes` bytes at `offset`.
fn widened_add(offset: u32, bytes: u32) -> String {
    let (one, mask) = (1_u32 << (8 * offset), ((1_u32 << (8 * bytes)) - 1) << (8 * offset));
    format!(
        "ld.b32 %r1, [%words];
        again: add.s32 %r2, %r1, {one}; and.b32 %r2, %r2, {mask}; and.b32 %r3, %r1, {};
        or.b32 %r2, %r2, %r3; atom.relaxed.sys.cas.b32 %r3, [%words], %r1, %r2;
        setp.ne.b32 %p1, %r3, %r1; mov.b32 %r1, %r3; @%p1 bra again;",
        !mask
    )
}

/// And of `fetch_or(4)` on the second byte.
const WIDENED_OR: &str =
    "add.s64 %rd1, %words, 1; and.b64 %rd2, %rd1, -4; atom.or.b32 %r1, [%rd2], 1024;";

#[test]
fn a_widened_atomic_touches_only_its_own_bytes() -> Result<()> {
    let (second, upper) = (widened_add(1, 1), widened_add(2, 2));
    let (first, look) = ("st.b8 [%words], 9;", "ld.relaxed.sys.b8 %rs1, [%words+1];");
    in_parallel(&[&second, &second, &upper, &upper, &upper, first, look], [0x0003_0209, 0])?;
    in_parallel(&[WIDENED_OR, &second, &upper, first, look], [0x0001_0509, 0])?;
    in_parallel(&["atom.or.b32 %r1, [%words], 1024;", look], [0x400, 0])
}

#[test]
fn a_plain_access_still_races_with_a_widened_atomic() {
    races(&[&widened_add(1, 1), "ld.b8 %rs1, [%words+1];"]);
    races(&[&widened_add(2, 2), "st.b8 [%words+3], 0;"]);
    races(&[WIDENED_OR, "st.b8 [%words+1], 0;"]);
    races(&["ld.b32 %r1, [%words]; atom.relaxed.sys.cas.b32 %r2, [%words], %r1, 1;"; 2]);
}

#[test]
fn a_byte_can_be_volatile_or_strong() -> Result<()> {
    let wait =
        |load| format!("look: {load}.b8 %rs1, [%words]; setp.eq.b16 %p1, %rs1, 0; @%p1 bra look;");
    in_parallel(&["st.volatile.b8 [%words], 1;", &wait("ld.volatile")], [1, 0])?;
    let give = |store| format!("st.b8 [%words+1], 7; {store}.b8 [%words], 1;");
    let take = |load| wait(load) + "ld.b8 %rs1, [%words+1]; st.b8 [%words+8], %rs1;";
    in_parallel(&[&give("st.release.gpu"), &take("ld.acquire.gpu")], [0x701, 7])?;
    races(&[&give("st.volatile"), &take("ld.volatile")]);
    Ok(())
}

#[test]
fn what_a_read_only_load_reads_is_never_written() -> Result<()> {
    for load in ["ld.global.nc.b32 %r1, [%words];", "ldu.global.b32 %r1, [%words];"] {
        in_parallel(&[load, load, "st.b32 [%words+4], 1;"], [1 << 32, 0])?;
        for write in ["st.b8 [%words+3], 1;", "red.add.u32 [%words], 1;"] {
            for [first, second] in [[load, write], [write, load]] {
                let bodies =
                    [format!("{first} barrier.sync 0;"), format!("barrier.sync 0; {second}")];
                let report = report_of(in_parallel(&[&bodies[0], &bodies[1]], [0; 2]));
                let is_named = matches!(
                    report.faults[0],
                    Fault::BadAddress { error: AddressError::NotReadOnly, .. }
                );
                assert!(is_named, "{report}");
            }
        }
    }
    Ok(())
}

/// It runs itself again, under a limit of 2 GB.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "slow: `.ci/run slow` runs it"]
fn a_launch_that_the_host_has_no_room_for_is_an_error() {
    if std::env::var_os("HAS_A_MEMORY_LIMIT").is_none() {
        let output = std::process::Command::new("sh")
            .args(["-c", "ulimit -v 2000000 && exec \"$0\" --ignored the_host_has_no_room"])
            .arg(std::env::current_exe().unwrap())
            .env("HAS_A_MEMORY_LIMIT", "1")
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        return assert!(said.contains("ok. 1 passed"), "{output:?}");
    }
    let variable = module_of(".global .b8 large[267386880];", "st.global.b8 [large], 1;");
    let frames = module_of(
        "",
        ".local .b8 own[500000]; atom.add.u32 %r1, [%words], 1;
        look: ld.relaxed.gpu.b32 %r1, [%words]; setp.ne.b32 %p1, %r1, 8192; @%p1 bra look;",
    );
    for (text, shape) in [(variable, [1, 1]), (frames, [8, 1024])] {
        let result = run(&Device::interpreter(), &ptx_of(text), shape, &[0]);
        assert!(matches!(result, Err(warpsync::Error::OutOfHostMemory { .. })), "{result:?}");
    }
}
