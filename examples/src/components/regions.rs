//! Splits the lit cells into regions that no component crosses, in the form that the kernel takes.

use warpsync_example_kernels::components::{DARK, SHARED_CELLS};

use super::Mask;

/// Cutting stops after this many changes of direction, which bounds its time on nested shapes.
const MAX_DEPTH: usize = 8;

/// The arguments of `label_regions`.
pub struct Regions {
    pub cells: Vec<u32>,
    pub bounds: Vec<u32>,
    pub map: Vec<u32>,
    pub stride: u32,
}

impl Regions {
    pub fn of(mask: &Mask) -> Self {
        // One dark column serves as the border on both sides, and one dark row lies above.
        let stride = mask.width + 1;
        let lit = (0..mask.lit.len()).filter(|&pixel| mask.lit[pixel]);
        let places = lit.map(|pixel| (pixel / mask.width + 1) * stride + pixel % mask.width + 1);
        let mut cells: Vec<u32> = places.map(|place| place as u32).collect();
        let mut sizes = Vec::new();
        cut(&mut cells, stride as u32, 0, &mut sizes);

        let (mut bounds, mut map) = (vec![0], vec![DARK; (mask.height() + 1) * stride + 1]);
        let mut start = 0;
        for size in sizes {
            let region = &mut cells[start..start + size];
            region.sort_unstable();
            for (number, &place) in (0..).zip(&*region) {
                map[place as usize] = number;
            }
            start += size;
            bounds.push(start as u32);
        }
        Self { cells, bounds, map, stride: stride as u32 }
    }

    /// The pixel at a place in the map.
    pub fn pixel(&self, place: u32) -> u32 {
        (place / self.stride - 1) * (self.stride - 1) + place % self.stride - 1
    }

    /// The number of cells in each region.
    pub fn sizes(&self) -> impl Iterator<Item = usize> {
        self.bounds.windows(2).map(|pair| (pair[1] - pair[0]) as usize)
    }
}

/// Cuts along empty rows, then empty columns, and so on, until the pieces fit in shared memory.
/// Small pieces in a row share a region.
fn cut(cells: &mut [u32], stride: u32, depth: usize, sizes: &mut Vec<usize>) {
    if cells.len() <= SHARED_CELLS || depth == MAX_DEPTH {
        match sizes.last_mut() {
            Some(last) if *last + cells.len() <= SHARED_CELLS => *last += cells.len(),
            _ => sizes.push(cells.len()),
        }
        return;
    }
    let line = |place: &u32| if depth.is_multiple_of(2) { place / stride } else { place % stride };
    cells.sort_unstable_by_key(line);
    for piece in cells.chunk_by_mut(|a, b| line(b) - line(a) <= 1) {
        cut(piece, stride, depth + 1, sizes);
    }
}
