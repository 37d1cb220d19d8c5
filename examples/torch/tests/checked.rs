//! The kernel, on the simulator.

use warpsync::Error;
use warpsync::check::{Options, explore};
use warpsync_torch_example_kernels::cross_entropy;

#[test]
fn the_loss_is_right_and_a_bad_label_panics() {
    let run = |labels: [i64; 2]| {
        explore(4, &Options::default(), |device| {
            let scores = Vec::from_iter((0..600).map(|index| f64::from(index % 7) + 1e3));
            let (input, losses) = (device.upload(&scores)?, device.unwritten(2)?);
            let on_device = device.upload(&labels)?;
            let call = cross_entropy(&input, &on_device, &losses, 300);
            device.launch(call).grid(2).simulate()?;
            for ((row, label), loss) in scores.chunks(300).zip(labels).zip(losses.to_vec()?) {
                let sum: f64 = row.iter().map(|score| (score - row[label as usize]).exp()).sum();
                approx::assert_relative_eq!(loss, sum.ln(), max_relative = 1e-12);
            }
            Ok(())
        })
    };
    run([0, 299]).unwrap();
    assert!(matches!(run([0, -1]), Err(Error::Panic { .. })));
}
