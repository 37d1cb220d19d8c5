//! A hash map that the threads of any kernel share.

use core::marker::PhantomData;

use warpsync_kernels::collective::Full;
use warpsync_kernels::items::{afresh, opaque, set_word, word_of};
use warpsync_kernels::lanes::{self, Source};
use warpsync_kernels::scope::Scope;
use warpsync_kernels::{Global, Plain, sleep, warp};

use super::table::{Format, GROUP, REACH, Slot, Table};

/// A kernel's view of a `warpsync::HashMap`, for which the host passes `&map`.
///
/// A key is any plain type of 4 or 8 bytes, and two are equal if their bytes are. No key is
/// reserved. A value is any plain type.
///
/// - **Callers:** any thread, with any mixture of calls. Each call takes effect at one moment.
/// - **Orders:** none, like a relaxed atomic. If a value names other memory, put a release
///   [`fence`](crate::atomic::fence) before the call that stores it, and an acquire one after the
///   call that finds it.
/// - **Fairness:** none. A call waits only for calls that are under way.
/// - **Size:** see `warpsync::HashMap`.
/// - **Misuse:** a full map refuses a new key, and hands its value back.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn tally(words: Global<u32>, counts: GlobalMap<u32, u32>) {
///     let word = words.read(grid().rank());
///     counts.upsert(word, 1, |count, one| count + one).expect("the map has room");
/// }
/// # let device = warpsync::Device::simulator();
/// let (words, counts) = (device.upload(&[7, 0, 7, 7])?, device.hash_map(4)?);
/// device.launch(tally(&words, &counts)).grid(2).block(2).simulate()?;
/// let mut pairs = counts.to_vec()?;
/// pairs.sort();
/// assert_eq!(pairs, [(0, 1), (7, 3)]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct GlobalMap<'a, K, V> {
    table: Table<'a>,
    pair: PhantomData<(K, V)>,
}

impl<'a, K: Plain, V: Plain> GlobalMap<'a, K, V> {
    #[doc(hidden)]
    pub const FORMAT: Format = {
        assert!(matches!(size_of::<K>(), 4 | 8), "a hash map's key has 4 or 8 bytes");
        Format::new(size_of::<K>(), size_of::<V>())
    };

    #[doc(hidden)]
    #[inline(always)]
    pub fn new(words: Global<'a, u64>) -> Self {
        let groups = words.len() / (GROUP * Self::FORMAT.stride() + 1);
        Self { table: Table::new(words, Self::FORMAT, groups as u32, REACH), pair: PhantomData }
    }

    #[inline(always)]
    fn hash(key: K) -> u64 {
        Self::FORMAT.hash(u64::from(word_of(&key, 1)) << 32 | u64::from(word_of(&key, 0)))
    }

    /// The key's value, if it has one.
    #[inline(always)]
    pub fn find(self, key: K) -> Option<V> {
        let mut value = None;
        let is_present =
            self.table.if_present(Self::hash(key), |slot| self.table.value(slot, &mut value));
        value.filter(|_| is_present)
    }

    /// Adds the pair, unless the key has a value already. That one is then kept, and returned.
    #[inline(always)]
    pub fn insert(self, key: K, value: V) -> Result<Option<V>, Full<V>> {
        let (hash, mut old) = (Self::hash(key), None);
        let fits = self.table.with_room(hash, |slot| {
            self.table.value(slot, &mut old)
                && (slot.is_present || self.table.put(slot, hash, value))
        });
        if fits { Ok(old) } else { Err(Full(value)) }
    }

    /// Adds the pair if the key has no value, and else replaces its `old` one by `merge(old, value)`.
    ///
    /// `merge` is called again if another thread changes the value meanwhile, so it must do nothing
    /// else. Lanes of a warp that collide on a key change it once for all. For a few very common
    /// keys, the host's `HashMap::upsert` is still far faster.
    #[inline(always)]
    pub fn upsert(self, key: K, value: V, merge: impl Fn(V, V) -> V) -> Result<(), Full<V>> {
        if self.table.upsert(Self::hash(key), value, merge) { Ok(()) } else { Err(Full(value)) }
    }

    /// Removes the key, and returns its value if it had one.
    #[inline(always)]
    pub fn erase(self, key: K) -> Option<V> {
        let (hash, mut old) = (Self::hash(key), None);
        let erase = |slot| {
            self.table.value(slot, &mut old)
                && self.table.write(slot, hash, None::<fn(usize) -> u32>).is_ok()
        };
        if self.table.if_present(hash, erase) { old } else { None }
    }
}

/// What came of one try at a change.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Try {
    Done,
    /// Another thread changed the slot first.
    Lost,
    /// The same, and the key may have no slot yet.
    Missed,
    Full,
}

/// The sleeps of lanes that keep losing a key to other warps. They must be long enough for all the
/// warps of a GPU to try in turn.
const FIRST_NANOS: u32 = 128;
const MOST_DOUBLINGS: u32 = 10;

impl<S: Scope + Copy> Table<'_, S> {
    /// Sets `value` to the slot's, if its key is present, and says whether the slot was whole.
    #[inline(always)]
    pub(super) fn value<V: Plain>(self, slot: Slot, value: &mut Option<V>) -> bool {
        let mut seen = V::zeroed();
        let is_whole = self.read(slot, |index, word| set_word(&mut seen, index, word));
        *value = slot.is_present.then_some(seen);
        is_whole
    }

    #[inline(always)]
    fn put<V: Plain>(self, slot: Slot, hash: u64, value: V) -> bool {
        self.write(slot, hash, Some(|index: usize| word_of(&value, index))).is_ok()
    }

    /// Tries once to give the key the value that `change` makes of its present one, if it makes any.
    #[inline(always)]
    fn try_change<V: Plain>(
        self,
        hash: u64,
        mut change: impl FnMut(Option<V>) -> Option<V>,
    ) -> Try {
        let mut outcome = Try::Full;
        self.with_room(hash, |slot| {
            let mut old = None;
            let is_done = self.value(slot, &mut old)
                && change(old).is_some_and(|new| self.put(slot, hash, new));
            outcome = if is_done { Try::Done } else { Try::Lost };
            true
        });
        outcome
    }

    /// Tries up to `tries` times to merge `value` into the key's, taking no erased slot of another's.
    #[inline(always)]
    pub(super) fn try_merge<V: Plain>(
        self,
        hash: u64,
        value: V,
        merge: impl Fn(V, V) -> V,
        mut tries: u32,
    ) -> Try {
        let Some(mut slot) = self.search(hash, false) else { return Try::Full };
        loop {
            let (mut old, lost) = (None, if slot.is_present { Try::Lost } else { Try::Missed });
            if !self.value(slot, &mut old) {
                return lost;
            }
            let new = old.map_or(value, |old| merge(old, value));
            tries -= 1;
            match self.write(slot, hash, Some(|index: usize| word_of(&new, index))) {
                Ok(()) => return Try::Done,
                Err(Some(now)) if tries > 0 => (slot, tries) = (now, opaque(tries)),
                Err(_) => return lost,
            }
        }
    }

    /// It is false if the table is full.
    #[inline(always)]
    pub(super) fn upsert<V: Plain>(self, hash: u64, value: V, merge: impl Fn(V, V) -> V) -> bool {
        self.try_merge(hash, value, &merge, 2) == Try::Done
            || self.afresh().insist(afresh(hash), value, merge)
    }

    /// The rest of an upsert whose first tries failed.
    ///
    /// A lane that loses joins its *peers*, which are here for the same key. The value that their
    /// leader last saw passes through each in turn, and the leader tries to put the result in its place.
    #[inline(always)]
    fn insist<V: Plain>(self, hash: u64, value: V, merge: impl Fn(V, V) -> V) -> bool {
        let merged = |old: Option<V>| old.map_or(value, |old| merge(old, value));
        let (lane, mut losses) = (afresh(warp().lane()), 0);
        let (mut peers, mut seen, mut new) = (1_u32 << lane, None, value);
        loop {
            let (leader, is_alone, mut outcome) =
                (peers.trailing_zeros(), peers == 1 << lane, Try::Lost);
            if lane == leader {
                outcome = self.try_change(hash, |now| match core::mem::replace(&mut seen, now) {
                    _ if is_alone => Some(merged(now)),
                    expected => is_same(now, expected).then_some(new),
                });
            }
            let mut outcome = outcome as u32;
            if !is_alone {
                // Each lane's later calls must come after the leader's change.
                lanes::sync(peers);
                outcome = lanes::shuffle(peers, outcome, Source::Lane(leader)).get();
            }
            if outcome != Try::Lost as u32 {
                return outcome == Try::Done as u32;
            }
            // The try after a sleep serves to see the value afresh.
            losses += 1;
            if losses % 2 == 0 {
                sleep(FIRST_NANOS << MOST_DOUBLINGS.min(losses / 2 - 1));
            }
            let active = lanes::active_mask();
            peers = lanes::match_any(active, hash) & lanes::match_any(active, self.address());
            let mut turns = if peers == 1 << lane { 0 } else { peers };
            while turns != 0 {
                if lane == turns.trailing_zeros() {
                    new = merged(if turns == peers { seen } else { Some(new) });
                }
                new = lanes::shuffle(peers, new, Source::Lane(turns.trailing_zeros())).get();
                turns &= turns - 1;
            }
        }
    }
}

#[inline(always)]
fn is_same<V: Plain>(left: Option<V>, right: Option<V>) -> bool {
    let (Some(left), Some(right)) = (left, right) else { return left.is_none() == right.is_none() };
    (0..size_of::<V>().div_ceil(4)).all(|index| word_of(&left, index) == word_of(&right, index))
}
