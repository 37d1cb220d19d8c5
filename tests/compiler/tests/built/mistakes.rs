//! Runs a crate of kernels that each make one mistake, from the source and from the PTX.

use warpsync::check::{Fault, Options};
use warpsync::{Buffer, Device, Error, Ptx};
use warpsync_kernels::Call;

use crate::builder;

pub const SEEDS: u64 = 12;

/// It takes the numbers below 96, and whether it is mended.
pub type Kernel = for<'a> fn(&'a Buffer<u32>, bool) -> Call<'a>;

/// The source, and each image.
pub const EVERYWHERE: &[Option<u32>] = &[None, Some(75), Some(80), Some(90)];

#[derive(Clone, Copy)]
pub struct Mistakes {
    pub source: &'static str,
    pub ptx: Ptx,
    pub threads: u32,
    /// Where the mended kernels run.
    pub places: &'static [Option<u32>],
}

impl Mistakes {
    pub fn build(name: &str, source: &'static str, threads: u32) -> Self {
        let images = builder(name, source).targets(&[75, 80, 90]).build();
        let images = images.unwrap_or_else(|error| panic!("{error}")).into_iter();
        let images = Vec::from_iter(images.map(|image| (image.target, &*image.ptx.leak())));
        Self { source, ptx: Ptx::new(images.leak()), threads, places: EVERYWHERE }
    }

    pub fn outcome(
        &self,
        kernel: Kernel,
        mended: bool,
        target: Option<u32>,
        options: Options,
    ) -> warpsync::Result<Vec<u32>> {
        let device = Device::simulator_with(options).with_target(target.unwrap_or(80));
        let data = device.upload(&Vec::from_iter(0..96))?;
        let launch = device.launch(kernel(&data, mended)).block(self.threads);
        let outcome = target.map_or_else(|| launch.simulate(), |_| launch.interpret(&self.ptx))?;
        assert_eq!(outcome.warnings, []);
        data.to_vec()
    }

    /// The mended form must give one result under every seed. The other must be reported.
    #[track_caller]
    pub fn is_reported(
        &self,
        kernel: Kernel,
        targets: &[Option<u32>],
        marks: &[&str],
        expected: fn(&Fault) -> bool,
    ) {
        let right = self.outcome(kernel, true, None, Options::default()).unwrap();
        for options in (0..SEEDS).map(|seed| Options::default().seed(seed)) {
            let outcome = |mended, target| self.outcome(kernel, mended, target, options.clone());
            for &target in self.places {
                assert_eq!(outcome(true, target).unwrap(), right, "{target:?}");
            }
            for &target in targets {
                self.require_report(outcome(false, target), target, marks, expected);
            }
        }
    }

    /// The first fault must be `expected`, and show the lines with these marks.
    #[track_caller]
    pub fn require_report(
        &self,
        outcome: warpsync::Result<Vec<u32>>,
        target: Option<u32>,
        marks: &[&str],
        expected: fn(&Fault) -> bool,
    ) {
        let Err(Error::Check(report)) = outcome else { panic!("{target:?} gave {outcome:?}") };
        let fault = &report.faults[0];
        assert!(expected(fault), "{target:?}: {report}");
        for mark in marks {
            let index = self.source.lines().position(|line| line.ends_with(&format!("// {mark}")));
            // The kernel crate has one line before the source.
            let line = index.unwrap() + 1 + usize::from(target.is_some());
            let text = fault.to_string();
            let is_shown =
                text.contains(&format!(".rs:{line}:")) || text.contains(&format!("{line} | "));
            assert!(is_shown, "{target:?} does not show line {line}: {report}");
        }
    }
}
