//! Generic kernels and structs, aliases, and ranges of every form.

use warpsync_kernels::collective::{Max, Sum, scratch_for};
use warpsync_kernels::maths::{Float, Rsqrt, bf16, f16};
use warpsync_kernels::{
    Collective, Element, Global, Group, Mutex, Plain, Shared, block, grid, items, kernel, plain,
    views,
};

/// Rows of one length.
#[views]
pub struct Matrix<'a, T: Element> {
    /// Row after row.
    pub cells: Global<'a, T>,
    /// The length of each.
    pub columns: usize,
}

/// What is known of a row.
#[plain]
pub struct Extent<T> {
    /// Its root mean square.
    pub typical: T,
    /// Its greatest magnitude.
    pub greatest: T,
}

/// A block's scratch.
pub type Scratch<'a> = Shared<'a, u32>;

/// Each block divides a row by its root mean square. Each thread has up to `ITEMS` of its cells.
#[kernel(instances(<f16, 8>, <bf16, 3>, <f32, 4>, <f64, 1>))]
pub fn normalize_rows<T: Float, const ITEMS: usize>(
    matrix: Matrix<T>,
    epsilon: T::Wide,
    extents: Global<Extent<T::Wide>>,
    #[shared(scratch_for::<T::Wide>())] scratch: Scratch,
) {
    let team = block().using(scratch);
    let row = matrix.cells.slice(block().index() * matrix.columns..).slice(..matrix.columns);
    let place = |item| team.rank() * ITEMS + item;
    let mine: [_; ITEMS] = items::each(|item| row.get(place(item)).unwrap_or(T::ZERO).to_wide());
    let count = T::Wide::from_f64(row.len() as f64);
    let mean = team.reduce_items(mine.map(|it| it * it), Sum) / count;
    let greatest = team.reduce_items(mine.map(Float::abs), Max);
    let scale = (mean + epsilon).rsqrt();
    for (item, value) in mine.into_iter().enumerate().filter(|it| place(it.0) < row.len()) {
        row.write(place(item), T::from_wide(value * scale));
    }
    if team.rank() == 0 {
        extents.write(block().index(), Extent { typical: mean.sqrt(), greatest });
    }
}

/// A value, and the thread that offered it.
#[plain(instances(<u32>, <[u16; 4]>))]
#[derive(Debug, PartialEq)]
pub struct Offer<V> {
    /// What is compared.
    pub value: V,
    /// A rank in the grid.
    pub thread: u32,
}

/// Locks around the best offers.
pub type Best<'a, V> = Global<'a, Mutex<Offer<V>>>;

/// Each thread offers its value to one lock. The first of the least wins, or of the `GREATEST`.
#[kernel(max_threads = 32 * WARPS, instances(<u32, true, 32>, <[u16; 4], false, { 8 + 8 }>))]
pub fn best_offers<V, const GREATEST: bool, const WARPS: usize>(
    values: Global<V>,
    ignored: V,
    best: Best<V>,
) where
    V: Plain + Ord,
    Offer<V>: Plain,
{
    let thread = grid().rank();
    let new = Offer { value: values.slice(..=thread).read(thread), thread: thread as u32 };
    if new.value != ignored {
        best.at(thread % best.len()).with_lock(|old| {
            let order =
                if GREATEST { old.value.cmp(&new.value) } else { new.value.cmp(&old.value) };
            if order.then(new.thread.cmp(&old.thread)).is_lt() {
                *old = new;
            }
        });
    }
}
