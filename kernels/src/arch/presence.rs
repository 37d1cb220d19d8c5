//! What a GPU knows of a shuffle's source lane.

/// Whether a shuffle's source lane took part. The hardware does not say.
#[derive(Clone, Copy, Default)]
pub(crate) struct Presence(());

impl Presence {
    #[inline(always)]
    pub(crate) fn require(self) {}
}
