//! Faults that the source does not have, put into the shipped PTX as a compiler might.

use warpsync::check::{Cause, Fault, Options, explore, explore_ptx};
use warpsync::{Device, Op, Ptx, ptx};
use warpsync_cases::mutex::count_with_mutex;

use crate::{ptx_of, report_of};

/// The shipped PTX, with `edit` applied to the text of `count_with_mutex`.
fn edited(edit: impl Fn(&str) -> String) -> Ptx {
    let text = ptx::CASES.text(75).expect("host/generated/ is stale");
    let start = text.find(".entry count_with_mutex(").unwrap();
    let end = start + text[start..].find("\n}").unwrap();
    let new = edit(&text[start..end]);
    assert_ne!(new, text[start..end]);
    ptx_of([&text[..start], &new, &text[end..]].concat())
}

fn count(device: &Device, ptx: &Ptx) -> warpsync::Result<()> {
    device.launch(count_with_mutex(&device.zeroed(1)?)).grid(4).interpret(ptx).map(drop)
}

#[test]
fn each_weakened_order_is_a_race_that_shrinks_and_replays() {
    explore(32, &Options::default(), |device| count(device, &ptx::CASES)).unwrap();
    for (strong, weak, expected) in [
        ("ld.acquire", "ld.relaxed", Cause::MissingAcquire),
        ("atom.acquire", "atom.relaxed", Cause::MissingAcquire),
        ("red.release", "red.relaxed", Cause::MissingRelease),
        ("release.gpu", "release.cta", Cause::ScopeTooNarrow),
    ] {
        let ptx = edited(|text| text.replace(strong, weak));
        let report = report_of(explore(32, &Options::default(), |device| count(device, &ptx)));
        assert!(
            matches!(report.faults[0], Fault::Race { cause, .. } if cause == expected),
            "{report}"
        );
        assert!(report.replay.contains(':') && report.preemptions <= 2, "{report}");
        let again = Device::simulator_with(Options::default().replay(&report.replay));
        assert_eq!(report_of(count(&again, &ptx)).faults, report.faults);
    }
}

#[test]
fn a_polled_load_that_is_hoisted_out_of_its_loop_is_a_deadlock() {
    // Each thread makes the load the first time round, and keeps that value.
    let ptx = edited(|text| {
        let once = text.lines().map(|line| match line.contains("ld.acquire") {
            true => format!("@!loaded {line}\nmov.pred loaded, 1;\n"),
            false => format!("{line}\n"),
        });
        once.collect::<String>().replacen(".reg", ".reg .pred loaded; mov.pred loaded, 0; .reg", 1)
    });
    let report = report_of(explore(8, &Options::default(), |device| count(device, &ptx)));
    assert!(matches!(report.faults[0], Fault::Deadlock { .. }), "{report}");
}

#[test]
fn code_that_is_written_for_a_gpu_is_explored_from_its_ptx() {
    let test = |device: &Device, ptx: &Ptx| {
        assert_eq!(device.reduce(&device.upload(&[1, 2, 3])?, 0_u32, Op::Sum)?, 6);
        // SAFETY: the device is a simulator.
        unsafe { device.launch(count_with_mutex(&device.zeroed(1)?)).grid(4).run(ptx) }
    };
    let weak = edited(|text| text.replace("red.release", "red.relaxed"));
    explore_ptx(2, &Options::default(), |device| test(device, &ptx::CASES)).unwrap();
    explore(2, &Options::default(), |device| test(device, &weak)).unwrap();
    let report = report_of(explore_ptx(2, &Options::default(), |device| test(device, &weak)));
    assert!(matches!(report.faults[0], Fault::Race { cause: Cause::MissingRelease, .. }));
}
