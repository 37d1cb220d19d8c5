//! A hash map in a device's memory, and its bulk operations.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use warpsync_kernels::__private::ops::{
    ElementsArgs, Format, GROUP, MERGE_THREADS, MapArgs, MergeArgs,
};
use warpsync_kernels::__private::{Lend, Span, WordOf};
use warpsync_kernels::ops::Reducer;
use warpsync_kernels::{GlobalMap, Plain};
use warpsync_shipped::ops::map::{self as kernels, PairsArgs, THREADS};
use warpsync_shipped::ops::sort::Digits;

use super::sort::{Column, MOST_KEYS, Radix};
use super::work::{Extent, Plan, Work, fitting};
use super::{Input, Operation};
use crate::{Buffer, Device, Error, Result, Slice, ptx};

/// Buckets are numbered in 32 bits.
const MOST_CAPACITY: usize = (1 << 31) - GROUP;
/// A table above this size is mostly outside the L2 cache.
const CACHED_BYTES: usize = 96 << 20;

/// A hash map in a device's memory. Pass `&map` for a [`GlobalMap<K, V>`] parameter of a kernel, or
/// change many keys at once from here.
///
/// A key is any plain type of 4 or 8 bytes, and two are equal if their bytes are. No key is
/// reserved. A value is any plain type.
///
/// The map has two *slots* for each key of its capacity. A slot takes 8 bytes for a 4-byte key with
/// up to 4 bytes of value. Otherwise it takes 16 bytes, and 16 more for each 8 of value. A new key is
/// refused if the 512 slots from its own are all taken. That does not happen within the capacity,
/// unless the keys were chosen to collide.
///
/// An erased key's slot is used again, but it lengthens searches until then. After erasing about as
/// many keys as the capacity, [`resize`](Self::resize) the map to the same size.
///
/// ```
/// use warpsync::{Device, Op};
///
/// let device = Device::best()?;
/// let map = device.hash_map::<u64, f32>(10)?;
/// map.upsert(&device.upload(&[7, 0, 7])?, &device.upload(&[1.5, 2.0, 3.0])?, Op::Sum)?;
/// map.erase(&device.upload(&[0])?)?;
///
/// let (values, found) = (device.unwritten(2)?, device.unwritten(2)?);
/// map.find(&device.upload(&[0, 7])?, &values, &found)?;
/// assert_eq!((values.to_vec()?, found.to_vec()?), (vec![0.0, 4.5], vec![0, 1]));
/// assert_eq!(map.to_vec()?, [(7, 4.5)]);
/// # Ok::<(), warpsync::Error>(())
/// ```
///
/// ```compile_fail,E0080
/// warpsync::Device::simulator().hash_map::<u16, u32>(10);
/// ```
pub struct HashMap<K, V> {
    device: Device,
    words: Buffer<u64>,
    groups: u32,
    capacity: usize,
    pair: PhantomData<(K, V)>,
}

impl Device {
    /// An empty hash map with room for `capacity` keys, which is at most 2^31 - 16.
    #[track_caller]
    pub fn hash_map<K: Plain, V: Plain>(&self, capacity: usize) -> Result<HashMap<K, V>> {
        if capacity > MOST_CAPACITY {
            return Err(Error::CapacityTooLarge { requested: capacity, limit: MOST_CAPACITY });
        }
        let format = HashMap::<K, V>::FORMAT;
        let groups = groups_for(capacity, format);
        let words = self.zeroed(format.words(groups))?;
        Ok(HashMap {
            device: self.clone(),
            words,
            groups: groups as u32,
            capacity,
            pair: PhantomData,
        })
    }
}

/// Only borrowed memory can fail this, and only for a key type that is aligned to less than its size.
fn aligned<K: Plain>(keys: Input<K>) -> Result<Input<K>> {
    let (address, len, reason) =
        (keys.slice.address(), keys.slice.len(), "a hash map's keys must be aligned to their size");
    if keys.slice.cast().is_whole(size_of::<K>()) {
        Ok(keys)
    } else {
        Err(Error::InvalidAddress { address, len, reason })
    }
}

fn groups_for(capacity: usize, format: Format) -> usize {
    (2 * capacity).div_ceil(GROUP * format.slots()).max(1)
}

impl<K: Plain, V: Plain> HashMap<K, V> {
    const FORMAT: Format = GlobalMap::<K, V>::FORMAT;

    /// The number of keys that it was sized for.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The same map, whose operations go on another [stream](Device::new_stream) of its device.
    pub fn on<'a>(&'a self, stream: &Device) -> Result<impl Deref<Target = Self> + use<'a, K, V>> {
        Ok(Box::new(Self { device: stream.clone(), words: self.words.alias(stream)?, ..*self }))
    }

    /// Adds each pair whose key is not present, and waits. Of pairs with one key, any may win.
    ///
    /// If the map is [full](Error::MapFull), the keys that fit are in it. Call again after a
    /// [`resize`](Self::resize) to add the rest.
    #[track_caller]
    pub fn insert<'a>(
        &self,
        keys: impl Into<Input<'a, K>>,
        values: impl Into<Slice<'a, V>>,
    ) -> Result<()> {
        let (keys, values, refused): (Input<K>, Slice<V>, _) =
            (keys.into(), values.into(), self.tally()?);
        self.insert_into(keys, values, &refused)?;
        self.require_none(&refused)
    }

    /// As [`insert`](Self::insert), but it does not wait. It sets `refused`, which has one element, to
    /// 0 if every key found room, and else to more.
    #[track_caller]
    pub fn insert_into<'a>(
        &self,
        keys: impl Into<Input<'a, K>>,
        values: impl Into<Slice<'a, V>>,
        refused: impl Into<Slice<'a, u64>>,
    ) -> Result<()> {
        let mut plan = Plan::new(&self.device);
        let (keys, extent) = plan.input("keys", aligned(keys.into())?)?;
        let values = plan.read("values", values.into(), extent.len)?;
        let (len, blocks, size) = (extent.len, extent.blocks(THREADS)?, size_of::<V>());
        // In order of their hashes, many pairs go through a large table once, from end to end.
        let is_dense =
            (self.slots() / 16..=MOST_KEYS).contains(&len) && 8 * self.words.len() > CACHED_BYTES;
        let hash_bytes = if Self::FORMAT.is_narrow { 4 } else { 8 };
        let ordering = (is_dense && (size == 0 || values.is_whole(size))).then(|| {
            let spares = [hash_bytes, hash_bytes, size].map(|size| plan.spare(len * size));
            (Radix::new(&self.device, &mut plan, len, [hash_bytes, size]), spares)
        });
        self.changing(plan, refused.into(), |work, map| {
            let (mut keys, mut values, mut ahead) = (keys, values, 0);
            if let Some((radix, [hashes, ordered, moved])) = &ordering {
                let hashes = Column {
                    input: work.spare(hashes)?,
                    output: work.spare(ordered)?,
                    size: hash_bytes,
                };
                let call = kernels::map_hash(
                    self.pairs(work, &keys, &values, &extent),
                    ElementsArgs { bytes: &hashes.input, size: hash_bytes },
                );
                work.launch(call, &ptx::OPS, blocks, THREADS)?;
                let moved = Column { input: values, output: work.spare(moved)?, size };
                let top = Digits { flips: [0; 2], last: !0, bits: [8 * hash_bytes as u32 - 8, 8] };
                radix.run(work, &extent, top, hashes, Some(moved), None)?;
                (keys, values, ahead) = (hashes.output, moved.output, blocks.div_ceil(256) as u32);
            }
            let mut pairs = self.pairs(work, &keys, &values, &extent);
            if ahead != 0 {
                pairs.keys.size = hash_bytes;
            }
            let call = match Self::are_words(values) {
                true => kernels::map_insert::<true>(map, pairs, size_of::<K>(), ahead),
                false => kernels::map_insert::<false>(map, pairs, size_of::<K>(), ahead),
            };
            work.launch(call, &ptx::OPS, blocks, THREADS)
        })
    }

    /// Adds each pair whose key is not present, combines each other with the key's value, and waits.
    ///
    /// `op` must commute, as pairs are combined in no fixed order. So float sums may differ between
    /// runs; a [sort](Device::sort_pairs) and a [`reduce_by_key`](Device::reduce_by_key) repeat.
    ///
    /// If the map is [full](Error::MapFull), each key that is in it has all its pairs, and the others
    /// have none. So [`find`](Self::find) tells which pairs are left.
    #[track_caller]
    pub fn upsert<'a>(
        &self,
        keys: impl Into<Input<'a, K>>,
        values: impl Into<Slice<'a, V>>,
        op: impl Into<Operation<Reducer<V>>>,
    ) -> Result<()> {
        let (keys, values, refused): (Input<K>, Slice<V>, _) =
            (keys.into(), values.into(), self.tally()?);
        self.upsert_into(keys, values, &refused, op)?;
        self.require_none(&refused)
    }

    /// As [`upsert`](Self::upsert), but it does not wait. It sets `refused`, which has one element, to
    /// 0 if every key found room, and else to more.
    #[track_caller]
    pub fn upsert_into<'a>(
        &self,
        keys: impl Into<Input<'a, K>>,
        values: impl Into<Slice<'a, V>>,
        refused: impl Into<Slice<'a, u64>>,
        op: impl Into<Operation<Reducer<V>>>,
    ) -> Result<()> {
        let (mut plan, op, info) = (Plan::new(&self.device), op.into(), self.device.info());
        let (keys, extent) = plan.input("keys", aligned(keys.into())?)?;
        let values = plan.read("values", values.into(), extent.len)?;
        let threads = extent.len.div_ceil(4).next_multiple_of(32).clamp(32, MERGE_THREADS);
        // The simulator has one multiprocessor, and should see blocks meet.
        let blocks =
            extent.len.div_ceil(4 * threads).clamp(1, info.multiprocessors.max(2) as usize);
        let room = (info.shared_bytes - 64) / (8 * (Self::FORMAT.words(1) - 2));
        let near =
            groups_for((extent.len / blocks).min(self.slots()) * 4, Self::FORMAT).min(room).max(1);
        self.changing(plan, refused.into(), |work, map| {
            let job = MergeArgs {
                map,
                keys: ElementsArgs { bytes: &keys, size: size_of::<K>() },
                values: &values,
                extent: work.extent(&extent),
                near_groups: near as u32,
                setting: op.setting,
            };
            work.launch(
                (op.declared.kernels.merge)(job, Self::FORMAT.words(near)),
                &op.ptx,
                blocks,
                threads,
            )
        })
    }

    /// Sets each of `values` to its key's, or to zeroes, and each of `found` to 1 or 0. It does not wait.
    #[track_caller]
    pub fn find<'a>(
        &self,
        keys: impl Into<Input<'a, K>>,
        values: impl Into<Slice<'a, V>>,
        found: impl Into<Slice<'a, u8>>,
    ) -> Result<()> {
        let mut plan = Plan::new(&self.device);
        let (keys, extent) = plan.input("keys", aligned(keys.into())?)?;
        let values = plan.write("values", values.into(), extent.len)?;
        let (found, blocks) = (
            plan.write("found", found.into(), extent.len)?,
            extent.blocks(kernels::FIND_ITEMS * THREADS)?,
        );
        plan.read("map", self.words.as_slice(), self.words.len())?;
        plan.run(|work| {
            let (map, pairs) = (self.args(&self.words), self.pairs(work, &keys, &values, &extent));
            let call = match Self::are_words(values) {
                true => kernels::map_find::<true>(map, pairs, found),
                false => kernels::map_find::<false>(map, pairs, found),
            };
            work.launch(call, &ptx::OPS, blocks, THREADS)
        })
    }

    /// Removes each of these keys that is present. It does not wait.
    #[track_caller]
    pub fn erase<'a>(&self, keys: impl Into<Input<'a, K>>) -> Result<()> {
        let mut plan = Plan::new(&self.device);
        let (keys, extent) = plan.input("keys", aligned(keys.into())?)?;
        let blocks = extent.blocks(THREADS)?;
        plan.write("map", self.words.as_slice(), self.words.len())?;
        plan.run(|work| {
            let (map, pairs) = (self.args(&self.words), self.pairs(work, &keys, &keys, &extent));
            work.launch(kernels::map_erase(map, pairs), &ptx::OPS, blocks, THREADS)
        })
    }

    /// Copies the pairs to the front of `keys` and `values`, in no order, and returns their number.
    ///
    /// The two have one length. If that is too short, they are filled, and the error gives the length
    /// needed.
    #[track_caller]
    pub fn list<'a>(
        &self,
        keys: impl Into<Slice<'a, K>>,
        values: impl Into<Slice<'a, V>>,
    ) -> Result<usize> {
        let (keys, values, count): (Slice<K>, Slice<V>, _) =
            (keys.into(), values.into(), self.tally()?);
        self.list_into(keys, values, &count)?;
        fitting(count.read(0)?, keys.len())
    }

    /// As [`list`](Self::list), leaving the number in `count`, which has one element.
    ///
    /// Pairs that do not fit are counted, and are no error. So with empty slices it only counts.
    #[track_caller]
    pub fn list_into<'a>(
        &self,
        keys: impl Into<Slice<'a, K>>,
        values: impl Into<Slice<'a, V>>,
        count: impl Into<Slice<'a, u64>>,
    ) -> Result<()> {
        let (mut plan, keys) = (Plan::new(&self.device), aligned(Input::from(keys.into()))?.slice);
        let extent = Extent::of(keys.len());
        let keys = plan.write("keys", keys, extent.len)?;
        let values = plan.write("values", values.into(), extent.len)?;
        let count = plan.write("count", count.into(), 1)?.cast();
        plan.read("map", self.words.as_slice(), self.words.len())?;
        plan.run(|work| {
            work.clear(count)?;
            let call =
                kernels::map_list(self.args(&count), self.pairs(work, &keys, &values, &extent));
            work.launch(call, &ptx::OPS, self.slots().div_ceil(THREADS), THREADS)
        })
    }

    /// Counts the keys. It reads the whole map, and waits.
    #[track_caller]
    pub fn count(&self) -> Result<usize> {
        let nothing = self.words.slice(..0)?;
        match self.list(nothing.cast(), nothing.cast()) {
            Err(Error::OutputTooShort { needed, .. }) => Ok(needed),
            other => other,
        }
    }

    /// Waits, and copies the pairs to the host, in no order.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<(K, V)>> {
        let len = self.count()?;
        let (keys, values) = (self.device.unwritten(len)?, self.device.unwritten(len)?);
        let len = self.list(&keys, &values)?;
        Ok(keys.slice(..len)?.to_vec()?.into_iter().zip(values.slice(..len)?.to_vec()?).collect())
    }

    /// Removes every key.
    #[track_caller]
    pub fn clear(&self) -> Result<()> {
        self.words.clear()
    }

    /// Moves the pairs to new memory with this capacity. After an error the map is as it was.
    #[track_caller]
    pub fn resize(&mut self, capacity: usize) -> Result<()> {
        let (refused, new): (_, Self) = (self.tally()?, self.device.hash_map(capacity)?);
        let mut plan = Plan::new(&self.device);
        plan.read("old", self.words.as_slice(), self.words.len())?;
        new.changing(plan, refused.as_slice(), |work, map| {
            let call = kernels::map_move(self.args(map.tally), map, size_of::<K>(), size_of::<V>());
            work.launch(call, &ptx::OPS, self.slots().div_ceil(THREADS), THREADS)
        })?;
        new.require_none(&refused)?;
        *self = new;
        Ok(())
    }

    fn are_words(values: Slice<u8>) -> bool {
        [size_of::<K>(), size_of::<V>()] == [4, 4] && values.is_whole(4)
    }

    /// At least as many as it has.
    fn slots(&self) -> usize {
        self.groups as usize * GROUP * Self::FORMAT.slots() + 2
    }

    /// A kernel that counts nothing may have any `tally`.
    fn args<'a>(&'a self, tally: &'a dyn Lend<u64>) -> MapArgs<'a> {
        MapArgs { words: &self.words, groups: self.groups, tally }
    }

    fn pairs<'a>(
        &self,
        work: &'a Work,
        keys: &'a Slice<u8>,
        values: &'a Slice<u8>,
        extent: &'a Extent,
    ) -> PairsArgs<'a> {
        let [keys, values] = [(keys, size_of::<K>()), (values, size_of::<V>())]
            .map(|(bytes, size)| ElementsArgs { bytes, size });
        PairsArgs { keys, values, extent: work.extent(extent) }
    }

    /// Runs launches that add keys, and count those that find no room.
    fn changing<'a>(
        &'a self,
        mut plan: Plan<'a>,
        refused: Slice<'a, u64>,
        launch: impl FnOnce(&Work, MapArgs) -> Result<()>,
    ) -> Result<()> {
        plan.write("refused", refused, 1)?;
        plan.write("map", self.words.as_slice(), self.words.len())?;
        plan.run(|work| work.clear(refused).and_then(|()| launch(work, self.args(&refused))))
    }

    /// A count for a call that waits. Kernels add to it often, so it is not in pinned memory.
    fn tally(&self) -> Result<Buffer<u64>> {
        self.device
            .handle
            .refuse_capture("a call of a hash map that waits (see its `_into` form)")?;
        self.device.unwritten(1)
    }

    #[track_caller]
    fn require_none(&self, refused: &Buffer<u64>) -> Result<()> {
        if refused.read(0)? == 0 { Ok(()) } else { Err(Error::MapFull { capacity: self.capacity }) }
    }
}

// SAFETY: the words are a table of these types, which only the map's own kernels and views change.
unsafe impl<K: Plain, V: Plain> Lend<WordOf<GlobalMap<'static, K, V>>> for HashMap<K, V> {
    fn lend(&self) -> Span<'_> {
        self.words.lend()
    }
}

impl<K, V> fmt::Debug for HashMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {} keys on {}", std::any::type_name::<Self>(), self.capacity, self.device)
    }
}
