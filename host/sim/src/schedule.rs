//! Schedules written down: recorded from one launch, and forced on another.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};

/// The environment variable whose value replaces the default seed.
pub const REPLAY_VARIABLE: &str = "WARPSYNC_REPLAY";
/// The most turns that are recorded of a launch.
pub const MOST_TURNS: usize = 1 << 16;

/// "Run this thread until it has taken this many steps in all."
///
/// The count is not relative to the turn before, so any selection of a schedule's turns is a
/// schedule too. A turn whose thread cannot run is skipped, and after the last turn each thread
/// runs until it has to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    /// The launch's number on its device, if it runs among others. If not, 0.
    pub launch: u64,
    /// The block's place in the starting order times 1,024, plus the thread's index in it.
    pub thread: u64,
    pub steps: u32,
}

/// What a report tells the user to put in the environment: `SEED[/RESIDENT][:[LAUNCH-]THREAD.STEPS,...]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Replay {
    pub seed: u64,
    /// How many blocks of a launch that is not cooperative are resident, if `explore` cut that down.
    pub resident: Option<NonZeroU32>,
    pub turns: Option<Arc<[Turn]>>,
}

impl Replay {
    pub fn seeded(seed: u64) -> Replay {
        Replay { seed, ..Replay::default() }
    }

    pub fn parse(text: &str) -> Option<Replay> {
        let turn = |turn: &str| {
            let (launch, turn) = turn.split_once('-').unwrap_or(("0", turn));
            let (thread, steps) = turn.split_once('.')?;
            Some(Turn {
                launch: launch.parse().ok()?,
                thread: thread.parse().ok()?,
                steps: steps.parse().ok()?,
            })
        };
        let (seed, turns) = match text.trim().split_once(':') {
            Some((seed, turns)) => {
                (seed, Some(turns.split_terminator(',').map(turn).collect::<Option<_>>()?))
            }
            None => (text.trim(), None),
        };
        let (seed, resident) = match seed.split_once('/') {
            Some((seed, resident)) => (seed, Some(resident.parse().ok()?)),
            None => (seed, None),
        };
        Some(Replay { seed: seed.parse().ok()?, resident, turns })
    }
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.seed)?;
        self.resident.iter().try_for_each(|resident| write!(f, "/{resident}"))?;
        let Some(turns) = &self.turns else { return Ok(()) };
        let turn = |Turn { launch, thread, steps }: &Turn| match launch {
            0 => format!("{thread}.{steps}"),
            _ => format!("{launch}-{thread}.{steps}"),
        };
        let turns: Vec<String> = turns.iter().map(turn).collect();
        write!(f, ":{}", turns.join(","))
    }
}

#[derive(Debug, Default)]
pub struct Recording {
    /// Up to the first fault, the turns of all launches that ran among others, and of the last launch.
    pub turns: Vec<Turn>,
    /// The steps of all launches.
    pub steps: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Recorder(Arc<Mutex<Recording>>);

impl Recorder {
    pub fn launch_ended(&self, turns: Vec<Turn>, steps: u64) {
        let mut recording = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        recording.turns.retain(|turn| turn.launch != 0);
        recording.turns.extend(turns);
        recording.turns.truncate(MOST_TURNS);
        recording.steps += steps;
    }

    pub fn take(&self) -> Recording {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
