//! Connected-component labelling, as particle detectors cluster their hits.
//!
//! The host splits the lit cells into regions that no component crosses. A block labels one region,
//! in shared memory if it fits. The rare one that does not borrows the only global scratch array.

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::{BlockMutex, Global, Group, Shared, View, block, kernel, scope};

/// The most cells that a region can have and still be labelled in shared memory.
pub const SHARED_CELLS: usize = 2048;

/// In the map, a pixel that is not a cell.
pub const DARK: u32 = u32::MAX;

/// The cells of one region.
#[derive(Clone, Copy)]
struct Region<'a> {
    /// Each cell's place in `map`, in rising order.
    cells: Global<'a, u32>,
    /// For each pixel, its cell's number in its region. A dark border surrounds the picture.
    map: Global<'a, u32>,
    /// The length of a row of `map`.
    stride: usize,
}

impl Region<'_> {
    /// The cells that the calling thread looks after.
    fn my_cells(self) -> impl Iterator<Item = usize> {
        (block().rank()..self.cells.len()).step_by(block().size())
    }

    /// Grows a forest in `parents` until touching cells share a root, and writes out the roots.
    fn label(self, parents: View<u32>, labels: Global<u32>) {
        let parent = |cell: u32| parents.atomic_in::<scope::Block>(cell as usize);
        for cell in self.my_cells() {
            parents.write(cell, cell as u32);
        }
        block().sync();
        loop {
            // Where touching cells have different roots, hang the later root under the earlier.
            let mut changed = false;
            for cell in self.my_cells() {
                let place = self.cells.read(cell) as usize;
                let above = place - self.stride;
                for other in [place - 1, above - 1, above, above + 1] {
                    let other = self.map.read(other);
                    if other == DARK {
                        continue;
                    }
                    let (a, b) = (parent(cell as u32).load(Relaxed), parent(other).load(Relaxed));
                    if a != b {
                        parent(a.max(b)).fetch_min(a.min(b), Relaxed);
                        changed = true;
                    }
                }
            }
            if !block().any(changed) {
                break;
            }
            // Point every cell straight at its root again.
            for cell in self.my_cells() {
                let mut ancestor = parent(cell as u32).load(Relaxed);
                while let next = parent(ancestor).load(Relaxed)
                    && next != ancestor
                {
                    parent(cell as u32).store(next, Relaxed);
                    ancestor = next;
                }
            }
            block().sync();
        }
        for cell in self.my_cells() {
            labels.write(cell, self.cells.read(parents.read(cell) as usize));
        }
    }
}

/// Block `b` labels the cells `bounds[b]..bounds[b + 1]`, each with the place in `map` of the first
/// cell of its component. Cells touch along edges and at corners.
#[kernel]
pub fn label_regions(
    cells: Global<u32>,
    bounds: Global<u32>,
    map: Global<u32>,
    stride: u32,
    labels: Global<u32>,
    scratch_lock: Global<BlockMutex<()>>,
    scratch: Global<u32>,
    #[shared(SHARED_CELLS)] tile: Shared<u32>,
) {
    let index = block().index();
    let range = bounds.read(index) as usize..bounds.read(index + 1) as usize;
    let region = Region { cells: cells.slice(range.clone()), map, stride: stride as usize };
    let labels = labels.slice(range);
    if region.cells.len() <= SHARED_CELLS {
        region.label(tile, labels);
    } else {
        let _held = scratch_lock.at(0).lock();
        region.label(scratch, labels);
    }
}
