//! The team that holds the state and applies requests in ticket order.

use bytemuck::Zeroable;

use super::ring::{Contents, MOST_WORDS, Ring, Stage};
use super::team::{Lanes, Team};
use super::{Combine, Combiner};
use crate::atomic::Release;
use crate::unroll::unroll;
use crate::{arch, lanes};

/// Room for a state small enough to be kept in registers while serving.
#[repr(C, align(64))]
struct Registers([u8; 64]);

pub(super) struct Server<'a, T: Combine, const SLOTS: usize, M> {
    combiner: &'a Combiner<T, SLOTS>,
    team: M,
    /// The state, or the leader's copy of it. Only the leader follows this pointer.
    state: *mut T,
    /// The next ticket to serve.
    head: u32,
}

impl<'a, T: Combine, const SLOTS: usize, M: Team> Server<'a, T, SLOTS, M> {
    const WORDS: usize = Ring::<T, SLOTS>::WORDS;
    const COPIED: bool =
        size_of::<T>() <= size_of::<Registers>() && align_of::<T>() <= align_of::<Registers>();
    /// How many requests to handle at once, so that `words` words of them are in registers.
    const fn run_of(words: usize) -> usize {
        let run = words / Self::WORDS.next_power_of_two();
        if run == 0 {
            1
        } else if run > SLOTS {
            SLOTS
        } else {
            run
        }
    }

    /// Serves from `head` on. The team's own tickets, all posted, end at `own_end`; `collect` takes
    /// their replies, which frees their slots, before this waits for anybody else.
    #[inline(always)]
    pub(super) fn serve(
        combiner: &'a Combiner<T, SLOTS>,
        team: M,
        head: u32,
        own_end: u32,
        mut collect: impl FnMut(),
    ) {
        let home = combiner.state.0.get();
        let mut copy = Registers([0; 64]);
        let state = if Self::COPIED { (&raw mut copy).cast() } else { home };
        let mut server = Self { combiner, team, state, head };
        if team.leads() {
            arch::note_write(home);
            if const { Self::COPIED } {
                // SAFETY: the server alone may touch the state, and the copy has room for it.
                unsafe { state.write(*home) };
            }
        }

        // Both stops are aligned where that is in reach, since whole runs are served fastest.
        let alignment = SLOTS.min(32) as u32;
        let last = head.wrapping_add(2 * SLOTS as u32) & !(alignment - 1);
        let mut stop = own_end.wrapping_add(alignment - 1) & !(alignment - 1);
        // Tickets before `taken` are known to exist; those before `settled` are no longer pending.
        let (mut taken, mut settled, mut collected) = (own_end, head, false);
        loop {
            let before = server.head;
            server.serve_posted(stop);
            let head = server.head;
            if !collected && !precedes(head, own_end) {
                collect();
                (collected, stop) = (true, last);
            }
            if head != before && head != last && head != own_end {
                continue;
            }
            if head == last || !precedes(head, taken) {
                let pending = server.settle(head.wrapping_sub(settled));
                (taken, settled) = (head.wrapping_add(pending), head);
                if pending == 0 {
                    return;
                }
            }
            let slot = combiner.ring.slot(head);
            if head == last {
                if team.leads() {
                    slot.give_baton();
                }
                return;
            }
            if team.leads() {
                slot.expect(Stage::Request, 0);
            }
            team.reconverge();
        }
    }

    /// Publishes the state, marks `served` tickets as no longer pending, and returns how many are.
    /// If none are, the role is given up: the next caller takes it.
    #[inline(always)]
    fn settle(&self, served: u32) -> u32 {
        let mut pending = 0;
        if self.team.leads() {
            let home = self.combiner.state.0.get();
            arch::note_write(home);
            if const { Self::COPIED } {
                // SAFETY: the server alone may touch the state, until the release below.
                unsafe { *home = *self.state };
            }
            pending = self.combiner.line.0.fetch_sub(served.into(), Release) as u32 - served;
        }
        self.team.broadcast(pending, self.team.leader())
    }

    /// For the leader only.
    #[inline(always)]
    fn apply(&self, request: T::Request) -> T::Reply {
        // SAFETY: one thread leads the one server, and the reference ends with the call.
        arch::callback(|| unsafe { &mut *self.state }.apply(request))
    }

    /// Serves some of the posted requests before the aligned ticket `stop`. It never waits.
    #[inline(always)]
    fn serve_posted(&mut self, stop: u32) {
        if M::SOLO {
            return self.serve_run_alone();
        }
        let before = self.head;
        if Self::COPIED
            && SLOTS >= 32
            && self.team.members() == lanes::ALL
            && before.is_multiple_of(32)
        {
            self.stream(stop);
        }
        if self.head == before {
            self.serve_one_each();
        }
    }

    /// One thread hides the trip to memory by reading a whole aligned run of slots at once.
    #[inline(always)]
    fn serve_run_alone(&mut self) {
        let run = Self::run_of(if Self::COPIED { MOST_WORDS } else { MOST_WORDS / 2 });
        let start = self.head & !(run as u32 - 1);
        let slots = self.combiner.ring.slot(start);
        // SAFETY: `run` is a power of two, no larger than the ring, and `start` a multiple of it.
        let contents = unsafe { slots.read_run(run) };
        let mut next = self.head - start;
        unroll(run, |offset| {
            let contents = contents(offset);
            if next == offset as u32 && contents.is(Stage::Request) {
                // SAFETY: an aligned run does not wrap.
                unsafe { slots.later(offset) }.write(Stage::Reply, &self.apply(contents.value()));
                next += 1;
            }
        });
        self.head = start.wrapping_add(next);
    }

    /// Each member fetches one request and posts its reply. It stops at the next aligned ticket.
    #[inline(always)]
    fn serve_one_each(&mut self) {
        let team = self.team;
        let place = (team.members() & team.below()).count_ones();
        let slot = self.combiner.ring.slot(self.head.wrapping_add(place));
        let contents = slot.read();
        let alignment = SLOTS.min(32) as u32;
        let missing =
            team.ballot(!contents.is(Stage::Request) || place >= alignment - self.head % alignment);
        let posted = team.members() & !missing & missing.wrapping_sub(1);
        let (request, mut reply) = (contents.value::<T::Request>(), T::Reply::zeroed());
        let mut rest = posted;
        while rest != 0 {
            let member = rest.trailing_zeros();
            let request = team.broadcast(request, member);
            let answer = if team.leads() { self.apply(request) } else { T::Reply::zeroed() };
            let answer = team.broadcast(answer, team.leader());
            if team.is_in(1 << member) {
                reply = answer;
            }
            rest &= rest - 1;
        }
        if team.is_in(posted) {
            slot.write(Stage::Reply, &reply);
        }
        self.head = self.head.wrapping_add(posted.count_ones());
    }

    /// A full warp serves aligned rows of 32 requests for as long as whole rows are posted,
    /// fetching the next few rows while it applies these.
    #[inline(always)]
    fn stream(&mut self, stop: u32) {
        const MOST_ROWS: usize = 4;
        let rows = (MOST_ROWS / Self::WORDS).max(1);
        let ring = &self.combiner.ring;
        let fetch = |start: u32| {
            let mut fetched = [Contents::NONE; MOST_ROWS];
            unroll(rows, |row| {
                fetched[row] = ring.slot(start.wrapping_add(32 * row as u32 + arch::lane())).read()
            });
            fetched
        };
        let mut next = fetch(self.head);
        loop {
            let (mut requests, mut posted) = ([T::Request::zeroed(); MOST_ROWS], 0_u32);
            unroll(rows, |row| {
                requests[row] = next[row].value();
                posted |=
                    u32::from(Lanes::ALL.ballot(next[row].is(Stage::Request)) == lanes::ALL) << row;
            });
            next = fetch(self.head.wrapping_add(32 * rows as u32));
            // The leader's replies must come after the other lanes' reads of those slots.
            arch::warp_barrier(lanes::ALL);
            let whole = posted.trailing_ones().min(stop.wrapping_sub(self.head) / 32);
            for _ in 0..whole {
                self.serve_row(requests[0]);
                unroll(rows - 1, |row| requests[row] = requests[row + 1]);
            }
            if whole < rows as u32 {
                return;
            }
        }
    }

    /// Gathers a row's requests into the leader, which applies them and posts the replies itself.
    #[inline(always)]
    fn serve_row(&mut self, request: T::Request) {
        let run = Self::run_of(2 * MOST_WORDS);
        for part in 0..32 / run {
            let mut requests = [T::Request::zeroed(); 32];
            unroll(run, |index| {
                requests[index] = Lanes::ALL.broadcast(request, (part * run + index) as u32)
            });
            if Lanes::ALL.leads() {
                let slots = self.combiner.ring.slot(self.head);
                unroll(run / 2, |pair| {
                    let replies =
                        [self.apply(requests[2 * pair]), self.apply(requests[2 * pair + 1])];
                    // SAFETY: the head is a multiple of the even `run`, which does not wrap.
                    unsafe { slots.later(2 * pair).write_run(Stage::Reply, &replies) };
                });
            }
            self.head = self.head.wrapping_add(run as u32);
        }
    }
}

/// Order among tickets, which wrap.
#[inline(always)]
fn precedes(ticket: u32, other: u32) -> bool {
    (ticket.wrapping_sub(other) as i32) < 0
}
