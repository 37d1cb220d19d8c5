//! The block and merged forms of the combiner, mixed with the others on one state.

use super::combiner::{CALLS, OddDigest, WideDigest};
use super::mutex::EXIT;
use warpsync_kernels::collective::Team;
use warpsync_kernels::group::Warp;
use warpsync_kernels::{
    Combine, CombineByWarp, Combiner, Global, Group, Merge, Merger, Shared, block, grid, kernel,
    plain,
};

/// The number of requests so far, and a number that each multiplies and adds to.
#[plain]
#[derive(Default)]
pub struct Maps(pub [u32; 2]);

impl Combine for Maps {
    /// How many requests this stands for, a factor and a term.
    type Request = [u32; 3];
    /// The old state.
    type Reply = [u32; 2];

    #[inline(always)]
    fn apply(&mut self, [count, factor, term]: [u32; 3]) -> [u32; 2] {
        let before @ [served, number] = self.0;
        self.0 = [served + count, number.wrapping_mul(factor).wrapping_add(term)];
        before
    }
}

impl Merge for Maps {
    #[inline(always)]
    fn merge([count, factor, term]: [u32; 3], [more, by, plus]: [u32; 3]) -> [u32; 3] {
        [count + more, factor.wrapping_mul(by), term.wrapping_mul(by).wrapping_add(plus)]
    }
}

impl CombineByWarp for Maps {
    #[inline(always)]
    fn apply_by_warp(state: Shared<Self>, request: [u32; 3], warp: Warp) -> [u32; 2] {
        let mut copy = state.read(0);
        let reply = copy.apply(request);
        warp.sync();
        if warp.rank() == warp.size() - 1 {
            state.write(0, copy);
        }
        reply
    }
}

/// As [`Maps`] with 16 bits, so that a request is one pair of words: the term is above the factor.
#[plain]
#[derive(Default)]
pub struct ShortMaps(Maps);

#[inline(always)]
fn widened([count, map]: [u32; 2]) -> [u32; 3] {
    [count, map & 0xffff, map >> 16]
}

impl Combine for ShortMaps {
    type Request = [u32; 2];
    type Reply = [u32; 2];

    #[inline(always)]
    fn apply(&mut self, request: [u32; 2]) -> [u32; 2] {
        let [served, number] = self.0.apply(widened(request));
        [served, number & 0xffff]
    }
}

impl Merge for ShortMaps {
    #[inline(always)]
    fn merge(first: [u32; 2], second: [u32; 2]) -> [u32; 2] {
        let [count, factor, term] = Maps::merge(widened(first), widened(second));
        [count, term << 16 | factor & 0xffff]
    }
}

/// The words of a [`Mixer`]: more than a warp has lanes.
pub const MIXED_WORDS: usize = 40;

/// Words that each odd key is mixed into. An even key only looks, and is turned away.
#[plain]
pub struct Mixer {
    words: [u32; MIXED_WORDS],
    served: u32,
}

impl Default for Mixer {
    fn default() -> Self {
        bytemuck::Zeroable::zeroed()
    }
}

impl Mixer {
    #[inline(always)]
    fn chosen(key: u32) -> usize {
        (key / 2) as usize % MIXED_WORDS
    }

    #[inline(always)]
    fn mixed(word: u32, index: usize, key: u32) -> u32 {
        word.wrapping_mul(3).wrapping_add(key.rotate_left(index as u32))
    }
}

impl Combine for Mixer {
    type Request = u32;
    /// The number of odd keys so far, and the old value of the word that the key chooses.
    type Reply = [u32; 2];

    #[inline(never)]
    fn apply(&mut self, key: u32) -> [u32; 2] {
        let reply = [self.served, self.words[Self::chosen(key)]];
        if key % 2 == 1 {
            for (index, word) in self.words.iter_mut().enumerate() {
                *word = Self::mixed(*word, index, key);
            }
            self.served += 1;
        }
        reply
    }

    #[inline(always)]
    fn turn_away(&self, key: u32) -> Option<[u32; 2]> {
        key.is_multiple_of(2).then(|| [self.served, self.words[Self::chosen(key)]])
    }
}

impl CombineByWarp for Mixer {
    #[inline(always)]
    fn apply_by_warp(state: Shared<Self>, key: u32, warp: Warp) -> [u32; 2] {
        let words = state.cast::<u32>().expect("it is made of words");
        let reply = [words.read(MIXED_WORDS), words.read(Self::chosen(key))];
        warp.sync();
        for index in (warp.rank()..MIXED_WORDS).step_by(warp.size()) {
            words.write(index, Self::mixed(words.read(index), index, key));
        }
        if warp.rank() == 0 {
            words.write(MIXED_WORDS, reply[0] + 1);
        }
        reply
    }
}

/// The ways of calling a combiner. A block calls those from `BLOCK` on as one.
#[allow(missing_docs, reason = "each is named after its method")]
pub mod form {
    pub const ALONE: u16 = 0;
    pub const WARP: u16 = 1;
    pub const WARP_MERGED: u16 = 2;
    pub const BLOCK: u16 = 3;
    pub const BLOCK_BY_WARP: u16 = 4;
    pub const BLOCK_MERGED: u16 = 5;
    pub const MERGER: u16 = 6;
}

/// One call of one thread.
#[plain]
pub struct Turn {
    /// The combiner that it names, or [`EXIT`] to end the thread.
    pub combiner: u32,
    /// One of the [`form`]s, the same in all the threads that must call together.
    pub form: u16,
    /// Whether it has a request.
    pub asks: u16,
}

/// The scratch for any form in any block.
pub const fn scratch_for<T: Combine>() -> usize {
    Combiner::<T>::block_scratch(1024)
}

/// Calls a combiner in one of the listed forms.
macro_rules! call {
    ($form:expr, [$($name:ident),*], $combiner:expr, $team:expr, $request:expr) => {
        match $form {
            $(form::$name => call!(@$name $combiner, $team, $request),)*
            _ => panic!("this kernel lacks that form"),
        }
    };
    (@ALONE $it:expr, $team:expr, $request:expr) => { $request.map(|request| $it.apply(request)) };
    (@WARP $it:expr, $team:expr, $request:expr) => { $it.apply_warp($request) };
    (@WARP_MERGED $it:expr, $team:expr, $request:expr) => { $it.apply_warp_merged($request) };
    (@BLOCK $it:expr, $team:expr, $request:expr) => { $it.apply_block($team, $request) };
    (@BLOCK_BY_WARP $it:expr, $team:expr, $request:expr) => {
        $it.apply_block_by_warp($team, $request)
    };
    (@BLOCK_MERGED $it:expr, $team:expr, $request:expr) => {
        $it.apply_block_merged($team, $request)
    };
    (@MERGER $it:expr, $team:expr, $request:expr) => { $it.apply($team, $request) };
}

/// Calls in any form but `ALONE` and `WARP`.
#[inline(always)]
#[allow(dead_code, reason = "only the soak test calls it")]
pub fn call_as_group(
    maps: &Combiner<Maps>,
    form: u16,
    team: Team,
    request: [u32; 3],
) -> Option<[u32; 2]> {
    call!(form, [WARP_MERGED, BLOCK, BLOCK_BY_WARP, BLOCK_MERGED], maps, team, Some(request))
}

macro_rules! kernels {
    ($($name:ident: $kind:ident<$state:ty, $slots:literal>, $forms:ident = [$($form:ident),*];)*) => {$(
        #[doc = concat!("The forms that [`", stringify!($name), "()`] has.")]
        pub const $forms: &[u16] = &[$(form::$form),*];

        /// Each thread sends its requests as its turns say, and records the replies.
        #[kernel]
        pub fn $name(
            combiners: Global<$kind<$state, $slots>>,
            turns: Global<Turn>,
            requests: Global<<$state as Combine>::Request>,
            replies: Global<<$state as Combine>::Reply>,
            #[shared(scratch_for::<$state>())] scratch: Shared<u32>,
        ) {
            // The bound is hidden from the compiler, so that it emits the combiner once.
            for call in (0..turns.len() / grid().size()).map(|call| grid().rank() * CALLS + call) {
                let Turn { combiner, form, asks } = turns.read(call);
                if combiner == EXIT {
                    return;
                }
                let (combiner, team) = (combiners.at(combiner as usize), block().using(scratch));
                let request = (asks != 0).then_some(requests.read(call));
                if let Some(reply) = call!(form, [$($form),*], combiner, team, request) {
                    replies.write(call, reply);
                }
            }
        }
    )*};
}

kernels! {
    merge_maps: Combiner<ShortMaps, 4096>, MAP_FORMS = [WARP, WARP_MERGED, BLOCK, BLOCK_MERGED];
    merge_in_small_ring: Combiner<Maps, 2>, SMALL_RING_FORMS = [ALONE, WARP, WARP_MERGED, BLOCK, BLOCK_MERGED];
    mix_in_blocks: Combiner<Mixer, 64>, MIXER_FORMS = [WARP, BLOCK, BLOCK_BY_WARP];
    digest_odd_in_blocks: Combiner<OddDigest, 1>, ODD_FORMS = [ALONE, BLOCK];
    digest_wide_in_blocks: Combiner<WideDigest, 4096>, WIDE_FORMS = [BLOCK];
    merge_with_no_server: Merger<ShortMaps, 2048>, MERGER_FORMS = [MERGER];
    merge_with_no_server_in_small_ring: Merger<Maps, 64>, SMALL_MERGER_FORMS = [MERGER];
}
