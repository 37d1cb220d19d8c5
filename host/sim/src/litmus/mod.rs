//! Reads litmus tests in Dartagnan's PTX format, and runs them on the engine that runs kernels.
//!
//! ```
//! use warpsync_sim::litmus::{Test, Verdict};
//!
//! let test = Test::parse(
//!     b"PTX message passing, with nothing to order it
//!     { x = 0; flag = 0; }
//!      P0@cta 0,gpu 0         | P1@cta 1,gpu 0          ;
//!      st.relaxed.gpu x, 1    | ld.relaxed.gpu r0, flag ;
//!      st.relaxed.gpu flag, 1 | ld.relaxed.gpu r1, x    ;
//!     exists (P1:r0 == 1 /\\ P1:r1 == 0)",
//! )?;
//! assert_eq!(test.run(1000), Verdict::Reached);
//! # Ok::<(), warpsync_sim::litmus::ParseError>(())
//! ```

mod barriers;
mod condition;
mod instruction;
mod interpreter;
mod lexer;
mod parser;
mod reorder;

use condition::Condition;
use instruction::Instruction;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The size of the largest file that is read.
pub const MAX_BYTES: usize = 64 << 10;
/// The most threads of a test.
const MAX_THREADS: usize = 32;

/// A parsed litmus test.
#[derive(Clone, Debug)]
pub struct Test {
    /// The first value of each location.
    memory: Vec<i64>,
    threads: Vec<Thread>,
    /// The blocks of its largest cluster. The others are filled up with idle blocks.
    cluster: u32,
    /// Holds in the final states that the test asks about.
    witness: Condition,
}

#[derive(Clone, Debug, Default)]
struct Thread {
    /// Its block, and its index there.
    place: (u32, u32),
    /// The first value of each register.
    registers: Vec<i64>,
    code: Vec<Instruction>,
}

/// What the runs of a test showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// A run ended in a witness.
    Reached,
    /// None did, but a race was reported.
    Race,
    /// Neither.
    None,
    /// Neither, because no run came to an end.
    Unfinished,
}

/// Why a file is not a test that can be run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

impl Test {
    /// Reads a file's contents: UTF-8, or UTF-16 with a byte-order mark.
    pub fn parse(file: &[u8]) -> Result<Test, ParseError> {
        if file.len() > MAX_BYTES {
            let message = format!("the file is larger than the limit of {MAX_BYTES} bytes");
            return Err(ParseError { line: 1, message });
        }
        parser::parse(&lexer::decode(file))
    }

    /// Runs it with up to `seeds` seeds, across the cores.
    pub fn run(&self, seeds: u64) -> Verdict {
        let (raced, finished) = (AtomicBool::new(false), AtomicBool::new(false));
        let witness = crate::explore::first_of(seeds, |seed| {
            let run = interpreter::run(self, seed);
            raced.fetch_or(run.raced, Relaxed);
            finished.fetch_or(run.witness.is_some(), Relaxed);
            (run.witness == Some(true)).then_some(())
        });
        match (witness, raced.into_inner(), finished.into_inner()) {
            (Some(_), ..) => Verdict::Reached,
            (None, true, _) => Verdict::Race,
            (None, false, true) => Verdict::None,
            (None, false, false) => Verdict::Unfinished,
        }
    }
}
