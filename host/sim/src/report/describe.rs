//! Puts each fault into words.

use super::diagnostic::Diagnostic;
use super::{
    Access, AddressError, Awaited, Cause, Fault, Place, Repair, Report, Source, Stuck, ThreadAt,
};
use crate::Scope;
use std::fmt;

/// How many groups of waiting threads, holders of a lock or runs of numbers a message spells out.
const SHOWN: usize = 8;

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe(self).fmt(f)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = if self.shared { "shared " } else { "" };
        write!(f, "{space}`{}[{}]`", self.buffer, self.index)
    }
}

fn point(at: [u32; 3]) -> String {
    match at {
        [x, 0, 0] => x.to_string(),
        [x, y, z] => format!("({x}, {y}, {z})"),
    }
}

fn name(block: [u32; 3], thread: [u32; 3]) -> String {
    format!("block {}, thread {}", point(block), point(thread))
}

pub(super) fn who(by: &ThreadAt) -> String {
    name(by.block, by.thread)
}

/// "thread 3", or "threads 0-39, 42" for sorted numbers.
fn list(noun: &str, numbers: impl IntoIterator<Item = impl Into<u64>>) -> String {
    let numbers: Vec<u64> = numbers.into_iter().map(Into::into).collect();
    let runs: Vec<&[u64]> = numbers.chunk_by(|a, b| a + 1 == *b).collect();
    let shown = runs.iter().take(2 * SHOWN).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let mut text = shown.collect::<Vec<_>>().join(", ");
    if runs.len() > 2 * SHOWN {
        text += &format!(", ... ({} in all)", numbers.len());
    }
    format!("{noun}{} {text}", if numbers.len() == 1 { "" } else { "s" })
}

fn threads(indices: &[u32]) -> String {
    list("thread", indices.iter().copied())
}

fn access(access: &Access) -> String {
    let kind = if access.write { "write" } else { "read" };
    let how = match access.scope {
        None if access.copy => "asynchronous copy's",
        None => "plain",
        Some(Scope::Block) => "block-scope atomic",
        Some(_) => "atomic",
    };
    format!("{how} {kind} by {}", who(&access.by))
}

fn repeats(diagnostic: Diagnostic, count: u64) -> Diagnostic {
    if count > 1 { diagnostic.note(format!("this happened {count} times")) } else { diagnostic }
}

fn race(place: &Place, sides: [&Access; 2], cause: Cause, repairs: &[Repair]) -> Diagnostic {
    let (what, help) = match cause {
        Cause::NoSynchronization => (
            "no synchronization",
            "put a barrier or a lock between the two accesses, or make both atomic",
        ),
        Cause::MissingAcquire => {
            ("missing acquire", "make that read `Acquire`, or put a fence after it")
        }
        Cause::MissingRelease => {
            ("missing release", "make that write `Release`, or put a fence before it")
        }
        Cause::MissingReleaseAndAcquire => (
            "missing release and missing acquire",
            "make that write `Release` and that read `Acquire`, or use a fence on each side",
        ),
        Cause::ScopeTooNarrow => {
            ("scope too narrow", "the threads are in different blocks, so device scope is needed")
        }
        Cause::Unknown => (
            "the accesses are not ordered",
            "a smaller launch lets the checker say what is missing",
        ),
        Cause::UnawaitedCopy => (
            "a copy may still be in flight",
            "the thread that began a copy must wait for it, and a barrier must follow for the others",
        ),
        Cause::MixedSizes => (
            "atomic accesses of different sizes",
            "atomics are atomic only against others of the same address and size",
        ),
    };
    let mut diagnostic = Diagnostic::new(format!("data race on {place}: {what}"))
        .label(&sides[1].by.source, access(sides[1]))
        .label(&sides[0].by.source, format!("earlier {}", access(sides[0])));
    for Repair { cause, by } in repairs {
        let lack = match cause {
            Cause::MissingAcquire => "reads here without acquiring",
            Cause::MissingRelease => "writes here without releasing",
            _ => "has only block scope here",
        };
        diagnostic = diagnostic.label(&by.source, format!("{} {lack}", who(by)));
    }
    diagnostic.help(help)
}

/// Labels each wait, folding the blocks that wait at one line for one word.
fn waits(mut diagnostic: Diagnostic, stuck: &[Stuck]) -> Diagnostic {
    let mut groups: Vec<(&Stuck, usize)> = Vec::new();
    let mut left_out = 0;
    for next in stuck {
        let alike = |first: &Stuck| first.source == next.source && first.awaited == next.awaited;
        match groups.iter().position(|(first, _)| alike(first)) {
            Some(group) => groups[group].1 += next.threads.len(),
            None if groups.len() < SHOWN => groups.push((next, 0)),
            None => left_out += next.threads.len(),
        }
    }
    for (Stuck { block, threads: waiting, source, awaited }, more) in groups {
        let mut subject = format!("block {}, {}", point(*block), threads(waiting));
        if more > 0 {
            subject += &format!(", and {more} more in other blocks");
        }
        let doing = match awaited {
            Awaited::Word { place, spinning, .. } => {
                let word =
                    place.as_ref().map_or("a word outside every buffer".into(), Place::to_string);
                format!("{} {word}", if *spinning { "spinning on" } else { "waiting for" })
            }
            Awaited::Barrier { threads: missing } => {
                format!("waiting at this barrier for {}", threads(missing))
            }
            Awaited::Lanes { operation, warp, lanes } => {
                let lanes = list("lane", (0..32u32).filter(|lane| lanes >> lane & 1 == 1));
                format!("waiting at this {operation} for {lanes} of warp {warp}")
            }
            Awaited::Arrivals { place, arrived, expected } => {
                let barrier = place.as_ref().map_or("this barrier".into(), Place::to_string);
                format!("waiting at {barrier}, where {arrived} of {expected} threads have arrived")
            }
            Awaited::Nothing => "running".to_owned(),
        };
        diagnostic = diagnostic.label(source, format!("{subject}: {doing}"));
        if let Awaited::Word { holders, last_writer, .. } = awaited {
            for by in holders.iter().take(SHOWN) {
                diagnostic = diagnostic
                    .label(&by.source, format!("held by {}, which took it here", who(by)));
            }
            if let (true, Some(by)) = (holders.is_empty(), last_writer) {
                diagnostic =
                    diagnostic.label(&by.source, format!("last changed here by {}", who(by)));
            }
        }
    }
    if left_out > 0 {
        diagnostic = diagnostic.note(format!("{left_out} more threads are not shown"));
    }
    diagnostic
}

pub fn preemptions(report: &Report) -> Diagnostic {
    let plural = if report.preemptions == 1 { "" } else { "s" };
    let title =
        format!("the schedule has {} preemption{plural} before the fault", report.preemptions);
    report.preempted.iter().fold(Diagnostic::new(title), |diagnostic, by| {
        diagnostic.label(&by.source, format!("{} is set aside before this", who(by)))
    })
}

fn describe(fault: &Fault) -> Diagnostic {
    let line_of = |file: &String, line: &u32| Source { file: file.clone(), line: *line, column: 0 };
    match fault {
        Fault::Race { place, first, second, cause, repairs, count } => {
            repeats(race(place, [first, second], *cause, repairs), *count)
        }
        Fault::UnwrittenRead { place, by, count } => {
            let diagnostic = Diagnostic::new(format!("read of {place}, which nothing has written"));
            repeats(diagnostic.label(&by.source, format!("read by {}", who(by))), *count)
        }
        Fault::DivergentBarrier { block, sites } => {
            let title = Diagnostic::new(format!("divergent barrier in block {}", point(*block)));
            let labelled = sites.iter().fold(title, |diagnostic, site| {
                diagnostic.label(&site.source, format!("reached by {}", threads(&site.threads)))
            });
            labelled.help("every thread of a block that has not exited must reach the same call")
        }
        Fault::ExitedBeforeBarrier { block, source, exited } => {
            Diagnostic::new("threads exited before a block barrier")
                .label(
                    source,
                    format!("never reached by block {}, {}", point(*block), threads(exited)),
                )
                .note("the barrier neither waits for them nor orders their accesses")
                .help("`Options::exit_before_barrier` allows or denies this")
        }
        Fault::NotInMask { by, operation, lane, mask } => Diagnostic::new(format!(
            "the caller of a {operation} is not in its own mask"
        ))
        .label(&by.source, format!("{} is lane {lane}, and gave mask {mask:#010x}", who(by))),
        Fault::MaskMismatch { operation, by, masks } => {
            let title =
                Diagnostic::new(format!("lanes meet at a {operation} with different masks"));
            let labelled = by.iter().zip(masks).fold(title, |diagnostic, (by, mask)| {
                diagnostic.label(&by.source, format!("{} gave mask {mask:#010x}", who(by)))
            });
            labelled.help("every lane that a mask names must give that same mask")
        }
        Fault::UnlikeCollectives { operation, by, qualifiers } => {
            let title =
                Diagnostic::new(format!("lanes wait for each other at unlike {operation}s"));
            let labelled = by.iter().zip(qualifiers).fold(title, |diagnostic, (by, qualifiers)| {
                diagnostic
                    .label(&by.source, format!("{} is at one of kind `{qualifiers}`", who(by)))
            });
            labelled.help("a GPU pairs only those of one kind: make one call, with other operands")
        }
        Fault::LocalAtomic { by } => Diagnostic::new("atomic operation on a thread's own stack")
            .label(&by.source, format!("made by {}", who(by)))
            .help("a GPU has atomics and locks only in global and shared memory"),
        Fault::ExitedHoldingLock { place, by } => {
            let lock = place.as_ref().map_or("a lock".into(), Place::to_string);
            Diagnostic::new(format!("a thread exited while it held {lock}"))
                .label(&by.source, format!("taken here by {}", who(by)))
                .note("unless another thread frees it, the next to want it waits for ever")
        }
        Fault::BadAddress { by, address, error } => {
            let title = match error {
                AddressError::Wild => "access outside every argument, shared array and variable",
                AddressError::Misaligned => "misaligned access",
                AddressError::WrongSpace => "access with an address of the wrong state space",
                AddressError::NoCode => "jump to no function of this signature, or past a table",
            };
            Diagnostic::new(title).label(&by.source, format!("{} used {address:#x}", who(by)))
        }
        Fault::StackOverflow { by, limit } => {
            Diagnostic::new(format!("stack overflow: a thread has {limit} bytes"))
                .label(&by.source, format!("called by {}", who(by)))
                .help("recurse less deeply, or ask for more with `Builder::stack_bytes`")
        }
        Fault::BarrierMisuse { error, place, by, other } => {
            super::barriers::misuse(*error, place.as_ref(), by, other.as_ref())
        }
        Fault::ExitedWithCopy { place, by } => {
            let to = place.as_ref().map_or(String::new(), |place| format!(" to {place}"));
            Diagnostic::new(format!("a thread exited with a copy{to} in flight"))
                .label(&by.source, format!("begun here by {}", who(by)))
                .help("wait for it first: it could land in the shared memory of a later block")
        }
        Fault::Trap { by } => {
            Diagnostic::new("kernel trapped").label(&by.source, format!("in {}", who(by)))
        }
        Fault::AbsentLane { by, source_lane } => {
            Diagnostic::new(format!("use of a value shuffled from absent lane {source_lane}"))
                .label(&by.source, format!("used by {}", who(by)))
                .note("that lane has exited, is outside the mask, or is past the end of the block")
        }
        Fault::Deadlock { stuck, unstarted_blocks, unstarted } => {
            let diagnostic = waits(Diagnostic::new("deadlock"), stuck);
            if *unstarted_blocks == 0 {
                return diagnostic;
            }
            let blocks = list("block", unstarted.iter().copied());
            diagnostic
                .note(format!("{unstarted_blocks} of the blocks never started: {blocks}"))
                .help("a block may wait for one that has not started only in a cooperative launch")
        }
        Fault::StepLimit { limit, running } => {
            let title = format!("step limit reached: no thread finished in {limit} steps");
            waits(Diagnostic::new(title), running)
                .help("if the kernel is only long, raise `Options::step_limit`")
        }
        Fault::OutOfBounds { index, len, buffer, file, line, block, thread } => {
            let view = buffer.as_ref().map_or("a view".to_owned(), |name| format!("`{name}`"));
            Diagnostic::new(format!("index {index} is out of bounds for {view} of length {len}"))
                .label(&line_of(file, line), format!("in {}", name(*block, *thread)))
        }
        Fault::Panic { message, file, line, block, thread } => {
            let mut lines = message.lines();
            let title = Diagnostic::new(format!("kernel panicked: {}", lines.next().unwrap_or("")))
                .label(&line_of(file, line), format!("in {}", name(*block, *thread)));
            lines.fold(title, Diagnostic::note)
        }
        Fault::TooLarge { what, size, limit } => Diagnostic::new(format!(
            "the launch is too large to check: it has {size} {what}, and the limit is {limit}"
        ))
        .help("check a smaller launch, or run this one with `Options::checked(false)`"),
        Fault::CannotRun { reason } => Diagnostic::new(format!("cannot run the launch: {reason}")),
    }
}
