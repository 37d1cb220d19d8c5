//! The words for the misuse of a named or split barrier.

use super::diagnostic::Diagnostic;
use super::parts::{BarrierError, Place, ThreadAt};
use super::words::who;

const INIT_FIRST: &str = "one thread calls `init`, and a block barrier comes before any use";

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
        BarrierError::TooManyArrivals { expected: 0 } if other.is_none() => (
            format!(
                "a thread arrives at {barrier}, which expects none: its `init` is late or missing"
            ),
            INIT_FIRST,
        ),
        BarrierError::TooManyArrivals { expected: 0 } => (
            format!("a thread arrives at {barrier}, which expects none"),
            "do not arrive after `arrive_and_drop`",
        ),
        BarrierError::LateInit => {
            labels = ["uses it here", "initializes it here"].map(str::to_owned);
            let title = match other {
                Some(_) => format!("the `init` of {barrier} is late: a thread can use it first"),
                None => format!("a thread waits at {barrier}, whose `init` is late or missing"),
            };
            (title, INIT_FIRST)
        }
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
        BarrierError::TooManyBytes { expected, copied } => {
            labels = ["begins a copy here", "says how many to expect here"].map(str::to_owned);
            (
                format!("{copied} bytes are copied, but {barrier} expects {expected}"),
                "a waiter can go on before the rest has landed",
            )
        }
        BarrierError::LateCopy => {
            labels = ["begins a copy here", "ends a phase here"].map(str::to_owned);
            (
                format!("a bulk copy can fall in either of two phases of {barrier}"),
                "wait for the phase before, begin the copy, and then arrive",
            )
        }
        BarrierError::UnpairedInCluster => {
            labels[0] = "comes to it here".to_owned();
            (
                "an arrival and a wait at the cluster's barrier do not pair up".to_owned(),
                "each thread arrives, and then waits before it arrives again or ends",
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
