//! Access to one field of an element.

use super::View;
use crate::atomic::{Atom, Atomic};
use crate::scope::Scope;
use crate::{Plain, arch};

impl<'a, T: Plain> View<'a, T> {
    /// One field of the element at `index`. Other threads may write its other fields meanwhile.
    ///
    /// `pick` names the field, such as `|hit| &hit.cell` or `|hit| &hit.bins[bin]`, and compiles to
    /// an offset. It may also go by the element's contents, as `|hit| &hit.bins[hit.best as usize]`
    /// does. What it reads there is a plain read, which the checker sees in the PTX but not in the
    /// source.
    ///
    /// ```
    /// # use warpsync_kernels::{*, atomic::Relaxed};
    /// #[plain]
    /// struct Track {
    ///     weight: u32,
    ///     score: u32,
    /// }
    ///
    /// #[kernel]
    /// fn vote(tracks: Global<Track>) {
    ///     let weight = tracks.read_field(0, |track| &track.weight);
    ///     tracks.atomic_field(0, |track| &track.score).fetch_add(weight, Relaxed);
    /// }
    /// # let device = warpsync::Device::simulator();
    /// let tracks = device.upload(&[Track { weight: 3, score: 0 }])?;
    /// device.launch(vote(&tracks)).block(10).simulate()?;
    /// assert_eq!(tracks.to_vec()?[0].score, 30);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn read_field<F: Plain>(self, index: usize, pick: impl FnOnce(&T) -> &F) -> F {
        // SAFETY: `field` gives an aligned part of an element, and any bytes are a valid `F`.
        unsafe { arch::read(self.field(index, pick)) }
    }

    /// Stores `value` in one field of the element at `index`; see [`read_field`](Self::read_field).
    #[inline(always)]
    #[track_caller]
    pub fn write_field<F: Plain>(self, index: usize, pick: impl FnOnce(&T) -> &F, value: F) {
        // SAFETY: `field` gives an aligned part of an element, which any bytes leave valid.
        unsafe { arch::write(self.field(index, pick), value) }
    }

    /// One field of the element at `index` as an atomic with device scope.
    #[inline(always)]
    #[track_caller]
    pub fn atomic_field<F: Atom>(self, index: usize, pick: impl FnOnce(&T) -> &F) -> &'a Atomic<F> {
        self.atomic_field_in(index, pick)
    }

    /// One field of the element at `index` as an atomic with scope `S`.
    #[inline(always)]
    #[track_caller]
    pub fn atomic_field_in<S: Scope, F: Atom>(
        self,
        index: usize,
        pick: impl FnOnce(&T) -> &F,
    ) -> &'a Atomic<F, S> {
        // SAFETY: `field` gives an aligned part of an element, which is allocated for `'a`.
        unsafe { Atomic::from_ptr(self.field(index, pick)) }
    }

    #[inline(always)]
    #[track_caller]
    fn field<F>(self, index: usize, pick: impl FnOnce(&T) -> &F) -> *mut F {
        // The sample and its field are both aligned, so with this the offset suits every element.
        const { assert!(align_of::<F>() <= align_of::<T>(), "the field is in a packed struct") };
        let element = self.element(index);
        // SAFETY: the element is in bounds, and any bytes are a valid `T`. The closure gets a copy,
        // since the element may change meanwhile. A GPU loads only the parts that it looks at.
        let sample = unsafe { element.read() };
        let offset = (&raw const *pick(&sample)).addr().wrapping_sub((&raw const sample).addr());
        assert!(
            size_of::<T>().checked_sub(size_of::<F>()).is_some_and(|last| offset <= last),
            "the closure must give a field of its argument, as `|element| &element.field` does"
        );
        // SAFETY: the offset was just checked to be inside the element.
        unsafe { element.byte_add(offset).cast() }
    }
}
