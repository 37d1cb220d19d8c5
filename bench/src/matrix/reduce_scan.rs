//! Reductions and scans: in a block back to back (`matrix-`) and once between a load and a store
//! (`once-`), and in a warp (`warp-`).

use std::ffi::c_char;

use anyhow::Result;
use bytemuck::{Pod, pod_collect_to_vec};
use fastrand::Rng;
use warpsync::cust::sys::CUstream;
use warpsync_kernels::maths::f16;

use super::{Likeness, Modules, Trial};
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

const THREADS: usize = 132 * 16 * 1024;
/// Each way to call a collective: its name, its threads in all, and how often they call.
const MODES: [(&str, usize, u32); 3] =
    [("matrix", THREADS, 256), ("once", 8 * THREADS, 1), ("warp", THREADS, 256)];
const SIZES: [usize; 7] = [64, 96, 192, 256, 384, 768, 1024];
/// The input repeats after this many threads, which keeps the oracle quick.
const PERIOD: usize = 3072;

/// A type, with what the kernels do to it.
#[derive(Clone, Copy)]
struct Algebra<T> {
    name: &'static str,
    /// How many each thread has.
    items: usize,
    draw: fn(&mut Rng) -> T,
    identity: T,
    op: fn(T, T) -> T,
    /// A thread's next value, from its first, its last and a collective's result.
    next: fn(T, T, T) -> T,
    /// As the kernels have them.
    words: fn(&[T]) -> Vec<u32>,
    likeness: Likeness,
}

fn exact<T: Pod>(
    name: &'static str,
    draw: fn(&mut Rng) -> T,
    op: fn(T, T) -> T,
    next: fn(T, T, T) -> T,
) -> Algebra<T> {
    let (identity, words, likeness) = (T::zeroed(), pod_collect_to_vec::<T, u32>, Likeness::Equal);
    Algebra { name, items: 1, draw, identity, op, next, words, likeness }
}

macro_rules! integers {
    ($type:ident) => {
        exact(
            stringify!($type),
            |rng| rng.$type(..),
            $type::wrapping_add,
            |_, last, result| last.wrapping_mul(5).wrapping_add(result ^ 1),
        )
    };
}

fn nudged(first: f32, _: f32, result: f32) -> f32 {
    result / 16384.0 + first
}

fn welford([m, x, s]: [f32; 3], [n, y, t]: [f32; 3]) -> [f32; 3] {
    let share = n / (m + n);
    [m + n, x + (y - x) * share, s + t + (y - x).powi(2) * m * share]
}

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
    let sums = exact("f32", |rng| rng.f32() + 0.5, |left, right| left + right, nudged);
    let floats = Algebra { likeness: Likeness::F32, ..sums };
    let halves = Algebra {
        name: "f16",
        draw: |rng| f16::from_f32(rng.f32() + 0.5).to_f32(),
        next: |first, _, result| result / 2048.0 + first,
        words: |all| pod_collect_to_vec(&Vec::from_iter(all.iter().map(|&it| f16::from_f32(it)))),
        likeness: Likeness::F16,
        ..sums
    };
    let next = |first, _, result| result / 16384.0 + first;
    let doubles = exact::<f64>("f64", |rng| rng.f64() + 0.5, |left, right| left + right, next);
    // The bits of positive floats are in the order of their values.
    let argmax = exact::<[u32; 2]>(
        "argmax",
        |rng| [(rng.f32() + 0.5).to_bits(), rng.u32(..)],
        |left, right| if right[0] > left[0] { right } else { left },
        |first, last, result| {
            let value = nudged(f32::from_bits(first[0]), 0.0, f32::from_bits(result[0]));
            [value.to_bits(), last[1].wrapping_add(result[1])]
        },
    );
    let moments = exact(
        "welford",
        |rng| [1.0, rng.f32() + 0.5, 0.0],
        welford,
        |first, _, result| [0, 1, 2].map(|part| nudged(first[part], 0.0, result[part])),
    );
    let maps = exact::<[u32; 2]>(
        "struct",
        |rng| [rng.u32(..) | 1, rng.u32(..)],
        |[a, b], [c, d]| [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)],
        |_, [a, b], [c, d]| [a.wrapping_add(d) | 1, b.wrapping_add(c)],
    );
    macro_rules! cases {
        ($($algebra:expr, $kinds:literal;)*) => {
            for mode in MODES {
                $(measure(bench, modules, mode, &$algebra, $kinds)?;)*
            }
        };
    }
    cases! {
        integers!(u32), "reduce all scan warp-reduce warp-scan";
        floats, "reduce all scan warp-reduce warp-scan";
        integers!(u64), "all scan warp-reduce warp-scan";
        Algebra { likeness: Likeness::F64, ..doubles }, "all scan";
        halves, "all";
        Algebra { name: "max", op: f32::max, ..sums }, "all";
        argmax, "reduce";
        Algebra { likeness: Likeness::F32, ..moments }, "all";
        Algebra { identity: [1, 0], ..maps }, "scan warp-reduce warp-scan";
        Algebra { name: "f32x8", items: 8, ..floats }, "all";
        Algebra { name: "u32x4", items: 4, ..integers!(u32) }, "scan";
    }
    Ok(())
}

fn measure<T: Pod>(
    bench: &Bench,
    modules: &Modules,
    (mode, len, rounds): (&str, usize, u32),
    algebra: &Algebra<T>,
    kinds: &str,
) -> Result<()> {
    let (is_warp, name) = (mode == "warp", algebra.name);
    let kinds = Vec::from_iter(kinds.split(' ').filter(|it| it.starts_with("warp") == is_warp));
    if kinds.is_empty() || !bench.wants_some(&format!("{mode}-")) {
        return Ok(());
    }
    let (device, mut rng) = (&bench.device, Rng::with_seed(1));
    let values: Vec<T> = (0..PERIOD * algebra.items).map(|_| (algebra.draw)(&mut rng)).collect();
    let input = device.upload(&(algebra.words)(&values).repeat(len / PERIOD))?;
    let output = device.zeroed(input.len())?;

    let sizes = if is_warp { &[256][..] } else { &SIZES };
    for (kind, &threads) in kinds.iter().flat_map(|kind| sizes.iter().map(move |it| (kind, it))) {
        let case = format!("{mode}-{}-{name}", kind.trim_start_matches("warp-"));
        let workload = &format!("{case}-{threads}");
        if !bench.wants(workload, "") {
            continue;
        }
        let groups = values.chunks(if is_warp { 32 } else { threads * algebra.items });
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
            expected: vec![(output.len(), device.upload(&(algebra.words)(&expected))?)],
            likeness: algebra.likeness,
        };
        trial.theirs(cub_reduce_scan, workload)?;
        let kernel = workload.replace('-', "_");
        trial.ours("team", &kernel)?;
        trial.ours("any-size", &format!("{case}-any").replace('-', "_"))?;
        if rounds > 1 && ["u32", "u64"].contains(&name) {
            trial.ours_in("team-sm75", &modules.sm75, &kernel)?;
        }
    }
    Ok(())
}
