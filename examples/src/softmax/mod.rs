//! The softmax of each row of a table of numbers.

mod table;

use anyhow::{Result, bail, ensure};
pub use table::parse;
use warpsync::Device;
use warpsync_example_kernels::softmax::*;
use warpsync_kernels::maths::{Float, f16};

/// The type in which the device stores the numbers.
#[derive(Clone, Copy, Debug)]
pub enum Storage {
    /// `f32`.
    Single,
    /// `f16`.
    Half,
}

/// The softmax of each row, checked against the CPU's. Rows may differ in length.
pub fn softmax(device: &Device, rows: &[Vec<f32>], storage: Storage) -> Result<Vec<Vec<f32>>> {
    match storage {
        Storage::Single => run::<f32, 4, 4>(device, rows, [1e-5, 1e-37]),
        Storage::Half => run::<f16, 8, 2>(device, rows, [1e-3, 1e-7]),
    }
}

fn run<T: Float<Wide = f32>, const N: usize, const VECTORS: usize>(
    device: &Device,
    rows: &[Vec<f32>],
    [relative, absolute]: [f64; 2],
) -> Result<Vec<Vec<f32>>> {
    let Some(longest) = rows.iter().map(Vec::len).max() else { return Ok(Vec::new()) };
    ensure!(longest <= MAX_COLUMNS, "a row has {longest} numbers, and the limit is {MAX_COLUMNS}");
    let columns = longest.max(1).next_multiple_of(COLUMN_STEP);
    let mut matrix = Vec::new();
    let mut expected = Vec::new();
    for (number, row) in (1..).zip(rows) {
        let start = matrix.len();
        matrix.extend(row.iter().map(|&x| T::from_wide(x)));
        let exact = on_cpu(matrix[start..].iter().map(|x| x.to_f64()));
        if exact.iter().any(|share| share.is_nan()) {
            let name = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
            bail!("row {number} has no softmax: as {name}, it holds a NaN or ∞, or nothing but -∞");
        }
        expected.push(exact);
        matrix.resize(start + columns, T::NEG_INFINITY);
    }

    let (input, output) = (device.upload(&matrix)?, device.unwritten(matrix.len())?);
    let launch = device.launch(softmax_rows::<T, N, VECTORS>(&input, &output, columns as u32));
    // SAFETY: the PTX is that of the example kernels, and each thread has its own elements.
    unsafe { launch.grid(rows.len()).run(&crate::PTX) }?;

    let output = output.to_vec()?;
    let checked = output.chunks(columns).zip(expected).map(|(found, expected)| {
        let shares = found.iter().zip(expected).map(|(&found, exact)| {
            let found = found.to_wide();
            let agrees = (f64::from(found) - exact).abs() <= exact * relative + absolute;
            ensure!(agrees, "{device} gives {found} where the CPU gives {exact}");
            Ok(found)
        });
        shares.collect()
    });
    checked.collect()
}

fn on_cpu(row: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let max = row.clone().fold(f64::NEG_INFINITY, f64::max);
    let powers = row.map(|x| (x - max).exp());
    let sum: f64 = powers.clone().sum();
    powers.map(|power| power / sum).collect()
}
