//! Where an operation comes from.

use crate::Site;
use std::num::NonZeroUsize;
use std::ptr;

/// A [`Site`] of the host's code, or a number that a program gave a place at run time.
///
/// Every request and every thread holds some, so it is one word: an address, or an odd number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin(NonZeroUsize);

impl From<Site> for Origin {
    #[inline]
    fn from(site: Site) -> Origin {
        Origin(ptr::NonNull::from_ref(site).expose_provenance())
    }
}

impl Origin {
    #[inline]
    pub fn numbered(number: u32) -> Origin {
        Origin(NonZeroUsize::MIN | (number as usize) << 1)
    }

    #[inline]
    pub fn number(self) -> Option<u32> {
        (self.0.get() & 1 == 1).then_some((self.0.get() >> 1) as u32)
    }

    #[inline]
    pub fn site(self) -> Option<Site> {
        // SAFETY: a site is aligned to more than a byte, so an even word was made from one.
        self.number().is_none().then(|| unsafe { &*ptr::with_exposed_provenance(self.0.get()) })
    }

    /// Whether both are one place. The compiler may keep several copies of a site.
    #[inline]
    pub fn is(self, other: Origin) -> bool {
        self == other || self.site().is_some_and(|site| Some(site) == other.site())
    }

    /// What it has in common with the rest of its line.
    pub fn line(self) -> (&'static str, u32) {
        self.site().map_or(("", self.number().unwrap_or(0)), |site| (site.file(), site.line()))
    }
}
