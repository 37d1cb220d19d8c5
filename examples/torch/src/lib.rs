//! The native half of the Python package `losses`. Each function takes DLPack capsules, and the
//! ordinal and current stream of their GPU.

#![cfg(feature = "python")]

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use warpsync::{Device, Error, Number, Op, Ptx};
use warpsync_kernels::maths::{Float, f16};
use warpsync_torch_example_kernels as kernels;

static PTX: Ptx = warpsync::include_ptx!();

type Capsule<'py> = Bound<'py, PyCapsule>;

/// A GPU's ordinal, and the handle of one of its streams.
#[derive(FromPyObject)]
struct Place(u32, usize);

fn raised(error: Error) -> PyErr {
    match error {
        Error::InvalidTensor { .. } => PyValueError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

/// A GPU is opened once, so that its modules and workspaces serve every call.
fn gpu(ordinal: u32) -> warpsync::Result<Device> {
    static OPENED: Mutex<BTreeMap<u32, Device>> = Mutex::new(BTreeMap::new());
    Ok(match OPENED.lock().unwrap_or_else(PoisonError::into_inner).entry(ordinal) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(place) => place.insert(Device::cuda(ordinal)?).clone(),
    })
}

type Tensor = std::ptr::NonNull<std::ffi::c_void>;

fn tensor(capsule: &Capsule) -> PyResult<Tensor> {
    capsule.pointer_checked(Some(c"dltensor"))
}

fn cross_entropy_of<T: Float>(
    place: Place,
    [scores, labels, losses]: [Tensor; 3],
) -> warpsync::Result<()> {
    let (gpu, stream) = (gpu(place.0)?, std::ptr::without_provenance_mut(place.1));
    // SAFETY: the framework lends its current stream, in whose order it uses and frees the tensors.
    let (stream, (scores, [rows, classes]), (labels, _), (losses, _)) = unsafe {
        let scores @ (_, [rows, _]) = gpu.borrow_dlpack::<T, 2>(scores, [None, None])?;
        let labels = gpu.borrow_dlpack(labels, [Some(rows)])?;
        (gpu.on_raw_stream(stream)?, scores, labels, gpu.borrow_dlpack(losses, [Some(rows)])?)
    };
    let launch = stream.launch(kernels::cross_entropy(scores, labels, losses, classes));
    // SAFETY: the kernel is checked, and `losses` is a new tensor.
    if rows == 0 { Ok(()) } else { unsafe { launch.grid(rows).enqueue(&PTX) } }
}

fn running_total_of<T: Number>(
    place: Place,
    [values, totals]: [Tensor; 2],
) -> warpsync::Result<()> {
    let (gpu, stream) = (gpu(place.0)?, std::ptr::without_provenance_mut(place.1));
    // SAFETY: as above.
    let (stream, values, totals) = unsafe {
        let (values, [len]) = gpu.borrow_dlpack::<T, 1>(values, [None])?;
        (gpu.on_raw_stream(stream)?, values, gpu.borrow_dlpack(totals, [Some(len)])?.0)
    };
    stream.inclusive_scan(values, totals, Op::Sum)
}

/// Calls the instance for a type that Python names. The loan refuses a tensor of any other.
macro_rules! by_type {
    ($name:expr, $function:ident $arguments:tt) => {
        match $name {
            "float16" => $function::<f16> $arguments,
            "float64" => $function::<f64> $arguments,
            _ => $function::<f32> $arguments,
        }
        .map_err(raised)
    };
}

#[pymodule]
mod native {
    use super::*;

    #[pyfunction]
    fn cross_entropy(
        place: Place,
        dtype: &str,
        scores: Capsule,
        labels: Capsule,
        losses: Capsule,
    ) -> PyResult<()> {
        by_type!(
            dtype,
            cross_entropy_of(place, [tensor(&scores)?, tensor(&labels)?, tensor(&losses)?])
        )
    }

    #[pyfunction]
    fn running_total(place: Place, dtype: &str, values: Capsule, totals: Capsule) -> PyResult<()> {
        by_type!(dtype, running_total_of(place, [tensor(&values)?, tensor(&totals)?]))
    }

    /// Raises the fault that has ruined this GPU, if one has. It waits for none of the caller's work.
    #[pyfunction]
    fn raise_fault(ordinal: u32) -> PyResult<()> {
        gpu(ordinal).and_then(|gpu| gpu.synchronize()).map_err(raised)
    }
}
