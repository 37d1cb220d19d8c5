//! The ways to misuse a named or split barrier, and their words.

use super::describe::who;
use super::diagnostic::Diagnostic;
use super::{Place, ThreadAt};

/// What is wrong with the use of a named or split barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BarrierError {
    /// A warp came to a named barrier again, and had not waited for its last round to end.
    ArrivedTwice,
    /// Two warps gave a named barrier different numbers of threads.
    #[non_exhaustive]
    CountsDiffer {
        /// That of the later arrival, and that of the other.
        counts: [u32; 2],
    },
    /// More threads arrived than the barrier expects.
    #[non_exhaustive]
    TooManyArrivals {
        /// How many it expects.
        expected: u32,
    },
    /// A thread arrived for a new phase before anyone was known to have waited for the last.
    RanAhead,
    /// A thread's wait for a phase was not sure to be over before the next one ended.
    MissedPhase,
    /// A thread waited for a phase, by its number, that was not sure to have begun.
    WaitedEarly,
    /// A split barrier was initialized when the launch had done that, or used it, already.
    InitializedTwice,
    /// PTX named a barrier above 15, or a number of threads that is not that of some whole warps.
    #[non_exhaustive]
    Invalid {
        /// The barrier.
        id: u32,
        /// The number of threads.
        threads: u32,
    },
}

pub fn misuse(
    error: BarrierError,
    place: Option<&Place>,
    by: &ThreadAt,
    other: Option<&ThreadAt>,
) -> Diagnostic {
    let barrier = place.map_or("a barrier".to_owned(), Place::to_string);
    let mut labels = ["arrives here", "arrived here"].map(str::to_owned);
    let (title, help) = match error {
        BarrierError::ArrivedTwice => (
            "a warp arrives twice at a named barrier without waiting".to_owned(),
            "between the two, wait at a second barrier that the other warps come to afterwards",
        ),
        BarrierError::CountsDiffer { counts } => {
            labels = counts.map(|count| format!("expects {count} threads"));
            (
                "two warps disagree on the count of a named barrier".to_owned(),
                "name the same warps on both sides, or give each set a barrier of its own",
            )
        }
        BarrierError::TooManyArrivals { expected: 0 } => (
            format!("a thread arrives at {barrier}, which expects none"),
            "give it a count first, and do not arrive after `arrive_and_drop`",
        ),
        BarrierError::TooManyArrivals { expected } => (
            format!("more threads arrive at {barrier} than the {expected} that it expects"),
            "the count must be that of all who arrive in a phase, whether they wait or not",
        ),
        BarrierError::RanAhead => (
            format!("a thread runs ahead at {barrier}, so that a waiter can miss its phase"),
            "arrive again only once the last phase was waited for: wait, or use a second barrier",
        ),
        BarrierError::MissedPhase => {
            labels = ["waits here", "ends a later phase here"].map(str::to_owned);
            (
                format!("a waiter can miss its phase of {barrier}"),
                "a GPU tells only two phases apart: the next must not end until all have waited",
            )
        }
        BarrierError::WaitedEarly => {
            labels[0] = "waits here".to_owned();
            (
                format!("a thread waits for a phase of {barrier} that may not have begun"),
                "a GPU tells only two phases apart: wait for each in turn",
            )
        }
        BarrierError::InitializedTwice => {
            labels[0] = "initializes it here".to_owned();
            (
                format!("{barrier} is initialized when it is already in use"),
                "one thread calls `init`, once in a launch, and a barrier comes before any use",
            )
        }
        BarrierError::Invalid { id, threads } => (
            format!("there is no barrier {id} for {threads} threads"),
            "a block has barriers 0 to 15, and each counts whole warps",
        ),
    };
    let sides = [Some(by), other].into_iter().flatten().zip(labels);
    let labelled = sides.fold(Diagnostic::new(title), |diagnostic, (by, label)| {
        diagnostic.label(&by.source, format!("{} {label}", who(by)))
    });
    labelled.help(help)
}
