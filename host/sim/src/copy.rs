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
    let access = |(buffer, write): (&Option<Buffer>, bool)| {
        let Buffer { memory, range, .. } = buffer.as_ref()?;
        let address = memory.as_ptr().addr() + range.start;
        let (op, site) = (
            Op::Plain { address, bytes: range.len(), write, eager: false },
            seat.ticket.site.into(),
        );
        Some(Request { op, call: site, site, races_allowed: false })
    };
    let mut program =
        Copying([(&to, true), (&from, false)].into_iter().filter_map(access).collect());
    let launch = Launch {
        kernel: seat.ticket.name,
        grid: [1; 3],
        block: [1; 3],
        cooperative: false,
        buffers: &Vec::from_iter(from.into_iter().chain(to)),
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
