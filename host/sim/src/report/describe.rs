//! Puts each fault into words.

use super::diagnostic::Diagnostic;
use super::stalls::{exits, made, waits};
use super::words::{list, name, point, threads, who, work};
use super::{Access, AddressError, Cause, Enqueued, Fault, Place, Repair, Report, Source};
use crate::Scope;
use std::fmt;

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe(self).fmt(f)
    }
}

/// Whether the access is known only by the host's line, as that of a copy is.
fn is_whole(work: &Enqueued, access: &Access) -> bool {
    work.is_copy || work.source == access.by.source
}

fn access(access: &Access) -> String {
    let kind = if access.write { "write" } else { "read" };
    if let Some(whole) = access.by.launch.as_ref().filter(|it| is_whole(it, access)) {
        return format!("{kind} by {}, on stream {}", work(whole), whole.stream);
    }
    let how = match access.scope {
        None if access.copy => "asynchronous copy's",
        None => "plain",
        Some(Scope::Block) => "block-scope atomic",
        Some(Scope::Cluster) => "cluster-scope atomic",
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
        Cause::ScopeTooNarrow => (
            "scope too narrow",
            "the threads are in different blocks, so device scope is needed, or cluster scope if they \
             share a cluster",
        ),
        Cause::MissingProxyFence => (
            "missing proxy fence",
            "a bulk copy follows other accesses only through a `fence.proxy.async` for that memory",
        ),
        Cause::EarlyStart => (
            "a dependent launch has not waited",
            "call `grid().wait_for_previous()` before this, here and in each launch between the two",
        ),
        Cause::Unknown => (
            "the accesses are not ordered",
            "a smaller launch lets the checker say what is missing",
        ),
        Cause::UnawaitedCopy => (
            "a copy may still be in flight",
            "the thread that began a copy must wait for it, and a barrier must follow for the others",
        ),
        Cause::UnorderedStreams => (
            "the streams are not ordered",
            "record an event after one and have the other's stream wait for it, or give each its own memory",
        ),
        Cause::EarlyEvent => {
            ("an event is recorded too early", "record it after the work that it stands for")
        }
        Cause::UnrecordedEvent => (
            "an event is waited for before it is recorded",
            "a wait is for what was recorded before it: call `record` first",
        ),
        Cause::MixedSizes => (
            "atomic accesses of different sizes",
            "atomics are atomic only against others of the same address and size",
        ),
    };
    let mut diagnostic = Diagnostic::new(format!("data race on {place}: {what}"))
        .label(&sides[1].by.source, access(sides[1]))
        .label(&sides[0].by.source, format!("earlier {}", access(sides[0])));
    for (side, launch) in sides.iter().filter_map(|it| Some((it, it.by.launch.as_deref()?))) {
        if !is_whole(launch, side) || launch.replayed.is_some() {
            diagnostic = made(diagnostic, launch);
        }
        if is_whole(launch, side) && !launch.is_copy {
            diagnostic = diagnostic.note(format!(
                "{} was checked alone, so it counts as reading all its buffers, and as writing all of \
                 each that it changed. To be exact, make it `dependent` too",
                work(launch)
            ));
        }
    }
    for Repair { cause, by } in repairs {
        let lacks = |lack| format!("{} {lack}", who(by));
        let label = match cause {
            Cause::MissingAcquire => lacks("reads here without acquiring"),
            Cause::MissingRelease => lacks("writes here without releasing"),
            Cause::UnawaitedCopy => lacks("waits here, but not for that copy"),
            Cause::EarlyEvent => "the event is recorded here, before that work".into(),
            Cause::UnrecordedEvent => {
                "the event has not been recorded, so this orders nothing".into()
            }
            _ => lacks("has too narrow a scope here"),
        };
        diagnostic = diagnostic.label(&by.source, label);
    }
    if sides[0].by.launch.is_some()
        && matches!(
            cause,
            Cause::MissingAcquire | Cause::MissingRelease | Cause::MissingReleaseAndAcquire
        )
    {
        diagnostic = diagnostic
            .note("if the launches are not meant to overlap, order their streams with an event");
    }
    if repairs.iter().any(|repair| repair.cause == Cause::UnawaitedCopy) {
        diagnostic = diagnostic
            .note("`wait_copies::<N>` covers the groups committed before it, but for the last N");
    }
    diagnostic.help(help)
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
        Fault::Race { place, aliases, first, second, cause, repairs, count } => {
            let diagnostic = race(place, [first, second], *cause, repairs);
            let diagnostic = aliases.iter().fold(diagnostic, |diagnostic, alias| {
                diagnostic.note(format!("{place} is also {alias}: the arguments overlap"))
            });
            repeats(diagnostic, *count)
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
                AddressError::NotReadOnly => "memory that is loaded as read-only is also written",
            };
            Diagnostic::new(title).label(&by.source, format!("{} used {address:#x}", who(by)))
        }
        Fault::StackOverflow { on_source, by, limit } => {
            let title = Diagnostic::new(format!("stack overflow: a thread has {limit} bytes"));
            if !on_source {
                return title
                    .label(&by.source, format!("called by {}", who(by)))
                    .help("recurse less deeply, or ask for more with `Builder::stack_bytes`");
            }
            match by.source.line {
                0 => title.note(format!("in {}, before its first operation", who(by))),
                _ => title.label(&by.source, format!("the last operation of {}", who(by))),
            }
            .note("code that is not optimized keeps a copy of an array each time that it is moved")
            .help("recurse less deeply, optimize the kernel crate, or check the kernel's PTX")
        }
        Fault::BarrierMisuse { error, place, by, other } => {
            super::barriers::misuse(*error, place.as_ref(), by, other.as_ref())
        }
        Fault::ExitedWithCopy { place, by } => {
            let to = place.as_ref().map_or(String::new(), |place| format!(" to {place}"));
            Diagnostic::new(format!("a thread exited with a copy{to} in flight"))
                .label(&by.source, format!("begun here by {}", who(by)))
                .help("wait for it first: its shared memory could by then be that of a later block")
        }
        Fault::AbsentPeer { by, place, peer, has_ended } => {
            let place = place.as_ref().map_or("shared memory".into(), Place::to_string);
            let (state, help) = match has_ended {
                true => {
                    ("have ended", "a barrier of the cluster must come between this and its end")
                }
                false => ("not have started", "a barrier of the cluster must come first"),
            };
            Diagnostic::new(format!("use of {place} in block {}, which may {state}", point(*peer)))
                .label(&by.source, format!("used by {}", who(by)))
                .help(help)
        }
        Fault::UnequalMeetings { by, ended } => {
            Diagnostic::new("the blocks of a cluster meet unequally often")
                .label(&by.source, format!("{} arrives here", who(by)))
                .note(format!("block {} has come to its end, and never does", point(*ended)))
                .help("a block must not return before a barrier that its peers reach")
        }
        Fault::Trap { by } => {
            Diagnostic::new("kernel trapped").label(&by.source, format!("in {}", who(by)))
        }
        Fault::AbsentLane { by, source_lane } => {
            Diagnostic::new(format!("use of a value shuffled from absent lane {source_lane}"))
                .label(&by.source, format!("used by {}", who(by)))
                .note("that lane has exited, is outside the mask, or is past the end of the block")
        }
        Fault::Deadlock { stuck, unstarted_blocks, unstarted, ended, exited } => {
            let diagnostic = exits(waits(Diagnostic::new("deadlock"), stuck), ended, exited);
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
        Fault::OutOfHostMemory { requested } => {
            Diagnostic::new(format!("out of host memory: asked for {requested} bytes"))
        }
        Fault::CannotRun { reason } => Diagnostic::new(format!("cannot run the launch: {reason}")),
    }
}
