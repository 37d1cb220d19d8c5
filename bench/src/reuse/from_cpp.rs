//! What a call into the exported PTX costs: one lock, whose critical section adds 1.

use anyhow::{Context, Result, ensure};
use warpsync::cust::link::Linker;
use warpsync::cust::module::Module;
use warpsync::cust::sys;
use warpsync::{Buffer, ptx};
use warpsync_bench_kernels::locks::{Load, count_mutex};
use warpsync_kernels::Mutex;

use crate::PTX;
use crate::harness::Bench;

/// Name, blocks, threads in a block, how many of those take the lock, and how often each does.
const WORKLOADS: [(&str, u32, u32, u32, u32); 3] = [
    ("from-c++-uncontended", 1, 1, 1, 10_000),
    ("from-c++-one-per-block", 32_768, 32, 1, 1),
    ("from-c++-all-threads", 132, 256, 256, 1),
];

/// Subject, kernel, and the kernel that sets up its lock if zeroes will not do.
const SUBJECTS: [(&str, &str, Option<&str>); 3] = [
    ("libcu++", "count_binary", Some("init_binary")),
    ("c++-lock-guard", "count_mutex", None),
    ("c++-lock-and-unlock", "count_without_ticket", None),
];

pub fn run(bench: &Bench) -> Result<()> {
    if !WORKLOADS.iter().any(|(name, ..)| bench.wants(name, "")) {
        return Ok(());
    }
    let module = link(bench)?;
    let counter: Buffer<Mutex<u32>> = bench.device.zeroed(1)?;
    for (name, blocks, threads, takers, rounds) in WORKLOADS {
        let check = || {
            let count = counter.to_vec()?.remove(0).into_inner();
            ensure!(count == blocks * takers * rounds, "the count is {count}");
            Ok(())
        };
        let launch = |kernel, blocks, threads| {
            let (function, stream) = (module.get_function(kernel)?.to_raw(), bench.stream());
            let mut values = [counter.as_slice().address(), takers.into(), rounds.into()];
            let mut arguments = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
            let (arguments, extra) = (arguments.as_mut_ptr(), std::ptr::null_mut());
            // SAFETY: each kernel takes the counter and two `u32`s, the low halves of the values.
            let status = unsafe {
                sys::cuLaunchKernel(
                    function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, extra,
                )
            };
            ensure!(status == sys::cudaError_enum::CUDA_SUCCESS, "cannot launch: {status:?}");
            Ok(())
        };
        for (subject, kernel, init) in SUBJECTS {
            let reset = || {
                counter.clear()?;
                init.map_or(Ok(()), |init| launch(init, 1, 1))
            };
            bench.measure(name, subject, reset, || launch(kernel, blocks, threads), check)?;
        }
        let call = count_mutex(&counter, Load { takers, rounds, lock_mask: 0 });
        let inlined = bench.device.launch(call).grid(blocks).block(threads);
        // SAFETY: `PTX` holds this kernel, which only adds under the lock.
        let run = || Ok(unsafe { inlined.enqueue(&PTX) }?);
        bench.measure(name, "mutex", || Ok(counter.clear()?), run, check)?;
    }
    Ok(())
}

/// Links as `nvcc -rdc=true` does: the functions stay calls.
fn link(bench: &Bench) -> Result<Module> {
    let capability = bench.device.info().capability.unwrap_or(0);
    let exported = ptx::EXPORT.text(capability).context("there is no exported PTX")?;
    let mut linker = Linker::new()?;
    for text in [include_str!(concat!(env!("OUT_DIR"), "/from_cpp.ptx")), exported] {
        linker.add_ptx(format!("{text}\0"))?;
    }
    Ok(Module::from_cubin(linker.complete()?, &[])?)
}
