use warpsync::{Device, Result};
use warpsync_kernels::{Global, grid, kernel};

#[kernel]
fn tally(samples: Global<u32>, bins: Global<u32>) {
    let Some(sample) = samples.get(grid().rank()) else { return };
    let bin = sample as usize % bins.len();
    let count = bins.read(bin);
    bins.write(bin, count + 1);
}

fn main() -> Result<()> {
    let device = Device::simulator();
    let (samples, bins) = (device.upload(&[3, 1, 4, 1, 5])?, device.zeroed(2)?);
    device.launch(tally(&samples, &bins)).grid(2).block(4).simulate()?;
    Ok(())
}
