//! The matrix: warp and block collectives and device-wide scans in many shapes, beside CUB's.

mod reduce_scan;
mod scans;
mod sorts;

use std::ffi::{CString, c_char};

use anyhow::{Result, ensure};
use warpsync::Buffer;
use warpsync::cust::module::Module;
use warpsync::cust::sys::CUstream;

use crate::compilers;
use crate::harness::{Bench, peer};

/// Launches a kernel of `bench/matrix` by name. A view is two arguments: an address and a length.
macro_rules! launch {
    ($bench:expr, $module:expr, $name:expr, $blocks:expr, $threads:expr, $($argument:expr),*) => {{
        let (kernel, stream) = ($module.get_function($name)?, &$bench.stream);
        let (blocks, threads) = ($blocks as u32, $threads as u32);
        warpsync::cust::launch!(kernel<<<blocks, threads, 0, stream>>>($($argument),*))
    }};
}
use launch;

/// `bench/matrix`, compiled for each target and then assembled for the card.
struct Modules {
    sm75: Module,
    /// From each of [`compilers::ALL`].
    sm80: Vec<Module>,
}

pub fn run(bench: &Bench) -> Result<()> {
    if !["matrix-", "once-", "warp-", "block-sort-", "scan-"]
        .iter()
        .any(|prefix| bench.wants_some(prefix))
    {
        return Ok(());
    }
    let load = |cubin: &[u8]| Module::from_cubin(cubin, &[]);
    let modules = Modules {
        sm75: load(include_bytes!(concat!(env!("OUT_DIR"), "/matrix-sm75.cubin")))?,
        sm80: compilers::ALL.iter().map(|by| load(by.matrix)).collect::<Result<_, _>>()?,
    };
    reduce_scan::run(bench, &modules)?;
    sorts::run(bench, &modules)?;
    if compilers::ARE_COMPARED {
        return Ok(());
    }
    scans::run(bench, &modules.sm80[0])
}

/// Launches one of CUB's algorithms for a shape, or returns -1 if it has fewer.
type Peer = unsafe extern "C" fn(
    shape: *const c_char,
    algorithm: u32,
    input: u64,
    output: u64,
    rounds: u32,
    blocks: u32,
    threads: u32,
    stream: CUstream,
) -> i32;

/// One workload of a collective in a kernel.
struct Trial<'a> {
    bench: &'a Bench,
    modules: &'a Modules,
    workload: &'a str,
    blocks: usize,
    threads: usize,
    rounds: u32,
    input: &'a Buffer<u32>,
    output: &'a Buffer<u32>,
    /// The length of each as the kernel sees it.
    len: usize,
    /// For each part of the output in turn, its words and what should repeat through it.
    expected: Vec<(usize, Buffer<u32>)>,
    likeness: Likeness,
}

/// How near a result must be. These are the numbers that `count_wrong` takes.
#[derive(Clone, Copy)]
enum Likeness {
    Equal,
    F16,
    F32,
    F64,
}

impl Trial<'_> {
    fn ours(&self, subject: &str, kernel: &str) -> Result<()> {
        let mut modules = compilers::ALL.iter().zip(&self.modules.sm80);
        modules.try_for_each(|(by, module)| self.ours_in(&by.subject(subject), module, kernel))
    }

    fn ours_in(&self, subject: &str, module: &Module, kernel: &str) -> Result<()> {
        let [input, output] = [self.input, self.output].map(|words| words.as_slice().address());
        let Self { bench, blocks, threads, len, rounds, .. } = *self;
        self.measure(subject, || {
            // SAFETY: these are the kernel's parameters, and each thread has its own elements.
            Ok(unsafe {
                launch!(bench, module, kernel, blocks, threads, input, len, output, len, rounds)
            }?)
        })
    }

    /// The row keeps the best time of CUB's algorithms.
    fn theirs(&self, launcher: Peer, shape: &str) -> Result<()> {
        let [input, output] = [self.input, self.output].map(|words| words.as_slice().address());
        let (shape, threads, stream) =
            (CString::new(shape)?, self.threads as u32, self.bench.stream());
        // SAFETY: the buffers have the elements of the whole grid, and outlive the stream's work.
        let cub = |algorithm, blocks: usize| unsafe {
            let blocks = blocks as u32;
            launcher(shape.as_ptr(), algorithm, input, output, self.rounds, blocks, threads, stream)
        };
        // A launch of no blocks asks if there is one.
        ensure!(cub(0, 0) == 0, "there is no peer for {}", self.workload);
        (0..)
            .take_while(|&algorithm| cub(algorithm, 0) != -1)
            .try_for_each(|algorithm| self.measure("cub", || peer(cub(algorithm, self.blocks))))
    }

    fn measure(&self, subject: &str, launch: impl FnMut() -> Result<()>) -> Result<()> {
        let reset = || Ok(self.output.clear()?);
        self.bench.measure_up_to(3, self.workload, subject, reset, launch, || self.check())
    }

    fn check(&self) -> Result<()> {
        let (bench, mut found) = (self.bench, self.output.as_slice().address());
        require_none_wrong(bench, |wrong| {
            for (len, expected) in &self.expected {
                let (at, period) = (expected.as_slice().address(), expected.len());
                let (module, likeness) = (&self.modules.sm80[0], self.likeness as u32);
                // SAFETY: these are the kernel's parameters, and the parts lie inside the output.
                unsafe {
                    launch!(
                        bench,
                        module,
                        "count_wrong",
                        1024,
                        1024,
                        found,
                        *len,
                        at,
                        period,
                        likeness,
                        wrong,
                        1_usize
                    )
                }?;
                found += 4 * *len as u64;
            }
            Ok(())
        })
    }
}

/// Has `count` add to the word at an address, which must stay zero.
fn require_none_wrong(bench: &Bench, count: impl FnOnce(u64) -> Result<()>) -> Result<()> {
    let wrong = bench.device.zeroed::<u32>(1)?;
    count(wrong.as_slice().address())?;
    let wrong = wrong.to_vec()?[0];
    ensure!(wrong == 0, "{wrong} results are wrong");
    Ok(())
}
