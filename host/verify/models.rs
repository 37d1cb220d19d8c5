//! Sequential models of the states in combiners and cell locks, and the replay of requests on them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Debug;

use crate::verify::kernels::cells::TINY_DIGESTS;
use crate::verify::kernels::combiner::{CALLS, CELLS, QUEUE_CAPACITY};
use crate::verify::kernels::combiner_forms::MIXED_WORDS;
use fastrand::Rng;

use super::trial::Stop;
use super::{Shape, Step, Trial};

/// What a state must do, written apart from it.
pub(super) trait Model: Default {
    type Request: Copy;
    type Reply: PartialEq + Debug;

    fn random_request(rng: &mut Rng) -> Self::Request;
    /// The number of requests that a reply says came before it.
    fn place(reply: &Self::Reply) -> u32;
    fn serve(&mut self, place: u32, request: Self::Request) -> Self::Reply;

    /// Whether the request changes the state, and so counts towards the places of later ones.
    fn takes_a_place(_: Self::Request) -> bool {
        true
    }
}

pub(super) fn require_room(shape: Shape) -> Step {
    if shape.threads() > 1 << 24 {
        return Err(Stop::Skip("a reply has room to count the requests of 2^24 threads".into()));
    }
    Ok(())
}

/// A model, and how many places it has given out.
#[derive(Default)]
pub(super) struct History<M>(M, u32);

impl<M: Model> History<M> {
    /// Replays the `calls` that went to this state. Each thread has [`CALLS`] in a row, ascending.
    pub fn replay(
        &mut self,
        trial: &mut Trial,
        what: impl Debug,
        calls: impl Iterator<Item = usize>,
        requests: &[M::Request],
        replies: &[M::Reply],
    ) {
        let moment = |call: usize| (M::place(&replies[call]), M::takes_a_place(requests[call]));
        let mut calls: Vec<_> = calls.collect();
        let in_order = |pair: &[usize]| {
            pair[0] / CALLS != pair[1] / CALLS || moment(pair[0]) <= moment(pair[1])
        };
        trial.check(calls.windows(2).all(in_order), "a thread's requests changed order");
        calls.sort_by_cached_key(|&call| moment(call));
        let Self(model, served) = self;
        for call in calls {
            let (expected, reply) = (model.serve(*served, requests[call]), &replies[call]);
            trial.check(
                expected == *reply,
                format_args!("{what:?}, request {served}: {reply:?}, not {expected:?}"),
            );
            *served += u32::from(M::takes_a_place(requests[call]));
        }
    }
}

#[derive(Default)]
pub(super) struct QueueModel(BinaryHeap<Reverse<u32>>);

impl Model for QueueModel {
    type Request = u32;
    type Reply = [u32; 2];

    fn random_request(rng: &mut Rng) -> u32 {
        if rng.u32(..9) < 4 { 0 } else { rng.u32(1..) }
    }

    fn place(&[place, _]: &[u32; 2]) -> u32 {
        place
    }

    fn serve(&mut self, place: u32, key: u32) -> [u32; 2] {
        self.0.extend((key != 0).then_some(Reverse(key)));
        let left = if key == 0 || self.0.len() > QUEUE_CAPACITY { self.0.pop() } else { None };
        [place, left.map_or(0, |key| key.0)]
    }
}

/// The free cells, with the next to be handed out last.
pub(super) struct AllocatorModel(Vec<u32>);

impl Default for AllocatorModel {
    fn default() -> Self {
        Self((0..CELLS).rev().collect())
    }
}

impl Model for AllocatorModel {
    type Request = u32;
    type Reply = u32;

    fn random_request(rng: &mut Rng) -> u32 {
        if rng.u32(..9) < 4 { CELLS } else { rng.u32(..CELLS) }
    }

    fn place(reply: &u32) -> u32 {
        reply / 16
    }

    fn serve(&mut self, place: u32, request: u32) -> u32 {
        let cell = match request {
            CELLS => self.0.pop().unwrap_or(CELLS),
            cell if self.0.contains(&cell) => CELLS,
            cell => *self.0.push_mut(cell),
        };
        place * 16 + cell
    }
}

pub(super) struct DigestModel<const IN: usize, const OUT: usize>([u8; OUT]);

impl<const IN: usize, const OUT: usize> Default for DigestModel<IN, OUT> {
    fn default() -> Self {
        Self([0; OUT])
    }
}

impl<const IN: usize, const OUT: usize> Model for DigestModel<IN, OUT> {
    type Request = [u8; IN];
    type Reply = [u8; OUT];

    fn random_request(rng: &mut Rng) -> [u8; IN] {
        let mut request = [0; IN];
        rng.fill(&mut request);
        request
    }

    fn place(reply: &[u8; OUT]) -> u32 {
        u32::from_le_bytes(std::array::from_fn(|index| reply[index]))
    }

    fn serve(&mut self, place: u32, request: [u8; IN]) -> [u8; OUT] {
        self.0[..4].copy_from_slice(&place.to_le_bytes());
        let before = self.0;
        for part in request.chunks(OUT - 4) {
            for (digest, &byte) in self.0[4..].iter_mut().zip(part) {
                *digest = (u32::from(*digest) * 5 + u32::from(byte)) as u8;
            }
        }
        before
    }
}

/// For `Tiny`.
#[derive(Default)]
pub(super) struct TinyModel(u32);

impl Model for TinyModel {
    type Request = u32;
    type Reply = u32;

    fn random_request(rng: &mut Rng) -> u32 {
        rng.u32(..TINY_DIGESTS)
    }

    fn place(reply: &u32) -> u32 {
        reply / TINY_DIGESTS
    }

    fn serve(&mut self, place: u32, request: u32) -> u32 {
        let before = self.0;
        self.0 = (5 * before + request) % TINY_DIGESTS;
        place * TINY_DIGESTS + before
    }
}

/// For the states that merge affine maps of this many bits.
#[derive(Default)]
pub(super) struct MapModel<const BITS: u32>(u64);

impl<const BITS: u32> MapModel<BITS> {
    fn step(&mut self, place: u32, factor: u32, term: u32) -> [u32; 2] {
        let before = self.0;
        self.0 = (before * u64::from(factor) + u64::from(term)) % (1 << BITS);
        [place, before as u32]
    }
}

impl Model for MapModel<32> {
    type Request = [u32; 3];
    type Reply = [u32; 2];

    fn random_request(rng: &mut Rng) -> [u32; 3] {
        [1, rng.u32(..) | 1, rng.u32(..)]
    }

    fn place(&[place, _]: &[u32; 2]) -> u32 {
        place
    }

    fn serve(&mut self, place: u32, [_, factor, term]: [u32; 3]) -> [u32; 2] {
        self.step(place, factor, term)
    }
}

impl Model for MapModel<16> {
    type Request = [u32; 2];
    type Reply = [u32; 2];

    fn random_request(rng: &mut Rng) -> [u32; 2] {
        [1, rng.u32(..) | 1]
    }

    fn place(&[place, _]: &[u32; 2]) -> u32 {
        place
    }

    fn serve(&mut self, place: u32, [_, map]: [u32; 2]) -> [u32; 2] {
        self.step(place, map % (1 << 16), map >> 16)
    }
}

/// For `Mixer`.
pub(super) struct MixerModel(Vec<u32>);

impl Default for MixerModel {
    fn default() -> Self {
        Self(vec![0; MIXED_WORDS])
    }
}

impl Model for MixerModel {
    type Request = u32;
    type Reply = [u32; 2];

    fn random_request(rng: &mut Rng) -> u32 {
        rng.u32(..)
    }

    fn place(&[place, _]: &[u32; 2]) -> u32 {
        place
    }

    fn serve(&mut self, place: u32, key: u32) -> [u32; 2] {
        let before = self.0[(key / 2) as usize % MIXED_WORDS];
        if Self::takes_a_place(key) {
            for (turn, word) in (0..).zip(&mut self.0) {
                *word = (3 * u64::from(*word) + u64::from(key.rotate_left(turn))) as u32;
            }
        }
        [place, before]
    }

    fn takes_a_place(key: u32) -> bool {
        key % 2 == 1
    }
}
