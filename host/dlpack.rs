//! Borrows the tensors of PyTorch, CuPy and others, through [DLPack](https://dmlc.github.io/dlpack/).

use std::any::{TypeId, type_name};
use std::ffi::c_void;
use std::ptr::NonNull;
use std::slice;

use warpsync_kernels::Plain;
use warpsync_kernels::maths::{bf16, f16};

use crate::{Device, Error, Result, Slice};

/// A `DLTensor`. Its enums are read as numbers, since later versions have more.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    dimensions: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null stands for a dense tensor in row-major order.
    strides: *const i64,
    byte_offset: u64,
}

/// The kinds of device whose memory a GPU reaches: its own, pinned and managed.
const CUDA: [i32; 3] = [2, 3, 13];
/// The families of types, by their codes.
const FAMILIES: [&str; 7] = ["int", "uint", "float", "handle", "bfloat", "complex", "bool"];

fn code_of<T: Plain>() -> Option<u8> {
    macro_rules! is {
        ($($type:ty),*) => { [$(TypeId::of::<$type>()),*].contains(&TypeId::of::<T>()) };
    }
    let families =
        [is!(i8, i16, i32, i64), is!(u8, u16, u32, u64), is!(f16, f32, f64), false, is!(bf16)];
    families.iter().position(|&is| is).map(|code| code as u8)
}

impl Device {
    /// Lends a tensor to launches, copies and operations, none of which waits. It gives its shape too.
    ///
    /// `tensor` points to a `DLTensor`, as a Python capsule named `dltensor` does. It is refused
    /// unless its elements are numbers of type `T`, it is in this GPU's memory, it has each extent that
    /// `shape` names and `N` in all, and it is dense in row-major order. Its owner stays the caller.
    ///
    /// # Safety
    ///
    /// The `DLTensor` is valid during this call. Its memory may be written if the work does so, and
    /// what [`Slice::unawaited`] asks holds of it. A framework that frees and computes in the order of
    /// this device's stream sees to that.
    pub unsafe fn borrow_dlpack<T: Plain, const N: usize>(
        &self,
        tensor: NonNull<c_void>,
        shape: [Option<usize>; N],
    ) -> Result<(Slice<'_, T>, [usize; N])> {
        let refuse = |reason: String| Err(Error::InvalidTensor { reason });
        // SAFETY: the caller's promise.
        let tensor @ &Tensor { device: [kind, _], dimensions, code, bits, lanes, .. } =
            unsafe { tensor.cast().as_ref() };
        if !CUDA.contains(&kind) {
            let place = if kind == 1 {
                "the CPU".into()
            } else {
                format!("a device of DLPack's type {kind}")
            };
            return refuse(format!("it is on {place}, not on a CUDA GPU"));
        }
        if (Some(code), usize::from(bits), lanes) != (code_of::<T>(), 8 * size_of::<T>(), 1) {
            let family = FAMILIES.get(usize::from(code)).unwrap_or(&"another type of ");
            let lanes = if lanes == 1 { String::new() } else { format!("x{lanes}") };
            return refuse(format!(
                "its elements are {family}{bits}{lanes}, not `{}`",
                type_name::<T>()
            ));
        }
        if usize::try_from(dimensions) != Ok(N) {
            return refuse(format!("it has {dimensions} dimensions, not {N}"));
        }
        let list = |start: *const i64| {
            // SAFETY: a valid tensor has that many of each, if it has any.
            (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, N) })
        };
        let given = list(tensor.shape).unwrap_or_default();
        let extents: Option<Vec<usize>> =
            given.iter().map(|&extent| extent.try_into().ok()).collect();
        let fits = |extents: &[usize; N]| {
            extents.iter().zip(shape).all(|(&is, wanted)| wanted.is_none_or(|it| it == is))
        };
        let Some(extents) = extents.and_then(|extents| extents.try_into().ok()).filter(fits) else {
            let wanted = shape.map(|extent| extent.map_or("_".into(), |extent| extent.to_string()));
            return refuse(format!("its shape is {given:?}, not [{}]", wanted.join(", ")));
        };
        let product = |extents: &[usize]| {
            extents.iter().fold(1, |product: usize, &it| product.saturating_mul(it))
        };
        // The stride of an extent of 1 means nothing.
        let is_dense = |strides: &[i64]| {
            (0..N).all(|at| {
                extents[at] == 1 || usize::try_from(strides[at]) == Ok(product(&extents[at + 1..]))
            })
        };
        let len = product(&extents);
        if let Some(strides) = list(tensor.strides).filter(|strides| len > 0 && !is_dense(strides))
        {
            return refuse(format!(
                "it is not contiguous: its shape is {given:?}, and its strides are {strides:?}"
            ));
        }
        let address = (tensor.data.addr() as u64).wrapping_add(tensor.byte_offset);
        // SAFETY: the caller's promise.
        match unsafe { self.borrow_raw(address, len).map(|slice| slice.unawaited()) } {
            Err(Error::ForeignBuffer { .. }) => {
                refuse("it is on another GPU, or of another context".into())
            }
            slice => Ok((slice?, extents)),
        }
    }
}
