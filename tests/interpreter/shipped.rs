//! Each image of the shipped PTX, run with no GPU.

use warpsync::check::Options;
use warpsync::verify::{self, Settings, Status};
use warpsync::{Device, Error, ptx};
use warpsync_cases::{faults, mutex};
use warpsync_sim::interpreter::Module;

fn every_case_passes(target: u32) {
    for case in verify::cases() {
        let verdicts = [(0, 2, 64), (3, 3, 45)].map(|(seed, grid, block)| {
            let device =
                Device::interpreter_with(Options::default().seed(seed + u64::from(target)));
            let settings = Settings::default().grid(grid).block(block).seed(seed);
            case.run(&device.with_target(target), &settings).unwrap()
        });
        let any = |status| verdicts.iter().any(|verdict| verdict.status == status);
        let is_refused = target < 90 && case.name().starts_with("cluster-");
        assert!(
            any(Status::Passed) != is_refused && !any(Status::Failed),
            "{case:?}: {verdicts:#?}"
        );
    }
}

#[test]
#[ignore = "slow: `.ci/run slow` runs it"]
fn every_case_passes_from_the_sm_75_image() {
    every_case_passes(75);
}

#[test]
#[ignore = "slow: `.ci/run slow` runs it"]
fn every_case_passes_from_the_sm_80_image() {
    every_case_passes(80);
}

#[test]
fn every_case_passes_from_the_sm_90_image() {
    every_case_passes(90);
}

#[test]
fn the_interpreter_lacks_nothing_that_is_shipped() {
    for text in [ptx::CASES, ptx::OPS, ptx::EXPORT]
        .iter()
        .flat_map(|ptx| [75, 80, 90].map(|sm| ptx.text(sm)))
    {
        let module = Module::parse(text.expect("host/generated/ is stale")).unwrap();
        let names =
            text.unwrap().split(".entry ").skip(1).map(|rest| rest.split('(').next().unwrap());
        assert!(names.map(|name| module.check(name).unwrap()).count() >= 3);
    }
}

#[test]
fn a_fault_comes_as_it_does_from_the_source_and_the_device_goes_on() {
    let device = Device::simulator();
    let (out, count) = (device.zeroed(70).unwrap(), device.zeroed(1).unwrap());
    let calls =
        [faults::store_ranks(&out), faults::panic_in_one_thread(9), faults::store_ranks(&out)];
    for launch in calls.map(|call| device.launch(call).block(71)) {
        let [source, compiled] =
            [launch.simulate(), launch.interpret(&ptx::CASES)].map(|result| match result {
                Err(Error::OutOfBounds { index, len, at, .. }) => {
                    (format!("{index} {len}"), at.line, at.thread)
                }
                Err(Error::Panic { message, at, .. }) => (message, at.line, at.thread),
                other => panic!("{other:?}"),
            });
        assert_eq!(source, compiled);
    }
    device.launch(mutex::count_with_mutex(&count)).grid(9).interpret(&ptx::CASES).unwrap();
    assert_eq!(count.to_vec().unwrap().remove(0).into_inner(), 9);
}

#[test]
fn a_compiled_sum_finds_the_warps_and_lanes_that_have_left() {
    let device = Device::interpreter();
    for (threads, staying) in [(96, 1), (96, 32), (96, 33), (96, 95), (70, 64), (70, 69), (9, 8)] {
        let data = device.zeroed(staying).unwrap();
        let launch = device.launch(faults::sum_after_leaving(&data)).block(threads);
        let result = launch.interpret(&ptx::CASES);
        let Err(Error::Check(report)) = &result else { panic!("{staying}: {result:?}") };
        assert!(
            report.to_string().contains("exited before a collective that needs it"),
            "{report}"
        );
    }
}

#[test]
fn a_compiled_wait_hands_over_in_few_steps_however_many_wait() {
    let device = Device::simulator();
    let count = device.zeroed(1).unwrap();
    let launch = device.launch(mutex::count_with_mutex(&count)).grid(4096);
    let steps = launch.interpret(&ptx::CASES).unwrap().steps;
    assert!(steps < 4096 * 150, "{steps}");

    let choices = device.zeroed(4096).unwrap();
    let pair = device.zeroed(1).unwrap();
    let launch = device.launch(mutex::pairs_with_mutex(&choices, &pair));
    let steps = launch.grid(16).block(256).interpret(&ptx::CASES).unwrap().steps;
    assert!(steps < 4096 * 150, "{steps}");
}
