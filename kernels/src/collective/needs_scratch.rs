//! Makes `block().reduce(..)` an error that says what to write.
//!
//! The methods sit behind `Deref`, so that any other method of the same name is found first.

use crate::group::Block;

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "a block needs scratch memory for its collectives: call this on a team",
    label = "the block has no scratch",
    note = "give the kernel a parameter such as `team: BlockTeam<256, f32>`, or for a size \
            that is chosen at run time, use `block().using(scratch)`"
)]
pub trait HasScratch {}

/// A block's collectives, none of which can be called.
pub struct WithoutScratch;

#[doc(hidden)]
impl core::ops::Deref for Block {
    type Target = WithoutScratch;

    fn deref(&self) -> &WithoutScratch {
        &WithoutScratch
    }
}

macro_rules! refused {
    ($($name:ident($($argument:ident),*))*) => {
        impl WithoutScratch {$(
            pub fn $name<R>(&self, _: impl HasScratch, $(_: impl $argument),*) -> R {
                unreachable!("nothing has scratch")
            }
        )*}
    };
}

refused! {
    reduce(Sized) reduce_to_first(Sized) reduce_items(Sized) segmented_reduce(Sized, Sized)
    inclusive_scan(Sized) inclusive_scan_items(Sized) segmented_inclusive_scan(Sized, Sized)
    exclusive_scan(Sized, Sized) exclusive_scan_with_total(Sized, Sized)
    exclusive_scan_items(Sized, Sized) segmented_exclusive_scan(Sized, Sized, Sized)
    first() broadcast() compact(Sized) radix_sort(Sized)
}
