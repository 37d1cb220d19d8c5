//! The words for a launch that is stuck.

use super::diagnostic::Diagnostic;
use super::parts::{Awaited, Enqueued, Exited, Place, Stuck};
use super::words::{SHOWN, list, point, threads, who, work};

/// Labels each wait, folding the blocks that wait at one line for one word.
pub fn waits(mut diagnostic: Diagnostic, stuck: &[Stuck]) -> Diagnostic {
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
            Awaited::Arrivals { place, arrived, expected, .. } => {
                let barrier = place.as_ref().map_or("this barrier".into(), Place::to_string);
                format!("waiting at {barrier}, where {arrived} of {expected} threads have arrived")
            }
            Awaited::Cluster { blocks } => {
                let blocks =
                    Vec::from_iter(blocks.iter().map(|&it| format!("block {}", point(it))));
                format!("waiting at the cluster's barrier for {}", blocks.join(", "))
            }
            Awaited::Bytes { place, expected, copied } => {
                let barrier = place.as_ref().map_or("this barrier".into(), Place::to_string);
                format!(
                    "waiting at {barrier}, which expects {expected} bytes: {copied} were copied"
                )
            }
            Awaited::Nothing => "running".to_owned(),
        };
        diagnostic = diagnostic.label(source, format!("{subject}: {doing}"));
        if let Awaited::Arrivals { gone: Some(by), .. } = awaited {
            let label = format!("{} arrived here in the last phase, and has exited", who(by));
            diagnostic = diagnostic.label(&by.source, label);
        }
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

/// Names those who have left, since one of them may be what the others wait for.
pub fn exits(mut diagnostic: Diagnostic, ended: &[u64], exited: &[Exited]) -> Diagnostic {
    let verb = |count: usize| if count == 1 { "has" } else { "have" };
    if !ended.is_empty() {
        let blocks = list("block", ended.iter().copied());
        diagnostic = diagnostic.note(format!("{blocks} {} exited", verb(ended.len())));
    }
    let groups = exited.chunk_by(|a, b| a.threads == b.threads);
    for group in groups.take(SHOWN) {
        let Exited { block, threads: gone } = &group[0];
        let mut note =
            format!("in block {}, {} {} exited", point(*block), threads(gone), verb(gone.len()));
        if group.len() > 1 {
            note += &format!(", as in {} more of the blocks", group.len() - 1);
        }
        diagnostic = diagnostic.note(note);
    }
    diagnostic
}

/// Labels the host's lines that made a launch or a copy.
pub fn made(diagnostic: Diagnostic, it: &Enqueued) -> Diagnostic {
    let (name, stream) = (work(it), it.stream);
    match &it.replayed {
        None => diagnostic.label(&it.source, format!("{name} is put on stream {stream} here")),
        Some(replay) => diagnostic
            .label(&it.source, format!("{name} is recorded here"))
            .label(replay, format!("its graph is replayed on stream {stream} here")),
    }
}

/// Names the launches for which one that is `stuck` may be waiting.
pub fn unfinished(stuck: &Enqueued, others: &[Enqueued]) -> Diagnostic {
    let names = Vec::from_iter(others.iter().map(work)).join(", ");
    let title = format!("{} has memory in common with {names}, which had not ended", work(stuck));
    others.iter().fold(made(Diagnostic::new(title), stuck), made).help(
        "a GPU need not run two launches at the same time, so neither may wait for the other: \
         order them with an event",
    )
}
