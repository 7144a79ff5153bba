"""The real PyTorch, CuPy and JAX."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanework

add = lanework.compile(operator.add)

DELAY = """
extern "C" __global__ void delay(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}
"""


@pytest.fixture
def delay(cupy):
    """Holds up a stream for about 50 ms, so that a missing wait gives wrong numbers."""
    kernel = cupy.RawKernel(DELAY, "delay")

    def hold_up(stream=cupy.cuda.Stream.null):
        kernel((1,), (1,), (np.int64(10**8),), stream=stream)

    hold_up()
    # Compiling or loading in the midst of a test would wait for the device.
    for x in cupy.zeros(4), cupy.zeros(4, "f4"):
        add.map(x + x, 1.0).fill(1)
    cupy.cuda.runtime.deviceSynchronize()
    return hold_up


class Interface:
    """Has the CUDA array interface of another array, and nothing else."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


class Capsules:
    """Has DLPack's methods of another array, and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def test_torch_in_and_out(torch, device):
    a = torch.arange(24.0, device=device).reshape(4, 6)
    for view in a, a.T, a[1:, ::2], a[0].expand(3, 6), a[:0], a > 5, a * 1j:
        found = add.map(view, 2.0)
        assert found.device == a.device and torch.equal(found, (view + 2.0).to(found))
        shared = torch.from_dlpack(lanework.asarray(view))
        assert shared.shape == view.shape
        if view.numel():
            assert (shared.data_ptr(), shared.stride()) == (
                view.data_ptr(),
                view.stride(),
            )
    expected = a.T + 1
    assert torch.equal(add.map(a.T, 1.0, out=a.T), expected)


def test_torch_tensors_that_are_not_their_memory_are_refused(torch, device):
    z = torch.ones(2, dtype=torch.complex64, device=device)
    for tensor, problem in [
        (z.conj(), "resolve_conj"),
        (z.conj().imag, "resolve_neg"),
        (z.clone().requires_grad_(), "detach"),
        (z.real.bfloat16(), "bfloat16"),
    ]:
        with pytest.raises((ValueError, TypeError), match=problem):
            add.map(tensor, 1)


def test_torch_hears_of_every_write(torch, device, root):
    saxpy = lanework.Kernel.from_file(root / "examples/python/saxpy.lwk")
    ones, on_device = torch.ones(3, device=device), lanework.compile(abs, device=device)
    kept = ones.clone()
    ours, our_ones = lanework.asarray(kept), lanework.asarray(ones)
    for write in [
        lambda: add.map(ones, 1.0, out=kept),
        lambda: add.map(kept, 1.0, out=kept),
        lambda: add.map(our_ones, 1.0, out=ours),
        lambda: on_device.map(np.ones(3, "f4"), out=kept),
        lambda: saxpy.launch(3, 2.0, ones, ones, kept),
        lambda: saxpy.launch(3, 2.0, ones, ones, ours),
    ]:
        weights = torch.ones(3, device=device, requires_grad=True)
        written, only_read = (weights * kept).sum(), (weights * ones).sum()
        write()
        only_read.backward()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            written.backward()
    with torch.inference_mode():
        assert add.map(ones, 1.0, out=ones.clone()).tolist() == [2, 2, 2]


def test_torch_may_ask_for_a_copy(torch, device):
    tensor = torch.ones(3, device=device)
    copy = torch.from_dlpack(lanework.asarray(tensor).__dlpack__(copy=True))
    assert copy.device == tensor.device
    assert (copy.add_(1).tolist(), tensor.tolist()) == ([2, 2, 2], [1, 1, 1])


def test_cupy_in_and_out(cupy):
    a = cupy.arange(24.0).reshape(4, 6)
    for view in a, a.T, a[::-1, ::2], cupy.broadcast_to(a[0], (3, 6)), a[:0], a * 1j:
        found = add.map(view, 2.0)
        assert type(found) is cupy.ndarray
        assert_array_equal(found.get(), view.get() + 2)
        assert_array_equal(add.map(Interface(view), 2.0), view.get() + 2)
        for take in cupy.from_dlpack, lambda array: cupy.asarray(Interface(array)):
            shared = take(lanework.asarray(view))
            assert_array_equal(shared.get(), view.get())
            assert shared.data.ptr == view.data.ptr or not view.size


def test_jax_in_and_out(jax, device):
    home = jax.devices(device.partition(":")[0])[0]
    a = jax.device_put(np.arange(64, dtype="f4"), home)
    found = add.map(a * 2, a)
    assert isinstance(found, jax.Array) and found.devices() == {home}
    assert_array_equal(found, 3 * np.arange(64))
    ours = add.map(lanework.asarray(a), 1.0)
    first, second = (jax.numpy.from_dlpack(ours) for _ in range(2))
    assert first.unsafe_buffer_pointer() == second.unsafe_buffer_pointer()
    assert_array_equal(first, np.arange(64) + 1)
    with pytest.raises(ValueError, match="read-only"):
        add.map(a, a, out=found)


def test_libraries_mix_on_one_device_only(torch, cupy, jax):
    ones = torch.ones(3, device="cuda"), cupy.ones(3, "f4"), jax.numpy.ones(3)
    total = lanework.compile(lambda *xs: sum(xs))
    assert total.map(*ones).tolist() == [3, 3, 3]
    with pytest.raises(ValueError, match="argument 2 is on cpu, but .* cuda:0"):
        total.map(ones[0], np.ones(3))
    with pytest.raises(ValueError, match="`out`: the array is on cpu"):
        total.map(ones[0], out=np.ones(3, "f4"))
    on_gpu = lanework.compile(operator.add, device="cuda")
    assert on_gpu.map(ones[1], np.ones(3)).get().tolist() == [2, 2, 2]
    assert on_gpu.map(torch.ones(3), 1.0).tolist() == [2, 2, 2]


def test_torch_streams_are_followed_both_ways(torch, delay):
    x, y, z = torch.zeros(3, 1000, device="cuda")
    z.copy_(x.fill_(0))
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        add.map(x.fill_(1), 1.0, out=y)
        assert not stream.query(), "the host did not wait"
        delay()
        add.map(y, 1.0, out=x)
        y.fill_(9)
        assert z.copy_(x).tolist() == [3] * 1000


@pytest.mark.parametrize("disguise", [lambda array: array, Interface, Capsules])
def test_cupy_streams_are_followed_both_ways(cupy, delay, disguise):
    x, y = cupy.zeros((2, 1000))
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        delay(stream)
        x.fill(1)
        add.map(disguise(x), 1.0, out=disguise(y))
        delay()
        add.map(disguise(y), 1.0, out=disguise(x))
        y.fill(9)
        assert x.get().tolist() == [3] * 1000


@pytest.mark.parametrize("disguise", [lambda array: array, Capsules])
def test_an_array_follows_its_owners_stream_in_every_call(cupy, delay, disguise):
    x, y = cupy.zeros((2, 1000))
    ours_x, ours_y = (lanework.asarray(disguise(it)) for it in (x, y))
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for value in 1, 2:
            delay(stream)
            x.fill(value)
            add.map(ours_x, 1.0, out=ours_y)
            assert y.get().tolist() == [value + 1] * 1000
        delay(stream)
        x.fill(7)
        assert_array_equal(ours_x, 7)


def test_a_consumers_stream_waits_for_a_result(cupy, delay):
    start = lanework.asarray(np.zeros(1000), device="cuda")
    with cupy.cuda.Stream(non_blocking=True):
        delay()
        assert cupy.from_dlpack(add.map(start, 5.0)).get().tolist() == [5] * 1000
    start.__dlpack__(stream=0)


def test_a_consumers_stream_is_followed_in_later_calls(cupy, delay):
    start, out = (lanework.asarray(np.zeros(1000), device="cuda") for _ in range(2))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        theirs = cupy.from_dlpack(start)
        delay(stream)
        theirs.fill(1)
        add.map(start, 1.0, out=out)
        delay()
        add.map(out, 1.0, out=start)
        assert theirs.get().tolist() == [3] * 1000


def test_memory_is_not_reused_under_queued_work(cupy, delay):
    start, copy = lanework.asarray(np.zeros(1000), device="cuda"), cupy.zeros(1000)
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        theirs = cupy.from_dlpack(add.map(start, 1.0))
        delay(stream)
        copy[:] = theirs
        del theirs
        add.map(start, 2.0)
        assert copy.get().tolist() == [1] * 1000

        borrowed = lanework.asarray(copy + copy)
        delay()
        result = add.map(borrowed, 1.0)
        del borrowed
        cupy.empty(1000).fill(9)
        assert_array_equal(result, 3)


def test_a_cuda_interface_may_name_mapped_host_memory(cupy):
    a, pinned = cupy.arange(4.0), cupy.cuda.alloc_pinned_memory(32)
    mapped = Interface(a, data=(pinned.ptr, False), stream=None)
    add.map(a, 1.0, out=mapped)
    assert np.frombuffer(pinned, "f8", 4).tolist() == [1, 2, 3, 4]
    assert_array_equal(add.map(mapped, 1.0), [2, 3, 4, 5])
    assert_array_equal(lanework.asarray(mapped), [1, 2, 3, 4])


def test_a_wrong_cuda_interface_is_refused(cupy):
    a, host = cupy.zeros(4), np.zeros(4)
    for changes, problem in [
        ({"data": (host.ctypes.data, False)}, "not device memory"),
        ({"data": (a.data.ptr, True)}, "read-only"),
        ({"strides": (2**62,)}, "larger than any memory"),
        ({"typestr": ">f8"}, "not supported"),
        ({"mask": a}, "masked"),
    ]:
        with pytest.raises((ValueError, TypeError), match=problem):
            add.map(a, 1.0, out=Interface(a, **changes))


def test_a_cupy_array_is_not_taken_for_what_it_was(cupy):
    a, out = cupy.arange(4.0), cupy.zeros(4)
    for _ in range(3):
        add.map(a, 1.0, out=out)
    a.shape = (2, 2)
    with pytest.raises(ValueError, match=r"the result has \(2, 2\)"):
        add.map(a, 1.0, out=out)
    # Each view is likely to get the identity of the one before it.
    rows = cupy.arange(40.0).reshape(10, 4)
    for index in range(10):
        assert add.map(rows[index], 1.0, out=out).get()[0] == 4 * index + 1


def test_a_tensor_of_ours_is_freed_within_one_of_our_calls(torch, run_script):
    """PyTorch gives up the GIL for that."""
    script = """
    import weakref, numpy as np, torch, lanework
    source = np.ones(3)
    watch = weakref.ref(source)
    outer = lanework.asarray(torch.from_dlpack(lanework.asarray(source)))
    del source, outer
    lanework.synchronize()
    print(watch())
    """
    assert run_script(script).strip() == "None"
