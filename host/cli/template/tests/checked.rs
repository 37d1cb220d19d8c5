//! Runs the kernel on the simulator, which fails a launch that has a race or a deadlock.
//! With `--features ptx` it runs the compiled kernel too, still with no GPU.
//! With `--features cuda` it also runs it on a GPU.

use std::time::Duration;

use kernels::{Bin, add_up, tally};
use warpsync::check::{Options, explore};
use warpsync::{Device, Launch, Ptx, Result};

static PTX: Ptx = warpsync::include_ptx!();

/// What the kernel makes of 200 samples, when `run` runs it.
fn tallied<T>(device: &Device, run: impl Fn(Launch) -> Result<T>) -> Result<Vec<Bin>> {
    let samples = device.upload(&Vec::from_iter(0..200))?;
    let bins = device.zeroed(10)?;
    run(device.launch(tally(&samples, &bins)).grid(6).block(40))?;
    let bins = bins.to_vec()?.into_iter();
    Ok(bins.map(|bin| bin.into_inner()).collect())
}

#[test]
fn tally_is_right_under_many_schedules() -> Result<()> {
    explore(200, &Options::default(), |device| {
        let bins = tallied(device, |launch| launch.simulate())?;
        for (largest, bin) in (190..).zip(&bins) {
            assert_eq!(*bin, Bin { count: 20, largest });
        }
        if !PTX.is_empty() {
            let compiled = tallied(device, |launch| launch.interpret(&PTX))?;
            assert_eq!(compiled, bins, "the PTX differs");
        }
        Ok(())
    })
}

#[test]
fn add_up_is_right_under_many_schedules() -> Result<()> {
    explore(20, &Options::default(), |device| {
        let (samples, total) = (device.upload(&[3; 600])?, device.zeroed(1)?);
        let launch = device.launch(add_up(&samples, &total)).grid(3);
        launch.simulate()?;
        assert_eq!(total.read(0)?.into_inner(), 1800);
        if !PTX.is_empty() {
            launch.interpret(&PTX)?;
            assert_eq!(total.read(0)?.into_inner(), 3600, "the PTX differs");
        }
        Ok(())
    })
}

/// The driver compiles the PTX once more, and no simulator sees the faults of its optimizer.
#[test]
#[cfg_attr(
    not(feature = "cuda"),
    ignore = "it needs a GPU, and `--features cuda`"
)]
fn a_gpu_gives_the_same_with_its_optimizer_on_and_off() -> Result<()> {
    let checked = tallied(&Device::simulator(), |launch| launch.interpret(&PTX))?;
    let gpu = Device::cuda(0)?.with_time_limit(Duration::from_secs(10));
    // SAFETY: this very launch has just been checked.
    let run = |launch: Launch| unsafe { launch.run(&PTX) };
    let unoptimized = tallied(&gpu, |launch| run(launch.unoptimized()))?;
    assert_eq!(tallied(&gpu, run)?, unoptimized, "the optimizer differs");
    assert_eq!(unoptimized, checked, "the GPU differs");
    Ok(())
}
