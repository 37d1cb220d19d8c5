//! The PTX interpreter: on the shipped PTX, on PTX that was tampered with, and on the tests' own.

// It does not cover the shipped PTX of that build.
#![cfg(not(feature = "rust-cuda"))]

#[path = "../common/mod.rs"]
mod common;
mod exported;
mod instructions;
/// These need no GPU.
#[path = "."]
mod simulator {
    mod crowds;
    mod faults;
    mod memory;
    mod refusals;
    mod shipped;
    mod tampered;
    mod teams;
}

use warpsync::check::{Fault, Report};
use warpsync::{Device, Error, Ptx};
use warpsync_kernels::{Global, kernel};

/// Lends its signature to the kernels that the tests write in PTX.
#[kernel]
fn probe(words: Global<u64>) {
    unreachable!("the source of {} words was run", words.len());
}

fn ptx_of(text: String) -> Ptx {
    Ptx::new(Vec::leak(vec![(75, &*text.leak())]))
}

/// `probe` around `body`, which finds the address of the words in `%words` and its rank in `%rank`.
fn probe_of(body: &str) -> String {
    format!(
        ".visible .entry probe(.param .u64 words, .param .u64 len) {{
        .reg .b64 %words, %rd<9>; .reg .b32 %rank, %r<9>; .reg .b16 %rs<9>; .reg .pred %p<9>;
        ld.param.u64 %words, [words]; mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x;
        mov.u32 %r2, %tid.x; mad.lo.u32 %rank, %r0, %r1, %r2;
        {body}
        ret; }}\n"
    )
}

fn module_of(items: &str, body: &str) -> String {
    format!(".version 7.8\n.target sm_80\n.address_size 64\n{items}\n{}", probe_of(body))
}

/// The interpreter, and the GPU if the `cuda` feature is on.
fn ptx_devices() -> Vec<Device> {
    [Device::interpreter()].into_iter().chain(common::gpu()).collect()
}

/// Runs `probe` from `ptx` on `words`, and returns them.
fn run(device: &Device, ptx: &Ptx, shape: [usize; 2], words: &[u64]) -> warpsync::Result<Vec<u64>> {
    let words = device.upload(words)?;
    // SAFETY: only PTX that passes on the interpreter is given to a GPU.
    unsafe { device.launch(probe(&words)).grid(shape[0]).block(shape[1]).run(ptx) }?;
    words.to_vec()
}

#[track_caller]
fn report_of<T: std::fmt::Debug>(result: warpsync::Result<T>) -> Report {
    match result {
        Err(Error::Check(report)) => *report,
        other => panic!("expected a report, got {other:?}"),
    }
}

/// The fault of one block of 64 threads.
#[track_caller]
fn fault_of(text: String) -> Fault {
    report_of(run(&Device::interpreter(), &ptx_of(text), [1, 64], &[0; 64])).faults.remove(0)
}

/// The number of the first line of `text` that holds `part`.
fn line_of(text: &str, part: &str) -> u32 {
    text.lines().position(|line| line.contains(part)).expect("the line is there") as u32 + 1
}
