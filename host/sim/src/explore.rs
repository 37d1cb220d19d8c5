//! Runs a test under many seeds, and shrinks the schedule of a failure.

use crate::Options;
use crate::fibers::quietly;
use crate::schedule::{MOST_TURNS, REPLAY_VARIABLE, Recorder, Turn};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Shrinking stops after this many runs, or this many steps in all.
const SHRINK_BUDGET: (u32, u64) = (2000, 10_000_000);
/// The most characters of a replay value, which is for pasting into a shell.
const LONGEST_REPLAY: usize = 200;

/// The lowest number below `count` for which `test` gives something, found across the cores.
pub(crate) fn first_of<T: Send>(
    count: u64,
    test: impl Fn(u64) -> Option<T> + Sync,
) -> Option<(u64, T)> {
    let (next, end) = (AtomicU64::new(0), AtomicU64::new(count));
    let work = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let found =
            numbers.take_while(|&n| n < end.load(Relaxed)).find_map(|n| Some((n, test(n)?)))?;
        end.fetch_min(found.0, Relaxed);
        Some(found)
    };
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    std::thread::scope(|scope| {
        // A helper that cannot be started only leaves more to the others.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..cores.min(count)).filter_map(spawn).collect();
        let own = work();
        let theirs =
            helpers.into_iter().map(|h| h.join().unwrap_or_else(|p| std::panic::resume_unwind(p)));
        theirs.chain([own]).flatten().min_by_key(|found| found.0)
    })
}

/// How a test failed.
enum Failure<E> {
    Error(E),
    Panic,
}

/// Runs `test` with `seeds` seeds from that of `options` on, or just once when replaying. Returns
/// the error of the lowest seed that fails, under the shortest schedule that was found to fail in
/// a way that is `alike`.
///
/// # Panics
/// If `test` does, after saying how to replay that.
pub fn explore<E: Send>(
    seeds: u64,
    options: &Options,
    test: impl Fn(Options) -> Result<(), E> + Sync,
    alike: impl Fn(&E, &E) -> bool,
) -> Result<(), E> {
    if options.replaying {
        return test(options.clone());
    }
    let attempt = |options: Options| match quietly(|| test(options)) {
        Ok(result) => result.err().map(Failure::Error),
        Err(_) => Some(Failure::Panic),
    };
    let nth = |n: u64| options.clone().seed(options.replay.seed.wrapping_add(n)).vary_residency();
    let Some((n, failure)) = first_of(seeds.max(1), |n| attempt(nth(n))) else {
        return Ok(());
    };

    let shrunk = shrink(nth(n), |options| match (attempt(options), &failure) {
        (Some(Failure::Error(again)), Failure::Error(first)) => alike(first, &again),
        (Some(Failure::Panic), Failure::Panic) => true,
        _ => false,
    });
    let replay = format!("{}={}", REPLAY_VARIABLE, shrunk.replay);
    match failure {
        Failure::Error(first) => test(shrunk).and(Err(first)),
        Failure::Panic => {
            eprintln!("the test panics with seed {}; replay it with {replay}", shrunk.replay.seed);
            test(shrunk)?;
            panic!("the test panicked with {replay}, but not when it was run again");
        }
    }
}

/// Options under which the test still `fails`, with as few written turns as could be found.
fn shrink(options: Options, fails: impl Fn(Options) -> bool) -> Options {
    let recorder = Recorder::default();
    let with = |turns: Option<&[Turn]>| {
        let mut options = options.clone();
        options.replay.turns = turns.map(Into::into);
        options
    };
    let (mut runs, mut steps) = SHRINK_BUDGET;
    // The turns that a failing run took. Past the budget, nothing fails.
    let mut failing = |turns: Option<&[Turn]>| {
        runs = runs.checked_sub(1).filter(|_| steps > 0)?;
        let failed = fails(Options { recorder: Some(recorder.clone()), ..with(turns) });
        let recording = recorder.take();
        steps = steps.saturating_sub(recording.steps);
        failed.then_some(recording.turns)
    };
    if failing(Some(&[])).is_some() {
        return with(Some(&[]));
    }
    let recorded = failing(None).filter(|turns| turns.len() < MOST_TURNS);
    let Some(mut turns) = recorded.filter(|turns| failing(Some(turns)).is_some()) else {
        return options;
    };

    let mut chunk = turns.len().div_ceil(2);
    while chunk > 0 {
        let before = turns.len();
        let mut end = before;
        while end > 0 {
            let start = end.saturating_sub(chunk);
            let fewer = [&turns[..start], &turns[end..]].concat();
            if failing(Some(&fewer)).is_some() {
                turns = fewer;
            }
            end = start;
        }
        if turns.len() == before || chunk > 1 {
            chunk /= 2;
        }
    }
    // A seed is easier to pass around than a schedule that hardly shrank.
    let shrunk = with(Some(&turns));
    if shrunk.replay.to_string().len() > LONGEST_REPLAY { options } else { shrunk }
}
