//! Atomics and fences with an explicit scope and order.
//!
//! ```
//! # use warpsync_kernels::*;
//! use warpsync_kernels::atomic::Relaxed;
//!
//! #[kernel]
//! fn histogram(samples: Global<u32>, bins: Global<u32>) {
//!     let sample = samples.read(grid().rank());
//!     bins.atomic(sample as usize).fetch_add(1, Relaxed);
//! }
//! # let device = warpsync::Device::simulator();
//! let (samples, bins) = (device.upload(&[2, 0, 2, 2])?, device.zeroed(3)?);
//! device.launch(histogram(&samples, &bins)).grid(2).block(2).simulate()?;
//! assert_eq!(bins.to_vec()?, [1, 0, 3]);
//! # Ok::<(), warpsync::Error>(())
//! ```

mod order;
mod value;

use core::cell::UnsafeCell;
use core::fmt;
use core::marker::PhantomData;

pub use order::{AcqRel, Acquire, LoadOrdering, Ordering, Relaxed, Release, SeqCst, StoreOrdering};
pub use value::{Atom, Integer};

use crate::arch::{self, Order, Until, Update};
use crate::data::sync_element;
use crate::lanes::{self, Source};
use crate::scope::{Device, Scope};

/// Orders this thread's memory accesses for the threads in a scope: `fence(Release, scope::Device)`.
#[inline(always)]
#[track_caller]
pub fn fence<O: Ordering, S: Scope>(_order: O, _scope: S) {
    arch::fence(O::ORDER, S::KIND);
}

/// A number that the threads in scope `S` can change at once. It has the layout of `T`.
///
/// [`View::atomic`](crate::View::atomic) lends one for any element of a plain buffer. Integer
/// arithmetic wraps. Each operation is one instruction, except that float minimum and maximum, and
/// all 16-bit updates, loop on a compare-exchange. That includes an `f16` or `bf16` add: the hardware
/// adds only pairs of them, so `ptxas` makes a loop of it. Threads outside the scope race with it.
#[repr(transparent)]
pub struct Atomic<T, S = Device> {
    value: UnsafeCell<T>,
    scope: PhantomData<S>,
}

sync_element!([T: Atom, S: Scope] Atomic<T, S>);

impl<T: Atom, S: Scope> Atomic<T, S> {
    /// An atomic that holds `value`, to upload to a buffer.
    pub const fn new(value: T) -> Self {
        Self { value: UnsafeCell::new(value), scope: PhantomData }
    }

    /// The atomic at `address`.
    ///
    /// # Safety
    ///
    /// The address is aligned, in global or shared memory, and stays valid for `'a`.
    #[inline(always)]
    pub const unsafe fn from_ptr<'a>(address: *mut T) -> &'a Self {
        // SAFETY: the caller's promise, and the layout is that of `T`.
        unsafe { &*address.cast() }
    }

    /// The address of the value.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *mut T {
        self.value.get()
    }

    /// The value, on the host.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }

    /// The value, on the host.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    /// The value as it lies in memory, unseen by the checker: for `Debug`, also outside a kernel.
    pub(crate) fn peek(&self) -> T {
        // SAFETY: `self` is a valid word, and simulated threads share one real thread.
        unsafe { self.as_ptr().read_volatile() }
    }

    /// Reads the value.
    #[inline(always)]
    #[track_caller]
    pub fn load<O: LoadOrdering>(&self, _order: O) -> T {
        let order = Self::begin::<O>(Order::Acquire);
        // SAFETY: `self` is a valid, aligned word.
        T::from_word(unsafe { arch::load(self.as_ptr().cast(), size_of::<T>(), order, S::KIND) })
    }

    /// Writes the value.
    #[inline(always)]
    #[track_caller]
    pub fn store<O: StoreOrdering>(&self, value: T, _order: O) {
        let order = Self::begin::<O>(Order::Release);
        // SAFETY: `self` is a valid, aligned word.
        unsafe {
            arch::store(self.as_ptr().cast(), size_of::<T>(), value.to_word(), order, S::KIND)
        }
    }

    /// Stores `new` if the bits equal `expected`. Either way the result holds the old value.
    ///
    /// It never fails spuriously. A failure keeps the acquire half of the order.
    #[inline(always)]
    #[track_caller]
    pub fn compare_exchange<O: Ordering>(&self, expected: T, new: T, _order: O) -> Result<T, T> {
        let order = Self::begin::<O>(Order::AcqRel);
        let (at, expected) = (self.as_ptr().cast(), expected.to_word());
        // SAFETY: `self` is a valid, aligned word.
        let old = unsafe {
            arch::compare_exchange(at, size_of::<T>(), expected, new.to_word(), order, S::KIND)
        };
        if old == expected { Ok(T::from_word(old)) } else { Err(T::from_word(old)) }
    }

    /// Stores `value` and returns the old one.
    #[inline(always)]
    #[track_caller]
    pub fn swap<O: Ordering>(&self, value: T, order: O) -> T {
        self.update(Some(Update::Swap), value, order, |_, new| new)
    }

    /// Adds, and returns the old value. For `f32` in global memory a GPU flushes subnormals to zero.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_add<O: Ordering>(&self, value: T, order: O) -> T {
        self.update(Some(T::ADD), value, order, T::plus)
    }

    /// Subtracts, and returns the old value.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_sub<O: Ordering>(&self, value: T, order: O) -> T {
        self.fetch_add(value.negated(), order)
    }

    /// Keeps the lesser value and returns the old one. A NaN loses to any number.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_min<O: Ordering>(&self, value: T, order: O) -> T {
        self.update(T::MIN_MAX.map(|(min, _)| min), value, order, T::least)
    }

    /// Keeps the greater value and returns the old one. A NaN loses to any number.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_max<O: Ordering>(&self, value: T, order: O) -> T {
        self.update(T::MIN_MAX.map(|(_, max)| max), value, order, T::greatest)
    }

    /// Waits for a condition; on the GPU, `pause` turns the value last seen into a sleep.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn wait<O: LoadOrdering>(
        &self,
        until: Until,
        _order: O,
        mut pause: impl FnMut(T) -> u32,
    ) -> T {
        let (at, order) = (self.as_ptr().cast(), Self::begin::<O>(Order::Acquire));
        let pause = |word| sleep_together(pause(T::from_word(word)));
        // SAFETY: `self` is a valid, aligned word.
        T::from_word(unsafe { arch::wait(at, size_of::<T>(), order, S::KIND, until, pause) })
    }

    /// The order to give the instruction. `SeqCst` is a fence followed by the `strongest` order.
    #[inline(always)]
    #[track_caller]
    fn begin<O: Ordering>(strongest: Order) -> Order {
        if !matches!(O::ORDER, Order::SeqCst) {
            return O::ORDER;
        }
        arch::fence(Order::SeqCst, S::KIND);
        strongest
    }

    /// One instruction where the hardware has it, and otherwise a loop around `combine`.
    #[inline(always)]
    #[track_caller]
    fn update<O: Ordering>(
        &self,
        instruction: Option<Update>,
        operand: T,
        order: O,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        if let Some(update) = instruction.filter(|update| update.exists_for(size_of::<T>())) {
            let (at, order) = (self.as_ptr().cast(), Self::begin::<O>(Order::AcqRel));
            // SAFETY: `self` is a valid, aligned word of a width that has the instruction.
            return T::from_word(unsafe {
                arch::update(at, size_of::<T>(), update, operand.to_word(), order, S::KIND)
            });
        }
        let mut seen = self.load(Relaxed);
        loop {
            match self.compare_exchange(seen, combine(seen, operand), order) {
                Ok(old) => return old,
                Err(newer) => seen = newer,
            }
        }
    }
}

impl<T: Integer, S: Scope> Atomic<T, S> {
    /// Bitwise and; returns the old value.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_and<O: Ordering>(&self, value: T, order: O) -> T {
        self.update(Some(Update::And), value, order, |a, b| T::from_word(a.to_word() & b.to_word()))
    }

    /// Bitwise or; returns the old value.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_or<O: Ordering>(&self, value: T, order: O) -> T {
        self.update(Some(Update::Or), value, order, |a, b| T::from_word(a.to_word() | b.to_word()))
    }

    /// Bitwise exclusive or; returns the old value.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_xor<O: Ordering>(&self, value: T, order: O) -> T {
        self.update(Some(Update::Xor), value, order, |a, b| T::from_word(a.to_word() ^ b.to_word()))
    }
}

impl<T: Atom, S: Scope> Default for Atomic<T, S> {
    fn default() -> Self {
        Self::new(T::zeroed())
    }
}

impl<T: Atom, S: Scope> From<T> for Atomic<T, S> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Atom + fmt::Debug, S: Scope> fmt::Debug for Atomic<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.peek().fmt(f)
    }
}

/// Lanes in one loop go round together, so none may sleep longer than the most hurried of them.
#[inline(always)]
pub(crate) fn sleep_together(nanos: u32) {
    let lanes = arch::active_mask();
    let mut shorter = arch::ballot(lanes, nanos != 0);
    if shorter != lanes {
        return;
    }
    let mut least = 0;
    while shorter != 0 {
        least = lanes::shuffle(lanes, nanos, Source::Lane(shorter.trailing_zeros())).get();
        shorter = arch::ballot(lanes, nanos < least);
    }
    arch::sleep(least);
}
