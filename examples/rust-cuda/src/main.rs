//! Keeps the even numbers of an array: on the simulator, and with `--features rust-cuda` on a GPU.

#[cfg(feature = "rust-cuda")]
mod gpu;

use anyhow::{Result, ensure};
use warpsync::{Buffer, Device, Launch};
use warpsync_kernels::{Combiner, Mutex};
use warpsync_rust_cuda_example_kernels::{Places, THREADS, Totals, keep_even_checked};

/// The buffers of one launch.
struct Work {
    numbers: Buffer<u32>,
    kept: Buffer<u32>,
    places: Buffer<Combiner<Places>>,
    totals: Buffer<Mutex<Totals>>,
}

impl Work {
    fn new(device: &Device, len: u32) -> Result<Self> {
        let numbers: Vec<u32> = (0..len).map(|n| n.wrapping_mul(2_654_435_761) >> 3).collect();
        let (kept, places) = (device.zeroed(numbers.len())?, device.zeroed(1)?);
        Ok(Self { numbers: device.upload(&numbers)?, kept, places, totals: device.zeroed(1)? })
    }

    fn blocks(&self) -> usize {
        self.numbers.len().div_ceil(THREADS)
    }

    fn launch<'a>(&'a self, device: &'a Device) -> Launch<'a> {
        let call = keep_even_checked(&self.numbers, &self.kept, &self.places, &self.totals);
        device.launch(call).grid(self.blocks()).block(THREADS)
    }

    /// Compares what a kernel left with the CPU's answer, and prints it.
    fn check(&self, label: &str) -> Result<()> {
        let (mut even, mut kept) = (self.numbers.to_vec()?, self.kept.to_vec()?);
        even.retain(|number| number.is_multiple_of(2));
        kept.truncate(self.places.to_vec()?[0].state_mut().taken as usize);
        even.sort_unstable();
        kept.sort_unstable();
        ensure!(kept == even, "{label}: other numbers were kept than the even ones");
        let totals = self.totals.read(0)?.into_inner();
        let sum = even.iter().copied().map(u64::from).sum();
        ensure!(totals == Totals { count: even.len() as u64, sum }, "{label}: wrong {totals:?}");
        println!("{label}: {} of {} are even; the CPU agrees", even.len(), self.numbers.len());
        Ok(())
    }
}

fn on_the_simulator() -> Result<()> {
    let device = Device::simulator();
    let work = Work::new(&device, 1000)?;
    work.launch(&device).simulate()?;
    work.check("warpsync's #[kernel], on the simulator")
}

fn main() -> Result<()> {
    on_the_simulator()?;
    cfg_select! {
        feature = "rust-cuda" => gpu::both_kernels()?,
        _ => println!("the GPU was NOT tested: that needs `--features rust-cuda`"),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_simulator_keeps_the_even_numbers() {
        super::on_the_simulator().unwrap();
    }

    #[test]
    #[cfg(feature = "rust-cuda")]
    fn both_kernels_keep_them_on_the_gpu() {
        super::gpu::both_kernels().unwrap();
    }
}
