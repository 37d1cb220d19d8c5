//! The conformance cases and the host's guarantees, on the simulator and on the GPU.

mod bad_input;
mod cases;
mod cli;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod generic;
mod parameters;
mod printing;
mod signatures;
mod simulator;
mod soak;

use warpsync::verify::{self, Settings, Status, Verdict};
use warpsync::{Device, Launch, ptx};

/// Runs a kernel of the `cases` module, or one that the host must refuse.
fn run(launch: Launch) -> warpsync::Result<()> {
    // SAFETY: the PTX is that of the cases, and no test gives one a shape in which it races.
    unsafe { launch.run(&ptx::CASES) }
}

fn verdict(name: &str, device: &Device, settings: Settings) -> Verdict {
    let case = verify::case(name).unwrap_or_else(|| panic!("there is no case `{name}`"));
    case.run(device, &settings).unwrap()
}

#[track_caller]
fn passed(name: &str, device: &Device, settings: Settings) -> Verdict {
    let verdict = verdict(name, device, settings);
    let reason = verdict.reason.as_deref().unwrap_or_default();
    assert_eq!(verdict.status, Status::Passed, "{name} on {device}, {settings:?}: {reason}");
    assert_eq!(verdict.expected, verdict.observed);
    verdict
}
