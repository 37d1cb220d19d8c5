//! Selection, by flags or by a predicate.

use warpsync_kernels::__private::ops::{SELECT_RUN, SelectArgs, THREADS, tile_len};
use warpsync_kernels::collective::look_back_state;
use warpsync_kernels::ops::Predicate;
use warpsync_kernels::{Call, Plain};
use warpsync_shipped::ops::select as kernels;

use super::work::{Plan, fitting};
use super::{Input, Operation};
use crate::{Device, Ptx, Result, Slice, ptx};

/// What chooses the elements of a selection. It is made from any of these:
///
/// - a `&Buffer<u8>` or `Slice<u8>` with a flag for each element, which is kept if that is not 0;
/// - an `Operation<Predicate<T>>`;
/// - an `Operation<Predicate<T, A>>` and its argument, as a pair.
pub struct Choice<'a, T>(By<'a>, std::marker::PhantomData<T>);

enum By<'a> {
    Flags(Slice<'a, u8>),
    Predicate(Box<dyn for<'job> Fn(SelectArgs<'job>) -> Call<'job>>, Ptx),
}

impl<'a, T, S: Into<Slice<'a, u8>>> From<S> for Choice<'a, T> {
    fn from(flags: S) -> Self {
        Self(By::Flags(flags.into()), std::marker::PhantomData)
    }
}

impl<T, A: Plain> From<(Operation<Predicate<T, A>>, A)> for Choice<'_, T> {
    fn from((predicate, argument): (Operation<Predicate<T, A>>, A)) -> Self {
        let kernel = predicate.declared.kernel;
        let by = By::Predicate(Box::new(move |job| kernel(job, argument)), predicate.ptx);
        Self(by, std::marker::PhantomData)
    }
}

impl<T> From<Operation<Predicate<T>>> for Choice<'_, T> {
    fn from(predicate: Operation<Predicate<T>>) -> Self {
        (predicate, ()).into()
    }
}

impl Device {
    /// Copies the chosen elements, of any plain type, to the front of `output` in order, and counts them.
    ///
    /// The rest of the output is left as it was. If it is too short, it is filled, and the error gives
    /// the length needed.
    ///
    /// ```
    /// let device = warpsync::Device::best()?;
    /// let (data, flags) = (device.upload(&[3, -1, 4, -1, 5])?, device.upload(&[1, 0, 1, 0, 1])?);
    /// let kept = device.zeroed(5)?;
    /// let count = device.select(&data, &flags, &kept)?;
    /// assert_eq!(kept.to_vec()?[..count], [3, 4, 5]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[track_caller]
    pub fn select<'a, T: Plain>(
        &self,
        input: impl Into<Input<'a, T>>,
        choice: impl Into<Choice<'a, T>>,
        output: impl Into<Slice<'a, T>>,
    ) -> Result<usize> {
        let (input, choice, output): (Input<T>, Choice<T>, Slice<T>) =
            (input.into(), choice.into(), output.into());
        let count = self.result()?;
        fitting(count.take(self.select_into(input, choice, output, count.slice()))?, output.len())
    }

    /// As [`select`](Self::select), leaving the number in `count`, which has one element.
    ///
    /// Elements that do not fit in the output are counted, and are no error.
    #[track_caller]
    pub fn select_into<'a, T: Plain>(
        &self,
        input: impl Into<Input<'a, T>>,
        choice: impl Into<Choice<'a, T>>,
        output: impl Into<Slice<'a, T>>,
        count: impl Into<Slice<'a, u64>>,
    ) -> Result<()> {
        let (mut plan, by, size) = (Plan::new(self), choice.into().0, size_of::<T>());
        let ((input, extent), output, count) =
            (plan.input("input", input.into())?, output.into(), count.into());
        let (room, is_whole) = (output.len(), input.is_whole(size) && output.cast().is_whole(size));
        let mut staged = size;
        if let By::Flags(flags) = by {
            plan.read("flags", flags, extent.len)?;
            staged = if is_whole { size } else { 4 };
        }
        let output = plan.write("output", output, room)?;
        plan.write("count", count, 1)?;
        let blocks = extent.blocks(tile_len(staged, SELECT_RUN))?;
        plan.chain_words = look_back_state::<u64>(blocks);
        plan.run(|work| {
            let (extent, chain) = (work.extent(&extent), work.chain(staged));
            let job =
                SelectArgs { input: &input, extent, output: &output, room, count: &count, chain };
            let (call, ptx) = match &by {
                By::Predicate(kernel, ptx) => (kernel(job), ptx),
                By::Flags(flags) if !is_whole => {
                    (kernels::select_any(job, *flags, size), &ptx::OPS)
                }
                By::Flags(flags) if size == 4 => {
                    (kernels::select::<u32, 4>(job, *flags), &ptx::OPS)
                }
                By::Flags(flags) => (kernels::select::<u64, 2>(job, *flags), &ptx::OPS),
            };
            work.launch(call, ptx, blocks, THREADS)
        })
    }
}
