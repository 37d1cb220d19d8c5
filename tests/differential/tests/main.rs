//! Each generated kernel gives the same bytes from its source, from its PTX and on a GPU.
//!
//! `cargo test -p warpsync-differential --features ptx`, or `--features cuda` for the GPU too.
//! `WARPSYNC_KERNELS=0..2048` chooses the seeds.

#[allow(dead_code, unused_imports, reason = "a few seeds do not use all of it")]
#[path = "../generator/src/support.rs"]
mod support;

use std::time::Duration;

use warpsync::{Buffer, Device, Launch, Ptx};
use warpsync_generator::{LOCKS, OUTPUTS};
use warpsync_kernels::{BlockMutex, Call, Mutex};

struct Buffers {
    input: Buffer<u128>,
    output: Buffer<u128>,
    locks: Buffer<Mutex<u64>>,
    block_lock: Buffer<BlockMutex<u64>>,
}

#[derive(Clone, Copy)]
struct Kernel {
    name: &'static str,
    /// Decides the shape and the input.
    seed: u64,
    call: for<'a> fn(&'a Buffers, support::Odd7) -> Call<'a>,
}

macro_rules! image {
    ($test:ident, $target:literal) => {{
        const TEXT: &str =
            include_str!(concat!(env!("OUT_DIR"), "/", stringify!($test), "-sm", $target, ".ptx"));
        ($target, Ptx::new(&[($target, TEXT)]))
    }};
}

macro_rules! compare {
    ($test:ident in $source:literal: $($seed:literal $kernel:ident),*) => {
        #[test]
        fn $test() {
            #[allow(warnings, clippy::all, reason = "most of it is generated")]
            mod kernels {
                include!($source);
            }
            let kernels = [$(Kernel {
                name: stringify!($kernel),
                seed: $seed,
                call: |on, parameter| {
                    kernels::$kernel(&on.input, &on.output, parameter, &on.locks, &on.block_lock)
                },
            }),*];
            compare($source, &kernels, &[image!($test, 75), image!($test, 80)]);
        }
    };
}

compare!(known in "known.rs":
    2 negate_16_bits, 3 magnitude_16_bits, 4 magnitude_to_float, 5 wide_to_float, 7 part_of_a_float,
    8 joined_words, 9 recursion, 10 big_frame, 11 call_by_pointer, 12 root_or_nan, 13 overflow_8_bits,
    14 count_64_bits, 15 rotate_64_bits, 16 shift_past_32_bits, 17 shift_past_16_bits,
    0 remainder_f32, 1 remainder_f64, 6 float_to_wide, 18 count_assigned_twice, 19 narrow_products,
    20 wide_edges, 21 wide_products, 22 narrow_casts, 23 endless_in_an_arm, 24 idle_loop
);
include!(concat!(env!("OUT_DIR"), "/tests.rs"));

/// The output, and after it the totals under the locks.
fn results(
    device: &Device,
    Kernel { seed, call, .. }: Kernel,
    input: &[u128],
    run: impl Fn(Launch) -> warpsync::Result<()>,
) -> warpsync::Result<Vec<u128>> {
    let (blocks, threads) = warpsync_generator::shape(seed);
    let buffers = Buffers {
        input: device.upload(input)?,
        output: device.zeroed((blocks * threads) as usize * OUTPUTS)?,
        locks: device.zeroed(LOCKS)?,
        block_lock: device.zeroed(1)?,
    };
    let parameter = support::Odd7::new(fastrand::Rng::with_seed(seed).u128(..));
    run(device.launch(call(&buffers, parameter)).grid(blocks).block(threads))?;
    let totals = buffers.locks.to_vec()?.into_iter().map(Mutex::into_inner);
    let totals = totals.chain(buffers.block_lock.to_vec()?.into_iter().map(BlockMutex::into_inner));
    Ok(buffers.output.to_vec()?.into_iter().chain(totals.map(u128::from)).collect())
}

/// The first wrong thread of each slot.
fn differences(expected: &[u128], found: &[u128]) -> Vec<String> {
    let rows = (expected.len() - LOCKS - 1) / OUTPUTS;
    let describe = |at: usize| {
        let place = match at.checked_sub(rows * OUTPUTS) {
            Some(lock) => format!("the total of lock {lock}"),
            None => format!("slot {} of thread {}", at % OUTPUTS, at / OUTPUTS),
        };
        format!("{place} is {:#034x}, and the source gives {:#034x}", found[at], expected[at])
    };
    let first_wrong =
        |slot| (slot..expected.len()).step_by(OUTPUTS).find(|&at| found[at] != expected[at]);
    (0..OUTPUTS).filter_map(first_wrong).map(describe).collect()
}

fn compare(file: &str, kernels: &[Kernel], images: &[(u32, Ptx)]) {
    let source = Device::simulator();
    let mut devices = Vec::from_iter((!cfg!(feature = "rust-cuda")).then(Device::interpreter));
    if cfg!(feature = "cuda") {
        let gpu = Device::cuda(0).expect("with the `cuda` feature, the test needs a GPU");
        devices.push(gpu.with_time_limit(Duration::from_secs(20)));
    } else {
        println!("The GPU was NOT tested.");
    }
    let mut failures = String::new();
    for &kernel @ Kernel { name, seed, .. } in kernels {
        let input = warpsync_generator::input(seed);
        let expected = match results(&source, kernel, &input, |launch| launch.simulate().map(drop))
        {
            Ok(expected) => expected,
            Err(error) => {
                failures += &format!("{name} from its source: {error}\n");
                continue;
            }
        };
        assert!(expected.iter().any(|&slot| slot != 0), "{name} wrote nothing");
        for device in &devices {
            for (target, ptx) in images {
                // SAFETY: the PTX is this source's, and the simulator has just found no fault in it.
                let wrong =
                    match results(device, kernel, &input, |launch| unsafe { launch.run(ptx) }) {
                        Ok(found) => differences(&expected, &found),
                        Err(error) => vec![error.to_string()],
                    };
                for line in wrong {
                    failures += &format!("{name} for sm_{target} on {device}: {line}\n");
                }
            }
        }
    }
    assert!(failures.is_empty(), "in {file}:\n{failures}");
}
