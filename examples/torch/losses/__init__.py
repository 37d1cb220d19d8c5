"""Two functions of PyTorch tensors or CuPy arrays, which run on the framework's current stream."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from . import native

Array = Any


def cross_entropy(scores: Array, labels: Array) -> Array:
    """The loss of each row of `scores`, whose right class is in `labels`. It has no gradient."""
    return _call(native.cross_entropy, scores, labels)


def running_total(values: Array) -> Array:
    """The sum of each element and all before it."""
    return _call(native.running_total, values)


@contextmanager
def faults(ordinal: int = 0) -> Iterator[None]:
    """Turns the framework's error, which says only that a launch failed, into the kernel's panic and its line."""
    try:
        yield
    except RuntimeError:
        native.raise_fault(ordinal)
        raise


def _call(function: Callable[..., None], first: Array, *others: Array) -> Array:
    """Gives `function` the inputs and a new output, which has an element for each row of the first."""
    kind, ordinal = first.__dlpack_device__()
    if kind == 1:
        raise ValueError("the tensor is on the CPU, not on a CUDA GPU")
    with faults(ordinal):
        if hasattr(first, "new_empty"):
            import torch

            output, stream = first.new_empty(first.shape[:1]), torch.cuda.current_stream(ordinal).cuda_stream
        else:
            import cupy

            with first.device:
                output, stream = cupy.empty(first.shape[:1], first.dtype), cupy.cuda.get_current_stream().ptr
        # The work goes on that same stream, so -1 asks the framework to order nothing.
        capsules = [array.__dlpack__(stream=-1) for array in (first, *others, output)]
        function((ordinal, stream), str(first.dtype).removeprefix("torch."), *capsules)
    return output
