//! The `warpsync` command: what it prints, and how it exits.

use std::process::{Command, Output, Stdio};
use std::{env, fs};

use serde_json::{Value, json};
use warpsync::Device;

use crate::common::devices;

fn command(arguments: &str) -> Command {
    // The variable lets the tests run on another machine than the one that built them.
    let program = env::var_os("CARGO_BIN_EXE_warpsync");
    let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_warpsync").into()));
    command.args(arguments.split_whitespace());
    command
}

/// The exit code, standard output and standard error.
fn outcome(command: &mut Command) -> (i32, String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [out, err] = [stdout, stderr].map(|text| String::from_utf8(text).unwrap());
    (status.code().expect("it should exit by itself"), out, err)
}

fn warpsync(arguments: &str) -> (i32, String, String) {
    outcome(&mut command(arguments))
}

const COMPILER: &str = if cfg!(feature = "rust-cuda") { "Rust-CUDA" } else { "warpsync-build" };

fn flag(device: &Device) -> &'static str {
    if device.is_simulator() { "--device sim" } else { "--device cuda" }
}

#[test]
fn verify_names_its_device_and_prints_a_line_a_case() {
    for device in devices() {
        let (code, out, err) = warpsync(&format!("verify {} ballot-exit ballot", flag(&device)));
        let lines: Vec<Vec<&str>> =
            out.lines().map(|line| line.split_whitespace().collect()).collect();
        assert_eq!(code, 0, "{out}{err}");
        assert!(out.starts_with(&format!("device: {device}\n")), "{out}");
        assert_eq!(lines[2][..7], ["ballot-exit", "passed", "1", "x", "32", "8", "8"]);
        assert_eq!(lines[3][..7], ["ballot", "passed", "1", "x", "32", "16", "16"]);
        assert!(out.ends_with(&format!("2 passed, 0 failed, 0 skipped on {device}\n")), "{out}");
        let named = out.contains(&format!("\nPTX compiled by {COMPILER}\n"));
        assert_eq!(named, !device.is_simulator(), "{out}");
        assert!(!err.contains('\r'), "progress is for terminals only");
    }
}

#[test]
fn verify_prints_json_and_nothing_else() {
    for device in devices() {
        let (code, out, _) = warpsync(&format!("verify --json {} --grid 5,4 mutex", flag(&device)));
        let case = json!({
            "name": "mutex", "status": "passed", "blocks": 20, "expected": 20, "observed": 20,
        });
        let mut expected = json!({ "device": device.to_string(), "cases": [case] });
        if !device.is_simulator() {
            expected["compiler"] = json!(COMPILER);
        }
        assert_eq!((code, serde_json::from_str::<Value>(&out).unwrap()), (0, expected));
    }
}

#[test]
fn a_skipped_case_has_a_reason_and_does_not_pass() {
    for device in devices() {
        let run = |rest| warpsync(&format!("verify --json {} {rest}", flag(&device)));
        let (code, out, err) = run("--grid 10000 --block 1 ballot grid-barrier");
        let cases = &serde_json::from_str::<Value>(&out).unwrap()["cases"];
        assert_eq!(code, 2, "{out}{err}");
        assert_eq!([&cases[0]["status"], &cases[1]["status"]], ["passed", "skipped"]);
        assert!(cases[1]["reason"].as_str().unwrap().contains("10000 blocks"), "{out}");

        let (code, out, err) = run("--grid 2000000000");
        assert!(code == 2 && !out.contains("passed") && err.contains("every case"), "{out}{err}");
    }
}

#[test]
fn a_case_that_fails_on_the_simulator_exits_with_one() {
    let (code, out, _) =
        warpsync("verify --json --device sim --unsynchronized --grid 9 mutex ballot");
    let cases = &serde_json::from_str::<Value>(&out).unwrap()["cases"];
    assert_eq!(code, 1, "{out}");
    assert_eq!([&cases[0]["status"], &cases[1]["status"]], ["failed", "passed"]);
    assert!(cases[0]["reason"].as_str().unwrap().contains("race"), "{out}");
}

/// A replay that is no seed is refused as an unknown instruction is, with `Fault::CannotRun`.
#[test]
fn a_case_that_the_interpreter_refuses_has_failed() {
    let mut verify = command("verify --json --device ptx ballot");
    let (code, out, err) = outcome(verify.env("WARPSYNC_REPLAY", "seven"));
    assert_eq!(code, 1, "{out}{err}");
    let case = &serde_json::from_str::<Value>(&out).unwrap()["cases"][0];
    assert_eq!(case["status"], "failed");
    assert!(case["reason"].as_str().unwrap().contains("cannot run the launch"), "{out}");
}

#[test]
fn bad_usage_exits_with_two_and_names_the_cause() {
    let mistakes = [
        ("verify mutx", "mutex-all-lanes"),
        ("verify --device tpu", "`sim`, `ptx`, `cuda`"),
        ("verify --device cuda:4096", "GPU"),
        ("verify --device sim --grid 0 ballot", "each extent must be from 1"),
        ("verify --device sim --block 1025 ballot", "1024"),
        ("verify --block 1,2,3,4", "one to three"),
        ("verify --bogus", "--bogus"),
        ("bogus", "bogus"),
    ];
    for (arguments, cause) in mistakes {
        let (code, _, err) = warpsync(arguments);
        assert!(code == 2 && err.contains(cause), "`{arguments}` gave {code}: {err}");
    }
}

#[test]
fn without_a_gpu_it_says_why() {
    let hidden = |arguments| outcome(command(arguments).env("CUDA_VISIBLE_DEVICES", ""));
    let why = if cfg!(feature = "cuda") { "no usable GPU" } else { "--features cuda" };
    let (code, out, _) = hidden("devices");
    assert!(code == 0 && out.starts_with("sim ") && out.contains(why), "{out}");
    let (code, out, err) = hidden("verify --device cuda");
    assert!(code == 2 && out.is_empty() && err.contains(why), "{out}{err}");
    let (code, out, err) = hidden("verify ballot");
    assert!(code == 0 && out.starts_with("device: simulator"), "{out}");
    assert!(!cfg!(feature = "cuda") || err.contains("NOT tested"), "{err}");
}

#[test]
fn devices_lists_each_usable_one() {
    let (code, out, _) = warpsync("devices");
    assert_eq!(code, 0);
    assert!(devices().iter().all(|device| out.contains(&device.to_string())), "{out}");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    for arguments in ["", "devices", "verify --json --device sim ballot"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let (code, _, err) = outcome(command(arguments).stdout(Stdio::from(writer)));
        assert!(code != 101 && !err.contains("panicked"), "`{arguments}` gave {code}: {err}");
    }
}

#[test]
fn a_simulator_only_build_says_that_a_gpu_went_untested() {
    let folder = env::temp_dir().join(format!("warpsync-driver-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(format!("nvidia-smi{}", env::consts::EXE_SUFFIX)), "").unwrap();
    let mut tests = Command::new(env::current_exe().unwrap());
    tests.args(["--exact", "bad_input::a_gpu_that_is_not_there"]);
    let programs = [
        (command("verify --device sim ballot"), "`cargo run --release --features cuda`"),
        (tests, "`cargo test --features cuda`"),
    ];
    for (mut program, remedy) in programs {
        let (code, out, err) = outcome(program.env("PATH", &folder));
        assert_eq!(code, 0, "{out}{err}");
        let warned = err.contains("the GPU was NOT tested") && err.contains(remedy);
        assert_eq!(warned, !cfg!(feature = "cuda"), "{err}");
    }
    fs::remove_dir_all(folder).unwrap();
}
