//! Decoupled look-back (Merrill and Garland, 2016): a scan across blocks in one pass.
//!
//! Word 0 of the state holds the number of launches so far, above the tickets drawn in this one.
//! Each tile then has one word for every 32 bits of `T`: those bits, under a tag that says which
//! launch wrote them and whether they are the tile's own total or a whole prefix. A word thus
//! vouches for itself, so no fence is needed, and nothing has to be cleared between launches.

use core::marker::PhantomData;

use super::meeting::{Needed, meet};
use super::window::Window;
use super::{AnyTeam, Operator, Team};
use crate::arch::{self, Until};
use crate::atomic::{Acquire, Atomic, Relaxed, Release, fence};
use crate::data::{set_word, word_of, words_in};
use crate::group::{HasMembers, Members};
use crate::operator::{after, join};
use crate::{Global, Group, Plain, grid, scope};

const LAUNCH_SHIFT: u32 = 33;
const LAUNCH: u64 = !0 << LAUNCH_SHIFT;
const IS_PREFIX: u64 = 1 << 32;

/// The [delay](LookBack::delay) of a look-back unless it is set, in nanoseconds. It suits an H200 and
/// tiles of 32 KiB.
pub const LOOK_BACK_DELAY: u32 = 2100;
/// The first wave unless it is set.
const FIRST_WAVE: u32 = 512;
/// The sleep between two looks at a tile. A group's last tile is waited for after two trips to memory,
/// so those who look by groups lose more by sleeping than by polling.
const POLL_NANOS: u32 = 400;
const GROUP_POLL_NANOS: u32 = 100;

/// The length of the `u64` state that a [`LookBack`] over this many tiles needs.
pub const fn look_back_state<T>(tiles: usize) -> usize {
    1 + tiles * words_in::<T>()
}

/// One block's place in a scan across the whole grid.
///
/// Every block [claims](Self::claim) one tile, works out that tile's total, and trades it for the
/// [`prefix`](Self::prefix) of all earlier tiles. Tiles are handed out in the order in which blocks
/// arrive, so a block only ever waits for blocks that have started.
///
/// The state starts zeroed, and serves one launch at a time. It is then ready for the next, of any
/// size and type, up to 2^31 - 1 launches. Only [`fenced_prefix`](Self::fenced_prefix) orders other
/// memory between blocks.
///
/// ```
/// # use warpsync_kernels::*;
/// use warpsync_kernels::collective::{LookBack, Sum, look_back_state, scratch_for};
///
/// #[kernel]
/// fn offsets(
///     data: Global<u32>,
///     state: Global<u64>,
///     #[shared(scratch_for::<u32>())] scratch: Shared<u32>,
/// ) {
///     let team = block().using(scratch);
///     let tile = LookBack::claim(team, state);
///     let index = tile.index() * team.size() + team.rank();
///     let (within, total) = team.exclusive_scan_with_total(data.read(index), 0, Sum);
///     data.write(index, tile.prefix(total, Sum).unwrap_or(0) + within);
/// }
/// # let device = warpsync::Device::simulator();
/// let data = device.upload(&[3, 1, 4, 1, 5, 9])?;
/// let state = device.zeroed(look_back_state::<u32>(3))?;
/// device.launch(offsets(&data, &state)).grid(3).block(2).simulate()?;
/// assert_eq!(data.to_vec()?, [0, 3, 4, 8, 9, 14]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[must_use = "later tiles wait for ever unless `prefix` is called"]
pub struct LookBack<'a, T> {
    team: Team<'a>,
    slots: Global<'a, u64>,
    /// This launch's bits under [`LAUNCH`]; never zero.
    tag: u64,
    index: u32,
    delay: u32,
    is_fenced: bool,
    value: PhantomData<T>,
}

/// What one tile showed.
#[derive(Clone, Copy)]
struct Look<T> {
    value: T,
    /// How many of its words were of this launch, and how many of those were of a prefix.
    published: u32,
    prefixes: u32,
}

impl<'a, T: Plain> LookBack<'a, T> {
    /// Draws the block's tile. In every block, all threads of one team must call it, once.
    ///
    /// A state shorter than [`look_back_state`] of the number of blocks panics, as does a grid of
    /// 2^32 blocks or more. The team's scratch is that of a scan of `T`.
    #[inline(always)]
    #[track_caller]
    pub fn claim(team: impl AnyTeam<'a>, state: Global<'a, u64>) -> Self {
        let team = team.for_values::<T>();
        const { assert!(size_of::<T>() > 0, "there is nothing to scan in a type of no size") };
        let tiles = grid().blocks();
        assert!(tiles <= u32::MAX as usize, "a look-back can have at most 2^32 - 1 blocks");
        assert!(state.len() >= look_back_state::<T>(tiles), "the look-back's state is too short");
        let mut ticket = 0;
        if tiles > 1 {
            let drawn =
                arch::library(|| if team.rank() == 0 { draw(state, tiles as u32) } else { 0 });
            // `prefix` checks for thread 0. A check here would cost registers all through the tile.
            ticket = team.pass_from_first(drawn, false);
        }
        assert!(ticket < LAUNCH, "the look-back's state has served 2^31 - 1 launches: zero it");
        let (slots, tag) = (state.split_at(1).1, (ticket & LAUNCH) + (1 << LAUNCH_SHIFT));
        Self {
            team,
            slots,
            tag,
            index: ticket as u32,
            delay: 0,
            is_fenced: false,
            value: PhantomData,
        }
        .delay(LOOK_BACK_DELAY, FIRST_WAVE)
    }

    /// Sets how long the block sleeps before its first look; 0 is not at all. No result depends on it.
    ///
    /// When memory is busy, polling slows the very stores that it waits for. After the right sleep, a
    /// block mostly finds a prefix at once. The tiles of the `first_wave`, as many as the GPU runs at
    /// once, start together and do not sleep. The defaults are [`LOOK_BACK_DELAY`] and 512.
    #[inline(always)]
    pub fn delay(self, nanos: u32, first_wave: u32) -> Self {
        Self { delay: if self.index < first_wave { 0 } else { nanos }, ..self }
    }

    /// The tile's number, from 0 to the number of blocks. It need not be the block's own index.
    #[inline(always)]
    pub fn index(&self) -> usize {
        self.index as usize
    }

    /// Publishes the tile's `total`, and returns those of all earlier tiles combined in order, or
    /// `None` in tile 0. Every thread must call it; the `total` of thread 0 is the one that counts.
    ///
    /// The result does not depend on timing, even for floats: it is that of a fold from the left.
    #[inline(always)]
    #[track_caller]
    pub fn prefix(self, total: T, op: impl Operator<T>) -> Option<T> {
        self.trade(total, if self.index == 0 { IS_PREFIX } else { 0 }, true, |warp| {
            self.pause();
            let prefix = self.look_back(warp, &op);
            if self.is_fenced {
                fence(Acquire, scope::Device);
                // Later tiles look no further than this prefix, so it passes on what every lane saw.
                arch::warp_barrier(warp.mask);
            }
            self.publish(op.apply(prefix, total), IS_PREFIX);
            prefix
        })
    }

    /// As [`prefix`](Self::prefix), and it orders memory at device scope: what the teams of all
    /// earlier tiles read or wrote before their calls comes before what this one does after its own.
    ///
    /// So a tile may overwrite their input, as compaction in place does. All blocks of a launch must
    /// call the same form.
    ///
    /// ```
    /// # use warpsync_kernels::{*, collective::*};
    /// #[kernel]
    /// fn keep_odd(
    ///     data: Global<u32>,
    ///     state: Global<u64>,
    ///     #[shared(scratch_for::<u32>())] scratch: Shared<u32>,
    /// ) {
    ///     let team = block().using(scratch);
    ///     let tile = LookBack::claim(team, state);
    ///     let value = data.read(tile.index() * team.size() + team.rank());
    ///     let (within, total) = team.exclusive_scan_with_total(value % 2, 0, Sum);
    ///     let before = tile.fenced_prefix(total, Sum).unwrap_or(0);
    ///     if value % 2 == 1 {
    ///         data.write((before + within) as usize, value);
    ///     }
    /// }
    /// # let device = warpsync::Device::simulator();
    /// let data = device.upload(&[2, 7, 4, 6, 5, 9])?;
    /// let state = device.zeroed(look_back_state::<u32>(3))?;
    /// device.launch(keep_odd(&data, &state)).grid(3).block(2).simulate()?;
    /// assert_eq!(data.to_vec()?[..3], [7, 5, 9]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn fenced_prefix(self, total: T, op: impl Operator<T>) -> Option<T> {
        Self { is_fenced: true, ..self }.prefix(total, op)
    }

    /// As [`prefix`](Self::prefix), but bracketed in groups of as many tiles as warp 0 has lanes.
    ///
    /// That does not depend on timing either, and a long scan of floats is faster for it. All blocks
    /// of a launch must call the same form, with teams of one size.
    #[inline(always)]
    #[track_caller]
    pub fn prefix_by_groups<O: Operator<T>>(self, total: T, op: O) -> Option<T> {
        let width = self.team.size().min(32) as u32;
        if O::EXACT || width == 1 {
            return self.prefix(total, op);
        }
        // A group's last tile speaks for the group: first with its total, and then with its prefix.
        let (group, place) = (self.index / width, self.index % width);
        let is_last = place + 1 == width;
        self.trade(total, 0, !is_last, |warp| {
            if !is_last {
                self.pause();
            }
            let near = self.index - place + warp.rank.min(place.max(1) - 1);
            let far = group.saturating_sub(warp.rank + 1) * width + width - 1;
            // Each waits for a trip to memory, so both set out together.
            let looks = [(place > 0).then(|| self.look(near)), (group > 0).then(|| self.look(far))];
            let within = looks[0].map(|look| {
                let look = self.settle(near, look, false, GROUP_POLL_NANOS);
                warp.fold_to_first(look.value, Some(place), 32, &op)
            });
            let through = after(within, total, &op);
            if is_last {
                self.publish(through, if group == 0 { IS_PREFIX } else { 0 });
            }
            let earlier = looks[1].map(|look| self.fold_groups(warp, far, look, &op));
            if let Some(earlier) = earlier.filter(|_| is_last) {
                self.publish(op.apply(earlier, through), IS_PREFIX);
            }
            join(earlier, within, &op).unwrap_or(total)
        })
    }

    /// Publishes `total` as of this `kind`, if it `is_wanted`, and has warp 0 `find` the prefix.
    #[inline(always)]
    #[track_caller]
    fn trade(
        &self,
        total: T,
        kind: u64,
        is_wanted: bool,
        find: impl FnOnce(Members) -> T,
    ) -> Option<T> {
        meet(self.team.block, Needed::FirstWarp);
        arch::library(|| {
            if is_wanted {
                self.publish(total, kind);
            }
            if self.index == 0 {
                return None;
            }
            let warp = self.team.block.warp();
            let prefix = if warp.index() == 0 { find(warp.members()) } else { total };
            Some(self.team.pass_from_first(prefix, false))
        })
    }

    #[inline(always)]
    fn pause(&self) {
        if self.delay != 0 {
            arch::sleep(self.delay);
        }
    }

    #[inline(always)]
    fn word(&self, tile: u32, word: usize) -> &Atomic<u64> {
        self.slots.atomic(tile as usize * words_in::<T>() + word)
    }

    /// Publishes the `value` of thread 0, unless no tile comes after.
    #[inline(always)]
    fn publish(&self, value: T, kind: u64) {
        if self.team.rank() == 0 && self.index() + 1 < grid().blocks() {
            if self.is_fenced {
                fence(Release, scope::Device);
            }
            for word in 0..words_in::<T>() {
                let bits = u64::from(word_of(&value, word));
                self.word(self.index, word).store(self.tag | kind | bits, Relaxed);
            }
        }
    }

    /// What a tile shows now. All the loads are in flight together.
    #[inline(always)]
    fn look(&self, tile: u32) -> Look<T> {
        let mut look = Look { value: T::zeroed(), published: 0, prefixes: 0 };
        for word in 0..words_in::<T>() {
            let seen = self.word(tile, word).load(Relaxed);
            set_word(&mut look.value, word, seen as u32);
            look.published += u32::from(seen & LAUNCH == self.tag);
            look.prefixes += u32::from(seen & (LAUNCH | IS_PREFIX) == self.tag | IS_PREFIX);
        }
        look
    }

    /// Looks again until the tile shows a whole value, which must be a prefix if it `needs_prefix`.
    #[inline(always)]
    fn settle(&self, tile: u32, mut look: Look<T>, needs_prefix: bool, nanos: u32) -> Look<T> {
        loop {
            // Once one word shows a prefix, the others are about to.
            let (kind, right) = match needs_prefix || look.prefixes != 0 {
                true => (IS_PREFIX, look.prefixes),
                false => (0, look.published),
            };
            if right as usize == words_in::<T>() {
                return look;
            }
            let until = Until::Equal { mask: LAUNCH | kind, value: self.tag | kind };
            let words = (0..words_in::<T>()).map(|word| self.word(tile, word));
            arch::idle(
                || arch::sleep(nanos),
                || {
                    words.for_each(|word| _ = word.wait(until, Relaxed, |_| 0));
                },
            );
            look = self.look(tile);
        }
    }

    /// The groups before the caller's, folded from the left. Each lane has had a `look` at the last
    /// `tile` of one, the nearest in lane 0.
    #[inline(always)]
    fn fold_groups(&self, warp: Members, tile: u32, mut look: Look<T>, op: &impl Operator<T>) -> T {
        let mut prefixes = 0;
        let mut needs_prefix = false;
        while prefixes == 0 {
            look = self.settle(tile, look, needs_prefix, GROUP_POLL_NANOS);
            prefixes = warp.ballot(look.prefixes != 0);
            needs_prefix = warp.rank + 1 == warp.size;
        }
        let mut lane = prefixes.trailing_zeros();
        let mut prefix = warp.fetch(look.value, lane);
        while lane != 0 {
            lane = arch::opaque(lane - 1);
            prefix = op.apply(prefix, warp.fetch(look.value, lane));
        }
        prefix
    }

    /// Reads the tiles below `end`, one in each lane. Tile 0 only ever shows a prefix.
    #[inline(always)]
    fn window(&self, warp: Members, end: u32) -> Window<T> {
        let tile = end.saturating_sub(warp.rank + 1);
        let Look { value, prefixes, .. } = self.settle(tile, self.look(tile), false, POLL_NANOS);
        let prefixes = warp.ballot(prefixes != 0);
        let count = warp.size.min(prefixes.trailing_zeros() + 1);
        Window { value, count, has_prefix: prefixes != 0 }
    }

    #[inline(always)]
    fn look_back<O: Operator<T>>(&self, warp: Members, op: &O) -> T {
        let nearest = self.window(warp, self.index);
        let (mut end, mut window, mut nearer) = (self.index, nearest, O::IDENTITY);
        loop {
            if O::EXACT {
                nearer = join(Some(warp.fold(window.value, Some(window.count), op)), nearer, op);
            }
            if window.has_prefix {
                break;
            }
            end -= warp.size;
            window = self.window(warp, end);
        }
        if let Some(prefix) = nearer.filter(|_| O::EXACT) {
            return prefix;
        }
        // Walk forward again, a tile at a time. Each prefix is then the same left fold, whichever
        // earlier prefix it starts from.
        let mut earlier = None;
        loop {
            let prefix = window.fold_in_turn(warp, earlier, op);
            if end == self.index {
                return prefix;
            }
            end += warp.size;
            earlier = Some(prefix);
            window = if end == self.index { nearest } else { self.window(warp, end) };
        }
    }
}

/// The next ticket. Whoever draws the last one sets the counter up for the next launch.
#[inline(always)]
fn draw(state: Global<u64>, tiles: u32) -> u64 {
    let ticket = state.atomic(0).fetch_add(1, Relaxed);
    if ticket as u32 == tiles - 1 {
        // This thread has observed every other draw, so a plain write races with none.
        state.write(0, ticket.saturating_add(1 << LAUNCH_SHIFT) & LAUNCH);
    }
    ticket
}
