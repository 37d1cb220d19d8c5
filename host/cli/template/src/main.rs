use std::time::Duration;

use warpsync::{Device, Ptx};

static PTX: Ptx = warpsync::include_ptx!();

fn main() -> warpsync::Result<()> {
    // On a GPU, a deadlock is then an error that says where the threads wait.
    let device = Device::best()?.with_time_limit(Duration::from_secs(10));
    println!("running on {device}");

    let squares: Vec<u32> = (0..1000).map(|n| n * n).collect();
    let samples = device.upload(&squares)?;
    let bins = device.zeroed(10)?;
    let launch = device.launch(kernels::tally(&samples, &bins));
    // SAFETY: `cargo test --features ptx` checks this kernel and its PTX, and finds no fault.
    unsafe { launch.grid(4).block(256).run(&PTX)? };

    for (digit, bin) in bins.to_vec()?.into_iter().enumerate() {
        println!("squares that end in {digit}: {:?}", bin.into_inner());
    }

    let total = device.zeroed(1)?;
    let launch = device.launch(kernels::add_up(&samples, &total));
    // SAFETY: as above. The team sets the block's size.
    unsafe { launch.grid(4).run(&PTX)? };
    println!("their sum: {}", total.read(0)?.into_inner());
    Ok(())
}
