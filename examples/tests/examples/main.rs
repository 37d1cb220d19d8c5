//! Tests of the examples, and of the manual's excerpts from them.

mod components;
mod join;
mod manual;
mod softmax;
mod word_count;

use warpsync::Device;
use warpsync::check::Options;

/// The checking simulator under a few schedules, and the GPU if the `gpu` feature is on.
fn devices(seeds: u64) -> impl Iterator<Item = Device> {
    let gpu = cfg!(feature = "gpu").then(|| Device::cuda(0).expect("`--features gpu` needs a GPU"));
    (0..seeds).map(|seed| Device::simulator_with(Options::default().seed(seed))).chain(gpu)
}
