//! The softmax of each row of a table of numbers.

mod table;

use anyhow::{Result, bail, ensure};
pub use table::parse;
use warpsync::{Buffer, Device};
use warpsync_example_kernels::softmax::*;
use warpsync_kernels::maths::f16;
use warpsync_kernels::{Call, Plain};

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
        Storage::Single => run(device, rows, |x| x, [1e-5, 1e-37], |x, y, n| softmax_f32(x, y, n)),
        Storage::Half => {
            run(device, rows, f16::from_f32, [1e-3, 1e-7], |x, y, n| softmax_f16(x, y, n))
        }
    }
}

fn run<T: Plain + Into<f32>>(
    device: &Device,
    rows: &[Vec<f32>],
    stored: fn(f32) -> T,
    [relative, absolute]: [f64; 2],
    kernel: for<'a> fn(&'a Buffer<T>, &'a Buffer<T>, u32) -> Call<'a>,
) -> Result<Vec<Vec<f32>>> {
    let Some(longest) = rows.iter().map(Vec::len).max() else { return Ok(Vec::new()) };
    ensure!(longest <= MAX_COLUMNS, "a row has {longest} numbers, and the limit is {MAX_COLUMNS}");
    let columns = longest.max(1).next_multiple_of(COLUMN_STEP);
    let mut matrix = Vec::new();
    let mut expected = Vec::new();
    for (number, row) in (1..).zip(rows) {
        let start = matrix.len();
        matrix.extend(row.iter().map(|&x| stored(x)));
        let exact = on_cpu(matrix[start..].iter().map(|&x| f64::from(x.into())));
        if exact.iter().any(|share| share.is_nan()) {
            let name = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
            bail!("row {number} has no softmax: as {name}, it holds a NaN or ∞, or nothing but -∞");
        }
        expected.push(exact);
        matrix.resize(start + columns, stored(f32::NEG_INFINITY));
    }

    let (input, output) = (device.upload(&matrix)?, device.unwritten(matrix.len())?);
    let launch = device.launch(kernel(&input, &output, columns as u32));
    // SAFETY: the PTX is that of the example kernels, and each thread has its own elements.
    unsafe { launch.grid(rows.len()).block(THREADS).run(&crate::PTX) }?;

    let output = output.to_vec()?;
    let checked = output.chunks(columns).zip(expected).map(|(found, expected)| {
        let shares = found.iter().zip(expected).map(|(&found, exact)| {
            let found: f32 = found.into();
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
