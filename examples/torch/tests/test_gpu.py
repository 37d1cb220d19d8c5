"""The module on a GPU, with PyTorch and CuPy. Without them, it fails."""

import subprocess
import sys

import cupy
import losses
import pytest
import torch
from torch.nn.functional import cross_entropy


def batch(dtype=torch.float32):
    torch.manual_seed(1)
    return torch.randn(500, 1003, dtype=dtype, device="cuda"), torch.randint(1003, (500,), device="cuda")


def in_a_new_process(test):
    """For a test that must make the module's first call, or that ruins the GPU."""
    return subprocess.run([sys.executable, __file__, test.__name__], capture_output=True, text=True, timeout=200)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_it_agrees_with_torch_and_takes_cupy_arrays(dtype):
    scores, labels = batch(dtype)
    expected = cross_entropy(scores.double(), labels, reduction="none").to(dtype)
    torch.testing.assert_close(losses.cross_entropy(scores, labels), expected)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        found = losses.cross_entropy(cupy.from_dlpack(scores), cupy.from_dlpack(labels))
        totals = losses.running_total(cupy.ones(9, found.dtype))
        stream.synchronize()
    torch.testing.assert_close(torch.from_dlpack(found), expected)
    assert totals.tolist() == list(range(1, 10))
    assert losses.cross_entropy(scores[:0], labels[:0]).shape == (0,)


def test_it_runs_on_the_current_stream_and_the_host_does_not_wait():
    values = torch.zeros(1 << 22, device="cuda")
    for stream in [torch.cuda.current_stream(), torch.cuda.Stream()]:
        with torch.cuda.stream(stream):
            losses.running_total(values.fill_(0))
            torch.cuda.synchronize()
            torch.cuda._sleep(1_000_000_000)
            totals = losses.running_total(values.fill_(1))
            assert not stream.query()
            assert totals[-1].item() == len(values)


def test_a_tensor_of_the_wrong_type_device_shape_or_layout_is_refused():
    scores, labels = batch()
    for arguments, words in [
        ((scores.int(), labels), "int32"),
        ((scores, labels.int()), "int32, not `i64`"),
        ((scores.cpu(), labels), "CPU"),
        ((scores, labels.cpu()), "CPU"),
        ((scores, labels[1:]), r"\[499\], not \[500\]"),
        ((scores[0], labels), "1 dimensions"),
        ((scores[:, ::2], labels), "not contiguous"),
    ]:
        with pytest.raises(ValueError, match=words):
            losses.cross_entropy(*arguments)


def capture_the_first_call():
    scores, labels = batch()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        totals = losses.running_total(losses.cross_entropy(scores, labels))
    for _ in range(3):
        scores.normal_()
        losses.running_total(torch.ones(1 << 26, device="cuda"))
        graph.replay()
        torch.testing.assert_close(totals, cross_entropy(scores, labels, reduction="none").cumsum(0))


def test_it_works_in_a_plain_capture():
    ended = in_a_new_process(capture_the_first_call)
    assert ended.returncode == 0, ended.stderr


def pass_a_bad_label():
    scores, labels = batch()
    with losses.faults():
        losses.cross_entropy(scores, labels + 1003).sum().item()


def test_a_panic_is_an_exception_with_its_line():
    error = in_a_new_process(pass_a_bad_label).stderr
    assert "RuntimeError: panic: a label is not one of the classes, at " in error and "lib.rs:24" in error, error


if __name__ == "__main__":
    globals()[sys.argv[1]]()
