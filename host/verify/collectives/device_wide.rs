//! The host's one-call operations. They choose their own launch shapes.

use super::{Step, Trial, random};
use crate::Op;

pub(super) fn operations(trial: &mut Trial) -> Step {
    let device = trial.device;
    let longest = if device.is_simulator() { 30_001 } else { 3_000_001 };
    for len in [0, 1, 1000, longest] {
        let values = random(trial, len, |rng| rng.i32(..));
        let (input, output) = (device.upload(&values)?, device.unwritten(len)?);

        let greatest = values.iter().fold(-7, |greatest, &value| value.max(greatest));
        trial.compare("the maximum", &[greatest], &[device.reduce(&input, -7, Op::Max)?]);

        device.exclusive_scan(&input, &output, 5, Op::Sum)?;
        let before = |sum: &mut i32, &value| Some(std::mem::replace(sum, sum.wrapping_add(value)));
        trial.compare(
            "the scan",
            &values.iter().scan(5, before).collect::<Vec<_>>(),
            &output.to_vec()?,
        );

        let flags: Vec<u8> = values.iter().map(|&value| (value > 0).into()).collect();
        let count = device.select(&input, &device.upload(&flags)?, &output)?;
        let positive: Vec<i32> = values.into_iter().filter(|&value| value > 0).collect();
        trial.compare("the selection", &positive, &output.slice(0..count)?.to_vec()?);
    }
    Ok(())
}
