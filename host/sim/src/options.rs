//! The settings of a simulated launch.

use crate::mutation::{Mutation, Survey, Weakening};
use crate::schedule::{REPLAY_VARIABLE, Recorder, Replay};

/// The most threads that can be resident at once, over all launches of the process.
pub(crate) const MAX_RESIDENT_THREADS: u32 = 28_672;
const DEFAULT_RESIDENT_THREADS: u32 = 16_384;
const FIRST_WAVE_THREADS: u32 = 2048;
const DEFAULT_RESIDENT_BLOCKS: u32 = 256;

/// How the scheduler picks the next thread. Each is fair: a thread that can run does, in the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// One of the others, chosen by the seed. Seed 0 gives `Random`.
    #[default]
    Mixed,
    /// Any thread that can run, afresh at each step.
    Random,
    /// The thread of highest priority. Priorities are random, and now and then the running thread
    /// drops to the lowest.
    Priority,
    /// Any warp, whose lanes then take one step each, as they mostly do on hardware.
    WarpsInStep,
    /// One thread for a long stretch, so that the lanes of a warp drift far apart.
    LanesApart,
}

/// What to do about something that is legal but often a mistake.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// Say nothing.
    Allow,
    /// Let the launch pass, with a warning.
    #[default]
    Warn,
    /// Fail the launch.
    Deny,
}

/// The settings of a simulated launch.
///
/// ```
/// use warpsync_sim::{Options, Strategy};
///
/// let options = Options::default().seed(7).strategy(Strategy::LanesApart).resident_blocks(2);
/// assert_eq!(options.resident_capacity(256), 2);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub(crate) replay: Replay,
    /// Whether `replay` came from a report.
    pub(crate) replaying: bool,
    pub(crate) invalid_replay: Option<String>,
    pub(crate) recorder: Option<Recorder>,
    pub(crate) checked: bool,
    pub(crate) resident_blocks: Option<u32>,
    pub(crate) shared_bytes: usize,
    pub(crate) memory_bytes: u64,
    pub(crate) step_limit: u64,
    pub(crate) strategy: Strategy,
    pub(crate) exit_before_barrier: Policy,
    pub(crate) mutation: Mutation,
}

impl Default for Options {
    fn default() -> Options {
        match std::env::var_os(REPLAY_VARIABLE).filter(|text| !text.is_empty()) {
            Some(text) => Options::seeded(0).replay(&text.to_string_lossy()),
            None => Options::seeded(0),
        }
    }
}

impl Options {
    /// The defaults, whatever the environment says.
    pub(crate) fn seeded(seed: u64) -> Options {
        Options {
            replay: Replay::seeded(seed),
            replaying: false,
            invalid_replay: None,
            recorder: None,
            checked: true,
            resident_blocks: None,
            shared_bytes: 64 << 10,
            memory_bytes: 8 << 30,
            step_limit: 100_000_000,
            strategy: Strategy::Mixed,
            exit_before_barrier: Policy::Warn,
            mutation: Mutation::default(),
        }
    }

    /// Decides every choice that the simulator makes. The default is 0, unless the environment
    /// variable `WARPSYNC_REPLAY` gives a [`replay`](Self::replay).
    #[must_use]
    pub fn seed(self, seed: u64) -> Options {
        Options { replay: Replay::seeded(seed), replaying: false, invalid_replay: None, ..self }
    }

    /// Repeats the run that a [`Report::replay`](crate::Report::replay) names: its seed, its
    /// resident blocks if `explore` chose them, and its schedule if that was shrunk. The other
    /// options must be as they were. Given any other text, launches are refused.
    #[must_use]
    pub fn replay(self, text: &str) -> Options {
        let replay = Replay::parse(text);
        let invalid_replay = replay.is_none().then(|| text.to_owned());
        Options { replay: replay.unwrap_or_default(), replaying: true, invalid_replay, ..self }
    }

    /// Whether to look for races and reads of unwritten memory, and to let loads return stale
    /// values. On by default. Every other fault is reported either way.
    #[must_use]
    pub fn checked(self, checked: bool) -> Options {
        Options { checked, ..self }
    }

    /// How many blocks run at once: at least one, and no more than make 28,672 threads. The
    /// default is as many as make 16,384 threads, up to 256, and then some seeds start a part of
    /// those only when the first have to wait or run long. Unless this is set, `explore` also
    /// tries very few, in launches of more than four blocks that are not cooperative.
    #[must_use]
    pub fn resident_blocks(self, blocks: u32) -> Options {
        Options { resident_blocks: Some(blocks), ..self }
    }

    /// The most shared memory that a block may have: a card's `DeviceInfo::shared_bytes`. The
    /// default is the 64 KiB of sm_75, so that a kernel which passes fits every supported GPU.
    #[must_use]
    pub fn shared_bytes(self, shared_bytes: usize) -> Options {
        Options { shared_bytes, ..self }
    }

    /// How much device memory there is: a card's `DeviceInfo::memory_bytes`. The default is 8 GiB,
    /// so that a mistaken size is refused, rather than left to the host's out-of-memory killer.
    #[must_use]
    pub fn memory_bytes(self, memory_bytes: u64) -> Options {
        Options { memory_bytes, ..self }
    }

    /// How many steps in a row may pass without any thread finishing. The default is 100 million.
    #[must_use]
    pub fn step_limit(self, step_limit: u64) -> Options {
        Options { step_limit, ..self }
    }

    /// How the scheduler picks the next thread.
    #[must_use]
    pub fn strategy(self, strategy: Strategy) -> Options {
        Options { strategy, ..self }
    }

    /// What to do when threads exit before a block barrier that the rest of their block reaches.
    #[must_use]
    pub fn exit_before_barrier(self, policy: Policy) -> Options {
        Options { exit_before_barrier: policy, ..self }
    }

    /// Notes in `survey` what could be weakened.
    #[doc(hidden)]
    #[must_use]
    pub fn survey(mut self, survey: &Survey) -> Options {
        self.mutation.survey = Some(survey.clone());
        self
    }

    /// Weakens an operation. Read-modify-writes stay atomic and barriers still wait, so a lock
    /// still excludes.
    #[doc(hidden)]
    #[must_use]
    pub fn weaken(mut self, weakening: Weakening) -> Options {
        self.mutation.weakening = Some(weakening);
        self
    }

    /// How many blocks start at once, if that many fit. The rest start when those end or wait.
    pub(crate) fn first_wave(&self, threads_per_block: u32) -> usize {
        let threads = FIRST_WAVE_THREADS << (self.replay.seed / 4 % 4);
        self.resident_blocks.unwrap_or(threads / threads_per_block.next_multiple_of(32)).max(2)
            as usize
    }

    /// What [`checked`](Self::checked) set.
    #[doc(hidden)]
    pub fn is_checked(&self) -> bool {
        self.checked
    }

    /// What [`shared_bytes`](Self::shared_bytes) set.
    pub fn shared_capacity(&self) -> usize {
        self.shared_bytes
    }

    /// What [`memory_bytes`](Self::memory_bytes) set.
    pub fn memory_capacity(&self) -> u64 {
        self.memory_bytes
    }

    /// How many blocks of this size can be resident at once, which is the most that a cooperative
    /// launch can have.
    pub fn resident_capacity(&self, threads_per_block: u32) -> u32 {
        let threads = threads_per_block.max(1);
        let default = (DEFAULT_RESIDENT_THREADS / threads).min(DEFAULT_RESIDENT_BLOCKS);
        self.resident_blocks.unwrap_or(default).min(MAX_RESIDENT_THREADS / threads).max(1)
    }
}
