import ast
import hashlib
import linecache
import os
import subprocess
import sys
import textwrap
from functools import cache
from pathlib import Path

import pytest

import lanework

ROOT = Path(__file__).parents[3]

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@cache
def has_cuda():
    try:
        lanework.asarray([0], device="cuda")
    except lanework.Error:
        return False
    return True


@pytest.fixture
def cuda():
    if not has_cuda():
        pytest.skip("needs a CUDA device")
    return "cuda:0"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("cuda")


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs PyTorch")


@pytest.fixture
def cupy(cuda):
    return pytest.importorskip("cupy", reason="needs CuPy")


@pytest.fixture
def jax():
    return pytest.importorskip("jax", reason="needs JAX")


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def saved():
    """Gives IR the heading of a saved kernel."""

    def save(code):
        code, checksum = f"lanework-ir 1\n{code}", hashlib.sha256()
        for line in filter(None, map(bytes.strip, code.encode().splitlines())):
            checksum.update(len(line).to_bytes(8, "little") + line)
        return f"lanework kernel, version 1\nsha256 {checksum.hexdigest()}\n{code}"

    return save


@pytest.fixture
def run_script():
    """Runs code in a new interpreter, and gives what it prints. A hang is a failure."""

    def run(code, *arguments):
        command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def run_cell():
    """Runs text as a notebook runs a cell: its source is known, but is in no file."""

    def run(text, names=None):
        text, names = textwrap.dedent(text), {} if names is None else names
        file = f"<cell {hashlib.sha256(text.encode()).hexdigest()[:12]}>"
        linecache.cache[file] = len(text), None, text.splitlines(True), file
        for statement in ast.parse(text).body:
            exec(compile(ast.Module([statement], []), file, "exec"), names)
        return names

    return run
