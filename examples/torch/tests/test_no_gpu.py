"""The built module, on the mock of the driver in tests/driver, with NumPy's capsules."""

import losses
import numpy
import pytest


def test_a_tensor_on_the_cpu_is_refused_by_both_halves():
    values = numpy.ones(4, numpy.float32)
    with pytest.raises(ValueError, match="on the CPU"):
        losses.running_total(values)
    with pytest.raises(ValueError, match="cannot borrow the tensor: it is on the CPU"):
        losses.native.running_total((0, 0), "float32", values.__dlpack__(), values.__dlpack__())


def test_a_capsule_that_was_used_up_is_refused():
    class Once:
        capsule = numpy.ones(4).__dlpack__()

        def __dlpack__(self, **_):
            return self.capsule

    numpy.from_dlpack(Once())
    with pytest.raises(ValueError):
        losses.native.running_total((0, 0), "float64", Once.capsule, Once.capsule)


def test_an_error_of_the_device_is_an_exception_and_others_pass_through():
    with pytest.raises(RuntimeError, match="GPU 9 was asked for"):
        losses.native.raise_fault(9)
    with pytest.raises(RuntimeError, match="the caller's own"), losses.faults():
        raise RuntimeError("the caller's own")
