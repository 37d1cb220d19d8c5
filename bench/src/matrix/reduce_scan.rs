//! Reductions and scans: back to back (`matrix-`), and once between a load and a store (`once-`).

use std::ffi::c_char;

use anyhow::Result;
use bytemuck::{Pod, cast_slice};
use fastrand::Rng;
use warpsync::cust::sys::CUstream;

use super::{Modules, Trial};
use crate::harness::Bench;

unsafe extern "C" {
    fn cub_reduce_scan(
        workload: *const c_char,
        algorithm: u32,
        input: u64,
        output: u64,
        rounds: u32,
        blocks: u32,
        threads: u32,
        stream: CUstream,
    ) -> i32;
}

/// Each way to call a collective: its name, its threads in all, and how often they call.
const MODES: [(&str, usize, u32); 2] = [("matrix", 132 * 16 * 1024, 256), ("once", 1 << 24, 1)];
const SIZES: [usize; 4] = [128, 256, 512, 1024];
/// The input repeats after this many threads, which keeps the oracle quick.
const PERIOD: usize = 4096;

/// A type, with what the kernels do to it.
struct Algebra<T> {
    name: &'static str,
    draw: fn(&mut Rng) -> T,
    identity: T,
    op: fn(T, T) -> T,
    /// A thread's next value, from its first, its last and a collective's result.
    next: fn(T, T, T) -> T,
}

macro_rules! integers {
    ($type:ident) => {
        Algebra::<$type> {
            name: stringify!($type),
            draw: |rng| rng.$type(..),
            identity: 0,
            op: $type::wrapping_add,
            next: |_, last, result| last.wrapping_mul(5).wrapping_add(result ^ 1),
        }
    };
}

const FLOATS: Algebra<f32> = Algebra {
    name: "f32",
    draw: |rng| rng.f32() + 0.5,
    identity: 0.0,
    op: |left, right| left + right,
    next: |first, _, result| result / 2048.0 + first,
};

const MAPS: Algebra<[u32; 2]> = Algebra {
    name: "struct",
    draw: |rng| [rng.u32(..) | 1, rng.u32(..)],
    identity: [1, 0],
    op: |[a, b], [c, d]| [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)],
    next: |_, [a, b], [c, d]| [a.wrapping_add(d) | 1, b.wrapping_add(c)],
};

impl<T: Pod> Algebra<T> {
    /// What each thread of one group gets, or zero if it gets nothing.
    fn results(&self, kind: &str, values: &[T]) -> Vec<T> {
        let mut prefixes = vec![self.identity];
        for (rank, &value) in values.iter().enumerate() {
            prefixes.push((self.op)(prefixes[rank], value));
        }
        let result = |rank| match kind {
            "scan" => prefixes[rank],
            "warp-scan" => prefixes[rank + 1],
            _ if kind == "all" || rank == 0 => prefixes[values.len()],
            _ => T::zeroed(),
        };
        (0..values.len()).map(result).collect()
    }

    /// What a kernel leaves for one group.
    fn output(&self, kind: &str, first: &[T], rounds: u32) -> Vec<T> {
        if rounds == 1 {
            return self.results(kind, first);
        }
        (0..rounds).fold(first.to_vec(), |last, _| {
            let results = self.results(kind, &last);
            (0..last.len()).map(|at| (self.next)(first[at], last[at], results[at])).collect()
        })
    }
}

pub(super) fn run(bench: &Bench, modules: &Modules) -> Result<()> {
    for mode in MODES {
        measure(bench, modules, mode, &integers!(u32))?;
        measure(bench, modules, mode, &FLOATS)?;
        measure(bench, modules, mode, &integers!(u64))?;
        measure(bench, modules, mode, &MAPS)?;
    }
    Ok(())
}

fn measure<T: Pod>(
    bench: &Bench,
    modules: &Modules,
    (mode, len, rounds): (&str, usize, u32),
    algebra: &Algebra<T>,
) -> Result<()> {
    if !bench.wants_some(&format!("{mode}-")) {
        return Ok(());
    }
    let (device, mut rng, name) = (&bench.device, Rng::with_seed(1), algebra.name);
    let values: Vec<T> = (0..PERIOD).map(|_| (algebra.draw)(&mut rng)).collect();
    let input = device.upload(&cast_slice::<T, u32>(&values).repeat(len / PERIOD))?;
    let output = device.zeroed(input.len())?;

    let in_warps = [("warp-reduce", 256), ("warp-scan", 256)].into_iter().filter(|_| rounds > 1);
    let in_blocks = ["reduce", "all", "scan"].map(|kind| SIZES.map(|threads| (kind, threads)));
    for (kind, threads) in in_warps.chain(in_blocks.concat()) {
        let workload = &format!("{mode}-{kind}-{name}-{threads}");
        if !bench.wants(workload, "") {
            continue;
        }
        let is_warp = kind.starts_with("warp");
        let groups = values.chunks(if is_warp { 32 } else { threads });
        let expected: Vec<T> =
            groups.flat_map(|group| algebra.output(kind, group, rounds)).collect();
        let trial = Trial {
            bench,
            modules,
            workload,
            blocks: len / threads,
            threads,
            rounds,
            input: &input,
            output: &output,
            len,
            expected: vec![(output.len(), device.upload(cast_slice(&expected))?)],
            are_floats: name == FLOATS.name,
        };
        trial.theirs(cub_reduce_scan, workload)?;

        let exactly = threads.to_string();
        let kernel =
            |size, algorithm| format!("{mode}_{kind}_{name}_{size}_{algorithm}").replace('-', "_");
        for algorithm in if is_warp { &["plain"][..] } else { &["plain", "raking"] } {
            for (subject, size) in [("warpsync", exactly.as_str()), ("warpsync-any-size", "any")] {
                let own = format!("{subject}-{algorithm}");
                trial.ours(&own, &kernel(size, algorithm))?;
                bench.count_for(workload, &own, subject);
            }
            // The two targets differ only in the instruction that reduces integers.
            if rounds > 1 && name.starts_with('u') {
                trial.ours_in("warpsync-sm75", &modules.sm75, &kernel(&exactly, algorithm))?;
            }
        }
    }
    Ok(())
}
