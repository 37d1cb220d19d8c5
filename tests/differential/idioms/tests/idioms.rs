//! Each idiom gives the host's answer, from its PTX and on a GPU with the optimizer on and off.
//!
//! `cargo test -p warpsync-idioms --features ptx`, or `--features cuda` for the GPU too.
//! `WARPSYNC_IDIOMS=whole` takes them all, in place of a slice.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use warpsync::{Buffer, Device, Ptx, Result};
use warpsync_idiom_kernels::{self as kernels, Family, IDIOMS, INPUTS, THREADS};
use warpsync_kernels::Call;

static PTX: Ptx = warpsync::include_ptx!();

/// How hard to try a kernel.
#[derive(Clone, Copy)]
struct Effort {
    /// Each has other uniform inputs.
    launches: usize,
    blocks: usize,
    is_optimized: bool,
}

type Kernel<W> = for<'a> fn([W; IDIOMS], &'a Buffer<W>, &'a Buffer<W>) -> Call<'a>;
type Check = fn(&Device, Effort) -> Result<Vec<String>>;

/// Mostly a number near 0, a bound of the idioms, a power of two or a NaN.
fn edge(rng: &mut Rng, bits: u32) -> u128 {
    let near = |rng: &mut Rng, number: u128| number.wrapping_add_signed(rng.i128(-1..=1));
    let magnitude = match rng.u8(..8) {
        0 => rng.u128(..130),
        1 | 2 => {
            let bound = rng.choice([0, 5, 32, 99]).unwrap();
            near(rng, bound)
        }
        3 | 4 => {
            let power = 1 << (8 * rng.u32(1..=bits / 8) - rng.u32(..2)).min(127);
            near(rng, power)
        }
        5 => return rng.u128(..) | if bits == 32 { 0xff << 23 } else { 0x7ff << 52 },
        _ => rng.u128(..),
    };
    if rng.bool() { magnitude.wrapping_neg() } else { magnitude }
}

/// One wrong result of each idiom that has any.
fn check<F: Family<Word: TryFrom<u128>>>(
    device: &Device,
    effort: Effort,
    group: usize,
    kernel: Kernel<F::Word>,
) -> Result<Vec<String>> {
    let (mut rng, bits) = (Rng::with_seed(group as u64), 8 * size_of::<F::Word>() as u32);
    let mut word =
        || F::Word::try_from(edge(&mut rng, bits) & u128::MAX >> (128 - bits)).ok().unwrap();
    let len = effort.blocks * THREADS * 2 * IDIOMS;
    let rows = Vec::from_iter((0..len).map(|_| [(); INPUTS].map(|()| word())));
    let (inputs, mut wrong) = (device.upload(rows.as_flattened())?, BTreeMap::new());
    for launch in 0..effort.launches {
        let (uniform, results) = ([(); IDIOMS].map(|()| word()), device.zeroed(len)?);
        // The other inputs stay the same, so one block is enough after the first launch.
        let blocks = if launch == 0 { effort.blocks } else { 1 };
        let launch = device.launch(kernel(uniform, &inputs, &results)).grid(blocks).block(THREADS);
        let launch = if effort.is_optimized { launch } else { launch.unoptimized() };
        // SAFETY: the PTX is this source's, in which each thread keeps to its own rows.
        unsafe { launch.run(&PTX) }?;
        let results = results.to_vec()?.into_iter().zip(rows.iter().copied());
        for (at, (found, mut row)) in results.enumerate().take(blocks * THREADS * 2 * IDIOMS) {
            let (idiom, is_uniform) = (at / 2 % IDIOMS, at % 2 == 1);
            if is_uniform {
                row[0] = uniform[idiom];
            }
            let right = F::result(group * IDIOMS + idiom, row);
            if found != right {
                wrong.entry((idiom, is_uniform)).or_insert((row, found, right));
            }
        }
    }
    let lines = wrong.into_iter().map(|((idiom, is_uniform), ([a, b, c, d], found, right))| {
        let mut text = String::from(if is_uniform { "uniform " } else { "" });
        F::describe(group * IDIOMS + idiom, &mut text).unwrap();
        format!("{text} of {a:#x}, {b:#x}, {c:#x}, {d:#x} is {found:#x}, and not {right:#x}")
    });
    Ok(lines.collect())
}

/// Shares the kernels out among threads, so that the driver compiles on all cores.
fn check_all(open: fn() -> Device, effort: Effort) {
    macro_rules! checks {
        ($($name:ident $family:ident $group:literal,)*) => {
            &[$((stringify!($name), |device, effort| {
                check::<kernels::$family>(device, effort, $group, |a, b, c| kernels::$name(a, b, c))
            })),*]
        };
    }
    let all: &[(&str, Check)] = kernels::with_kernels!(checks);
    let cores = thread::available_parallelism().unwrap().get();
    let work = |first| {
        let device = open();
        Vec::from_iter(all.iter().skip(first).step_by(cores).flat_map(|(name, check)| {
            let wrong = check(&device, effort).unwrap_or_else(|error| panic!("{name}: {error}"));
            wrong.into_iter().map(move |line| format!("{name}: {line}"))
        }))
    };
    let wrong: Vec<_> = thread::scope(|scope| {
        let jobs = Vec::from_iter((0..cores).map(|first| scope.spawn(move || work(first))));
        jobs.into_iter().flat_map(|job| job.join().unwrap()).collect()
    });
    assert!(wrong.is_empty(), "{} idioms are wrong:\n{}", wrong.len(), wrong.join("\n"));
    println!("{} kernels are right", all.len());
}

fn gpu() -> Device {
    let device = Device::cuda(0).expect("with the `cuda` feature, the test needs a GPU");
    device.with_time_limit(Duration::from_secs(20))
}

#[test]
#[cfg_attr(feature = "rust-cuda", ignore = "the interpreter refuses the PTX of Rust-CUDA")]
fn from_the_ptx() {
    check_all(Device::interpreter, Effort { launches: 2, blocks: 1, is_optimized: true });
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "the GPU was NOT tested: that needs `--features cuda`")]
fn on_a_gpu() {
    check_all(gpu, Effort { launches: 48, blocks: 16, is_optimized: true });
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "the GPU was NOT tested: that needs `--features cuda`")]
fn on_a_gpu_unoptimized() {
    check_all(gpu, Effort { launches: 48, blocks: 16, is_optimized: false });
}
