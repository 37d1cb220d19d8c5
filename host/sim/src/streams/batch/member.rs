//! A job that has started among others, as a coroutine.

use crate::checker::Left;
use crate::seat::{Go, House, Leave, Pause, Seat, Why};
use crate::streams::job::Job;
use crate::{Fault, Options, Outcome, Report};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem;
use std::rc::Rc;

/// As much as a main thread has, since the user's `progress` runs on it too.
const STACK_BYTES: usize = 8 << 20;

type Ending = Result<Outcome, Box<Report>>;

pub enum Step {
    Paused(Pause),
    Ended(Ending),
}

pub struct Member<'a> {
    pub job: Job,
    /// `None` if the host had no room for its stack.
    coroutine: Option<Coroutine<Leave, Pause, Ending>>,
    why: Why,
    /// What the others have done since it paused.
    changed: Vec<usize>,
    have_advanced: bool,
    options: &'a Options,
    progress: PhantomData<&'a dyn Fn(u64)>,
}

impl<'a> Member<'a> {
    pub fn new(
        job: Job,
        house: Rc<RefCell<House>>,
        [start, previous]: [Left; 2],
        options: &'a Options,
        progress: &'a dyn Fn(u64),
    ) -> Self {
        let (ticket, work) = (job.ticket.clone(), job.work.clone());
        let body = move |yielder: &Yielder<Leave, Pause>, _| {
            work.run(Some(&Seat { ticket, house, start, previous, yielder }), options, progress)
        };
        // SAFETY: what `body` borrows lasts for `'a`, and so outlives the member.
        let make = |stack| unsafe { Coroutine::with_stack_unchecked(stack, body) };
        let coroutine = DefaultStack::new(STACK_BYTES).ok().map(make);
        let (changed, have_advanced, progress) = Default::default();
        Member { job, coroutine, why: Why::TurnOver, changed, have_advanced, options, progress }
    }

    pub fn resume(&mut self, go: Go) -> Step {
        let (changed, have_advanced) =
            (mem::take(&mut self.changed), mem::take(&mut self.have_advanced));
        match self.coroutine.as_mut().map(|it| it.resume(Leave { go, changed, have_advanced })) {
            Some(CoroutineResult::Yield(pause)) => {
                self.why = pause.why;
                Step::Paused(pause)
            }
            Some(CoroutineResult::Return(ending)) => Step::Ended(ending),
            None => {
                let faults = vec![Fault::OutOfHostMemory { requested: STACK_BYTES as u64 }];
                let blank = Report::blank(self.job.ticket.name, &self.options.replay);
                Step::Ended(Err(Box::new(Report { faults, ..blank })))
            }
        }
    }

    /// Takes in what another has done.
    pub fn hear(&mut self, pause: &Pause) {
        self.changed.extend(&pause.changed);
        self.have_advanced |= pause.has_advanced;
    }

    /// Whether some thread of it is likely to be able to run.
    pub fn has_work(&self) -> bool {
        self.why == Why::TurnOver || !self.changed.is_empty()
    }

    /// Whether it is not known to be stuck.
    pub fn has_hope(&self) -> bool {
        self.why != Why::Stuck || self.have_advanced
    }
}
