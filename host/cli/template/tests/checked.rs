//! Runs the kernel on the simulator, which fails a launch that has a race or a deadlock.

use kernels::{Bin, tally};
use warpsync::Device;
use warpsync::check::Options;

#[test]
fn tally_is_right_under_several_schedules() -> warpsync::Result<()> {
    for seed in 0..8 {
        let device = Device::simulator_with(Options::default().seed(seed));
        let samples = device.upload(&Vec::from_iter(0..100))?;
        let bins = device.zeroed(10)?;
        let launch = device.launch(tally(&samples, &bins));
        launch.grid(3).block(40).simulate()?;

        for (largest, bin) in (90..).zip(bins.to_vec()?) {
            assert_eq!(bin.into_inner(), Bin { count: 10, largest });
        }
    }
    Ok(())
}
