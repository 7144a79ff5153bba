import ast
import importlib.metadata
import re
from pathlib import Path

import pytest

import lanework


def blocks(root):
    return re.findall(
        r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.S
    )


def test_the_manual_runs(root, monkeypatch):
    monkeypatch.chdir(root)
    names, on_cpu = {}, [block for block in blocks(root) if "cuda" not in block]
    assert len(on_cpu) >= 5
    for block in on_cpu:
        exec(block, names)


def test_the_manual_runs_on_cuda(root, monkeypatch, torch, cupy):
    monkeypatch.chdir(root)
    exec("\n".join(blocks(root)), {})


def test_only_what_is_listed_is_public():
    public = {name for name in vars(lanework) if not name.startswith("_")}
    assert public == set(lanework.__all__) - {"__version__"}
    assert all(getattr(lanework, name).__doc__ for name in public)
    assert lanework.__version__ == importlib.metadata.version("lanework")
    with pytest.raises(TypeError, match="lanework.compile"):
        lanework.Function()


def test_the_stub_names_what_the_native_module_has():
    folder = Path(lanework.__file__).parent
    assert (folder / "py.typed").exists()

    def declared(body):
        kinds = (ast.ClassDef, ast.FunctionDef)
        return {
            it.name: it for it in body if isinstance(it, kinds) and it.name[0] != "_"
        }

    def present(owner):
        return {name for name in vars(owner) if name[0] != "_"}

    stubs = declared(ast.parse((folder / "_native.pyi").read_text()).body)
    assert set(stubs) == present(lanework._native)
    for name, stub in stubs.items():
        if isinstance(stub, ast.ClassDef):
            assert set(declared(stub.body)) == present(getattr(lanework._native, name))
