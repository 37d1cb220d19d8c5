//! The program that stands for a copy or a fill: one thread, which reads and writes whole buffers.

use crate::program::{Fatal, Op, Program, Request, Slot, Sources};
use crate::{Buffer, Launch, Options, Report, Seat, engine};
use std::ops::Range;
use std::rc::Rc;

/// Checks a copy against the work of other streams. If it passes, the caller makes it at once.
///
/// # Errors
/// A report of its races.
pub fn check_copy(
    seat: &Seat,
    [from, to]: [Option<Buffer>; 2],
    options: &Options,
) -> Result<(), Box<Report>> {
    let sides = [from.map(|from| (from, false)), to.map(|to| (to, true))];
    check_accesses(seat, sides.into_iter().flatten().collect(), options)
}

/// The same for any buffers, each with whether it is written.
pub fn check_accesses(
    seat: &Seat,
    accesses: Vec<(Buffer, bool)>,
    options: &Options,
) -> Result<(), Box<Report>> {
    let access = |&(Buffer { memory, ref range, .. }, write): &(Buffer, bool)| {
        let (address, site) = (memory.as_ptr().addr() + range.start, seat.ticket.site.into());
        let op = Op::Plain { address, bytes: range.len(), write, eager: false };
        Request { op, call: site, site, races_allowed: false }
    };
    let mut program = Copying(accesses.iter().rev().map(access).collect());
    let launch = Launch {
        kernel: seat.ticket.name,
        grid: [1; 3],
        block: [1; 3],
        cluster: 1,
        cooperative: false,
        buffers: &Vec::from_iter(accesses.into_iter().map(|(buffer, _)| buffer)),
        shared: &[],
        seat: Some(seat),
    };
    engine::run(&launch, options, |stage| stage.play(&mut program, &mut |_| {})).map(drop)
}

/// The accesses that it has yet to make, the next one last.
struct Copying(Vec<Request>);

impl Program for Copying {
    fn start_block(&mut self, _: Range<Slot>, _: [u32; 3]) {}

    fn resume(&mut self, _: Slot, _: u64, next: &mut Option<Request>) -> Result<bool, Fatal> {
        Ok(self.0.pop().map(|request| *next = Some(request)).is_some())
    }

    fn fingerprint(&self, _: Slot) -> u64 {
        self.0.len() as u64
    }

    fn compute(&mut self, _: Slot, _: u64) -> Option<u64> {
        unreachable!("a copy makes no update")
    }

    fn is_local(&self, _: Slot, _: usize) -> bool {
        false
    }

    fn sources(&self) -> Sources {
        Rc::new(|origin| origin.site().expect("the host's line is a site").into())
    }
}
