//! One run of a case: hands out shapes and random input, launches, and keeps the score.

use std::fmt::{self, Debug, Display};
use std::ops::Range;
use std::time::{Duration, Instant};

use warpsync_kernels::Call;

use super::{Settings, Status, Verdict};
use crate::check::Fault;
use crate::{Device, Dim, Error, Launch, Result, ptx};

/// The oracles keep a few values for each thread in host memory.
const MOST_THREADS: u64 = 1 << 26;

/// For each launch, on a device with no limit of its own. The longest takes under a second on an H100.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Why a case ends before its last check.
pub(super) enum Stop {
    Skip(String),
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub(super) type Step<T = ()> = Result<T, Stop>;

/// A grid and a block.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub grid: Dim,
    pub block: Dim,
}

impl Shape {
    pub fn new(grid: impl Into<Dim>, block: impl Into<Dim>) -> Self {
        Self { grid: grid.into(), block: block.into() }
    }

    pub fn blocks(self) -> usize {
        self.grid.count() as usize
    }

    pub fn block_size(self) -> usize {
        self.block.count() as usize
    }

    pub fn threads(self) -> usize {
        self.blocks() * self.block_size()
    }

    /// Each thread's index in its block, block after block.
    pub fn ranks(self) -> impl Iterator<Item = usize> {
        (0..self.block_size()).cycle().take(self.threads())
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extent = |dim: Dim| match dim.xyz() {
            [x, 1, 1] => x.to_string(),
            [x, y, 1] => format!("({x},{y})"),
            [x, y, z] => format!("({x},{y},{z})"),
        };
        write!(f, "{} x {}", extent(self.grid), extent(self.block))
    }
}

/// The figures of a verdict: expected, and observed.
type Score = (u64, u64);

pub(super) struct Trial<'a> {
    pub device: &'a Device,
    /// The source of all random input.
    pub rng: fastrand::Rng,
    settings: &'a Settings<'a>,
    launched: Vec<Shape>,
    latest: Option<Shape>,
    /// The first count.
    headline: Option<Score>,
    /// Values compared, and values that were right.
    compared: Score,
    /// The first wrong result, with its figures if it was a count.
    mistake: Option<(String, Option<Score>)>,
}

impl<'a> Trial<'a> {
    pub fn conduct(
        device: &'a Device,
        settings: &'a Settings,
        body: fn(&mut Trial) -> Step,
    ) -> Result<Verdict> {
        let device = &device.clone().with_time_limit(device.time_limit.unwrap_or(TIME_LIMIT));
        let mut trial = Trial {
            device,
            rng: fastrand::Rng::with_seed(settings.seed),
            settings,
            launched: Vec::new(),
            latest: None,
            headline: None,
            compared: (0, 0),
            mistake: None,
        };
        let admitted = trial.admit();
        let start = Instant::now();
        let stop = admitted.and_then(|()| body(&mut trial)).err();
        let ((status, reason), (expected, observed)) = match (trial.mistake.take(), stop) {
            (Some((reason, score)), _) => {
                ((Status::Failed, Some(reason)), score.unwrap_or(trial.compared))
            }
            (None, None) if trial.headline.is_none() && trial.compared.0 == 0 => {
                ((Status::Skipped, Some("this shape leaves nothing to check".into())), (0, 0))
            }
            (None, Some(Stop::Skip(reason))) => ((Status::Skipped, Some(reason)), (0, 0)),
            (None, Some(Stop::Error(error))) => {
                // A launch that faulted counts as one wrong value.
                let (status, (checked, right)) = (status_after(&error)?, trial.compared);
                let score = if status == Status::Failed { (checked + 1, right) } else { (0, 0) };
                ((status, Some(error.to_string())), score)
            }
            (None, None) => ((Status::Passed, None), trial.headline.unwrap_or(trial.compared)),
        };
        let largest = trial.launched.iter().max_by_key(|shape| (shape.blocks(), shape.threads()));
        let mut shape = largest.map(Shape::to_string).unwrap_or_default();
        if trial.launched.len() > 1 {
            shape += &format!(" and {} more", trial.launched.len() - 1);
        }
        let blocks = largest.map_or(0, |shape| shape.grid.count());
        Ok(Verdict { status, shape, blocks, expected, observed, reason, elapsed: start.elapsed() })
    }

    fn admit(&self) -> Step {
        // Also for a case that chooses its own shapes.
        self.shape(Shape::new(1, 1))?;
        if self.settings.unsynchronized && !self.device.is_simulator() {
            return Err(Stop::Skip("only the simulator can run a kernel that races".into()));
        }
        // A GPU that an earlier case lost is not this one's failure.
        self.device.synchronize().map_err(|error| Stop::Skip(error.to_string()))?;
        Ok(())
    }

    /// The case's own shape, with the caller's grid and block in its place.
    pub fn shape(&self, own: Shape) -> Step<Shape> {
        let Settings { grid, block, .. } = self.settings;
        self.admitted(Shape::new(grid.unwrap_or(own.grid), block.unwrap_or(own.block)))
    }

    /// This very shape, unless it is invalid or too large.
    pub fn admitted(&self, shape: Shape) -> Step<Shape> {
        shape.grid.as_grid()?;
        shape.block.as_block(1024)?;
        if shape.grid.count().saturating_mul(shape.block.count()) > MOST_THREADS {
            return Err(Stop::Skip(format!("{shape} is over a case's {MOST_THREADS} threads")));
        }
        Ok(shape)
    }

    /// [`shape`](Self::shape) for each, without repeats.
    pub fn shapes(&self, own: impl IntoIterator<Item = Shape>) -> Step<Vec<Shape>> {
        let mut shapes = Vec::new();
        for shape in own {
            let shape = self.shape(shape)?;
            if !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
        Ok(shapes)
    }

    /// A size that stays quick on the simulator, or one that loads a GPU.
    pub fn by_device<T>(&self, simulator: T, gpu: T) -> T {
        if self.device.is_simulator() { simulator } else { gpu }
    }

    /// As many warps as a GPU can hold at once, or a few on the simulator. Some are short.
    pub fn full_load(&self) -> Step<Shape> {
        let blocks = self.device.info().multiprocessors * 8;
        self.shape(self.by_device(Shape::new(5, 75), Shape::new(blocks, 250)))
    }

    /// Whether the kernel is to keep its lock or barrier.
    pub fn synchronized(&self) -> bool {
        !self.settings.unsynchronized
    }

    /// Runs a kernel of the `cases` module, which must be free of races in every shape.
    pub fn launch(&mut self, call: Call, shape: Shape) -> Step {
        self.run(self.device.launch(call), shape)
    }

    /// As [`launch`](Self::launch), for one that has further settings.
    pub fn run(&mut self, launch: Launch, shape: Shape) -> Step {
        // SAFETY: the PTX is that of the cases, whose kernels race only when told to leave out
        // their synchronization, and `admit` keeps such a run off the GPU.
        self.submit(launch, shape, |launch| unsafe { launch.run(&ptx::CASES) })
    }

    /// As [`run`](Self::run), with no wait for its end.
    pub fn enqueue(&mut self, launch: Launch, shape: Shape) -> Step {
        // SAFETY: as in `run`.
        self.submit(launch, shape, |launch| unsafe { launch.enqueue(&ptx::CASES) })
    }

    fn submit(&mut self, launch: Launch, shape: Shape, by: fn(Launch) -> Result<()>) -> Step {
        if !self.launched.contains(&shape) {
            self.launched.push(shape);
        }
        self.latest = Some(shape);
        let report = self.settings.progress;
        let progress = |done| report.iter().for_each(|report| report(done, shape.grid.count()));
        progress(0);
        Ok(by(launch.grid(shape.grid).block(shape.block).progress(&progress))?)
    }

    /// Checks a count. The first is the one that a passing verdict shows.
    pub fn count(&mut self, what: impl Display, expected: usize, observed: impl Into<u64>) {
        let score @ (expected, observed) = (expected as u64, observed.into());
        self.headline.get_or_insert(score);
        if expected != observed {
            self.fail(format_args!("{what}: expected {expected}, got {observed}"), Some(score));
        }
    }

    /// Checks a list of values against the oracle's.
    pub fn compare<T: PartialEq + Debug>(
        &mut self,
        what: impl Display,
        expected: &[T],
        observed: &[T],
    ) {
        self.compare_by(what, expected, observed, T::eq);
    }

    /// As [`compare`](Self::compare), where `agree` says whether a value is close enough.
    pub fn compare_by<T: Debug>(
        &mut self,
        what: impl Display,
        expected: &[T],
        observed: &[T],
        agree: impl Fn(&T, &T) -> bool,
    ) {
        for index in 0..expected.len().max(observed.len()) {
            match (expected.get(index), observed.get(index)) {
                (Some(expected), Some(observed)) => self.check(
                    agree(expected, observed),
                    format_args!("{what}, at {index}: expected {expected:?}, got {observed:?}"),
                ),
                _ => self.check(
                    false,
                    format_args!("{what}: {} values, not {}", observed.len(), expected.len()),
                ),
            }
        }
    }

    /// Checks that `observed` holds each number of the range once, in any order.
    pub fn compare_to_range(&mut self, what: &str, range: Range<usize>, mut observed: Vec<u32>) {
        observed.sort_unstable();
        let expected: Vec<u32> = range.map(|number| number as u32).collect();
        self.compare(format_args!("{what}, sorted"), &expected, &observed);
    }

    /// Checks one thing that must hold.
    pub fn check(&mut self, holds: bool, otherwise: impl Display) {
        self.compared = (self.compared.0 + 1, self.compared.1 + u64::from(holds));
        if !holds {
            self.fail(otherwise, None);
        }
    }

    fn fail(&mut self, reason: impl Display, score: Option<Score>) {
        if self.mistake.is_none() {
            let launch = self.latest.map(|shape| format!(" (launch {shape})")).unwrap_or_default();
            self.mistake = Some((format!("{reason}{launch}"), score));
        }
    }
}

/// Tells a kernel's fault from a limit of the device. Any other error is the caller's.
fn status_after(error: &Error) -> Result<Status> {
    match error {
        Error::Check(report) => Ok(match report.faults[..] {
            [Fault::TooLarge { .. }] => Status::Skipped,
            _ => Status::Failed,
        }),
        Error::Panic { .. }
        | Error::OutOfBounds { .. }
        | Error::TimedOut { .. }
        | Error::DeviceLost { .. } => Ok(Status::Failed),
        Error::OutOfMemory { .. }
        | Error::TooManyBlocks { .. }
        | Error::NoClusters { .. }
        | Error::TooMuchSharedMemory { .. }
        | Error::InvalidBlock { max_threads: ..1024, .. } => Ok(Status::Skipped),
        _ => Err(error.clone()),
    }
}
