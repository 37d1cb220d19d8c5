//! Runs the jobs that wait on several streams, by turns.
//!
//! Most seeds run all that can run side by side. Every third runs one job at a time, as a GPU may,
//! and stops when the host's wait is over. Seed 1 takes the latest job first and seed 4 the earliest,
//! so one of them finds any launch that waits for another.

mod member;
mod verdict;

use super::job::{Job, Mark, Queues};
use crate::checker::Left;
use crate::fibers::Share;
use crate::options::MAX_RESIDENT_THREADS;
use crate::residency::Start;
use crate::schedule::{MOST_TURNS, Turn};
use crate::seat::{Go, House, Pause, Why};
use crate::{Options, Outcome, Report};
use fastrand::Rng;
use member::{Member, Step};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use verdict::Verdict;

/// The most launches that run side by side, as on a GPU.
const MOST_RUNNING: usize = 128;
/// The steps of a turn, if nothing is to be gained by shorter ones.
const LONG_TURN: u64 = 1 << 12;

/// What is kept of the jobs that have run since the device was last idle.
#[derive(Default)]
pub struct Past {
    house: Rc<RefCell<House>>,
    /// By the number of each job.
    left: FxHashMap<u64, Legacy>,
}

/// What a job leaves to those that follow it.
struct Legacy {
    all: Left,
    /// To a dependent launch: from its start, and once it has waited.
    to_dependent: [Left; 2],
}

pub struct Batch<'a> {
    options: &'a Options,
    queues: &'a mut Queues,
    /// The job whose outcome is wanted, and what hears of its blocks.
    latest: (u64, &'a dyn Fn(u64)),
    running: Vec<Member<'a>>,
    past: Past,
    /// The stacks that are reserved and not in use.
    stacks: u32,
    rng: Rng,
    verdict: Verdict,
    recorded: Vec<Turn>,
    steps: u64,
}

/// One of `running`, or the next job of a stream.
#[derive(Clone, Copy)]
enum Pick {
    Resume(usize),
    Start(u32),
}

impl<'a> Batch<'a> {
    pub fn new(
        options: &'a Options,
        queues: &'a mut Queues,
        latest: u64,
        progress: &'a dyn Fn(u64),
    ) -> Self {
        let rng = Rng::with_seed(options.replay.seed ^ latest.rotate_left(32)).fork();
        let (running, past, verdict, recorded) = Default::default();
        let latest = (latest, progress);
        Batch {
            options,
            queues,
            latest,
            running,
            past,
            stacks: 0,
            rng,
            verdict,
            recorded,
            steps: 0,
        }
    }

    /// Gives also the streams that have lost work to a failure.
    pub fn run(
        mut self,
        past: &mut Option<Past>,
        wanted: &Mark,
    ) -> (Result<Outcome, Box<Report>>, Vec<u32>) {
        let is_wanted = |job: &Job| wanted.on(job.ticket.stream) >= job.ticket.number;
        let mut all = self.queues.waiting.values().flatten();
        let needs_no_record = |job: &Job| is_wanted(job) && !job.ticket.is_dependent;
        if past.is_none() && self.queues.waiting.len() <= 1 && all.all(needs_no_record) {
            self.run_alone();
        } else if !self.queues.waiting.is_empty() {
            self.past = past.take().unwrap_or_default();
            self.past.house.borrow_mut().common.change_hands();
            self.run_together(wanted);
            self.past.house.borrow_mut().common.change_hands();
            *past = Some(self.past);
        }
        self.verdict.finish(self.queues)
    }

    /// For work that nothing can overlap.
    fn run_alone(&mut self) {
        while let Some(stream) = self.next_job().map(|job| job.ticket.stream) {
            let job = self.queues.pop(stream);
            let result = job.work.run(None, self.options, self.progress_of(&job));
            self.conclude(&job, result);
        }
    }

    fn run_together(&mut self, wanted: &Mark) {
        let most = |jobs: &mut dyn Iterator<Item = &Job>| {
            jobs.map(|job| job.work.stacks(self.options)).max()
        };
        let needed = self.queues.waiting.values().filter_map(|queue| most(&mut queue.iter()));
        self.stacks = needed.fold(0, u32::saturating_add).min(MAX_RESIDENT_THREADS);
        let _share = Share::reserve(self.stacks);

        for turn in self.options.replay.turns.as_deref().unwrap_or_default() {
            let is_it = |job: &&Job| job.ticket.number == turn.launch;
            let stream = self.startable().find(is_it).map(|job| job.ticket.stream);
            stream.into_iter().for_each(|stream| self.start(stream));
            if let Some(index) = self.running.iter().position(|it| is_it(&&it.job)) {
                self.resume(index, Go::Follow(*turn));
            }
        }
        let is_lazy = self.options.launch_order().is_some();
        while !(is_lazy
            && self.running.is_empty()
            && self.queues.done.covers(wanted)
            && self.verdict.is_clean())
        {
            match self.pick() {
                Some((Pick::Start(stream), _)) => self.start(stream),
                Some((Pick::Resume(index), steps)) => self.resume(index, Go::Steps(steps)),
                None if self.running.is_empty() => break,
                None => self.resume(0, Go::GiveUp),
            }
        }
        if let Some(recorder) = &self.options.recorder {
            recorder.launch_ended(std::mem::take(&mut self.recorded), self.steps);
        }
    }

    fn next_job(&self) -> Option<&Job> {
        self.queues.ready().next()
    }

    fn startable(&self) -> impl Iterator<Item = &Job> + use<'_, 'a> {
        let most = if self.options.launch_order().is_some() { 1 } else { MOST_RUNNING };
        let has_room = self.running.len() < most && !self.verdict.is_stuck();
        self.queues
            .ready()
            .filter(move |job| has_room && job.work.stacks(self.options) <= self.stacks)
    }

    /// What runs next, and for how many steps. `None` if all that runs is stuck.
    fn pick(&mut self) -> Option<(Pick, u64)> {
        let number = |job: &&Job| job.ticket.number;
        let jobs = match self.options.launch_order() {
            Some(Start::Descending) => Vec::from_iter(self.startable().max_by_key(number)),
            Some(Start::Ascending) => Vec::from_iter(self.startable().min_by_key(number)),
            _ => Vec::from_iter(self.startable()),
        };
        let mut picks = Vec::from_iter(jobs.iter().map(|job| Pick::Start(job.ticket.stream)));
        let members = || self.running.iter().enumerate();
        picks.extend(members().filter(|it| it.1.has_work()).map(|it| Pick::Resume(it.0)));
        // To wake all that seem to spin is slow, so that waits until nothing else can run, mostly.
        if picks.is_empty() || self.rng.u32(..64) == 0 {
            picks.extend(members().filter(|it| it.1.has_hope()).map(|it| Pick::Resume(it.0)));
        }
        let is_free = self.options.replay.turns.is_none() && self.options.launch_order().is_none();
        let longest = [2, 5, 9, 13][(self.options.replay.seed / 3 % 4) as usize];
        let steps = match is_free && self.running.len() + picks.len() > 2 {
            true => 1 << self.rng.u32(..longest),
            false => LONG_TURN,
        };
        Some((self.rng.choice(picks)?, steps))
    }

    fn progress_of(&self, job: &Job) -> &'a dyn Fn(u64) {
        if job.ticket.number == self.latest.0 { self.latest.1 } else { &|_| {} }
    }

    fn start(&mut self, stream: u32) {
        let job = self.queues.pop(stream);
        let follow = |mut left: Left, mark: &Mark| {
            mark.jobs()
                .filter_map(|job| self.past.left.get(&job))
                .for_each(|it| left.join(&it.all));
            left
        };
        let all = follow(Left::default(), &job.after);
        let ahead =
            job.overlaps.as_ref().and_then(|(it, also)| Some((self.past.left.get(it)?, also)));
        let start = match ahead {
            Some((ahead, also)) => ahead.to_dependent.clone().map(|left| follow(left, also)),
            None => [all.clone(), all.clone()],
        };
        self.past.left.insert(job.ticket.number, Legacy { all, to_dependent: start.clone() });
        self.stacks -= job.work.stacks(self.options);
        let (house, progress) = (self.past.house.clone(), self.progress_of(&job));
        self.running.push(Member::new(job, house, start, self.options, progress));
        self.resume(self.running.len() - 1, Go::Steps(0));
    }

    fn resume(&mut self, index: usize, go: Go) {
        loop {
            match self.running[index].resume(go) {
                Step::Paused(pause) if pause.why == Why::Ended => self.take_in(index, pause),
                Step::Paused(pause) => return self.take_in(index, pause),
                Step::Ended(result) => {
                    let job = self.running.remove(index).job;
                    self.stacks += job.work.stacks(self.options);
                    return self.conclude(&job, result);
                }
            }
        }
    }

    fn take_in(&mut self, index: usize, pause: Pause) {
        let launch = self.running[index].job.ticket.number;
        for other in self.running.iter_mut().filter(|it| it.job.ticket.number != launch) {
            other.hear(&pause);
        }
        self.steps += pause.steps;
        if self.verdict.is_clean() {
            for turn in pause.turns.iter().take(MOST_TURNS - self.recorded.len()) {
                self.recorded.pop_if(|last| (last.launch, last.thread) == (launch, turn.thread));
                self.recorded.push(Turn { launch, ..*turn });
            }
        }
        self.verdict.note(&self.running[index].job, &pause);
        if let Some(((own, chained), legacy)) = pause.left.zip(self.past.left.get_mut(&launch)) {
            legacy.all.join(&own);
            let [start, previous] = std::mem::take(&mut legacy.to_dependent);
            let is_past_previous = chained.has_waited && !chained.let_early;
            legacy.to_dependent = [if is_past_previous { previous } else { start }, own];
        }
    }

    fn conclude(&mut self, job: &Job, result: Result<Outcome, Box<Report>>) {
        match result {
            Ok(outcome) => {
                self.queues.done.advance(job.ticket.stream, job.ticket.number);
                if job.ticket.number == self.latest.0 {
                    self.verdict.outcome = outcome;
                }
            }
            Err(report) => {
                let running = self.running.iter().map(|member| &member.job);
                self.verdict.fail(
                    job,
                    report,
                    running.chain(self.queues.waiting.values().flatten()),
                );
            }
        }
    }
}
