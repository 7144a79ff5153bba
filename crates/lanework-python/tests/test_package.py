import ast
import re
from pathlib import Path

import pytest

import lanework

PAGES = ["python", "python-kernels", "matrices-and-tables", "equations", "../README"]


def blocks(root):
    pages = [root / f"docs/{it}.md" for it in PAGES]
    text = "".join(it.read_text() for it in pages)
    return re.findall(r"```python\n(.*?)```", text, re.S)


def test_the_manual_runs(root, monkeypatch, run_cell):
    monkeypatch.chdir(root)
    names, on_cpu = {}, [block for block in blocks(root) if "cuda" not in block]
    assert len(on_cpu) >= 5
    for block in on_cpu:
        run_cell(block, names)


def test_the_manual_runs_on_cuda(root, monkeypatch, run_cell, torch, cupy):
    monkeypatch.chdir(root)
    run_cell("\n".join(blocks(root)))


def test_only_what_is_listed_is_public():
    public = {name for name in vars(lanework) if not name.startswith("_")}
    assert public == set(lanework.__all__) - {"__version__"}
    assert all(getattr(lanework, name).__doc__ for name in public)
    with pytest.raises(TypeError, match="lanework.compile"):
        lanework.Function()


def test_the_stub_names_what_the_native_module_has():
    folder = Path(lanework.__file__).parent
    assert (folder / "py.typed").exists()

    def declared(body):
        kinds = (ast.ClassDef, ast.FunctionDef)
        named = {it.name: it for it in body if isinstance(it, kinds)}
        named |= {it.target.id: it for it in fields(body)}
        return {name: it for name, it in named.items() if name[0] != "_"}

    def fields(body):
        return [it for it in body if isinstance(it, ast.AnnAssign)]

    def present(owner):
        return {name for name in vars(owner) if name[0] != "_"}

    stubs = declared(ast.parse((folder / "_native.pyi").read_text()).body)
    assert set(stubs) == present(lanework._native)
    for name, stub in stubs.items():
        if isinstance(stub, ast.ClassDef):
            assert set(declared(stub.body)) == present(getattr(lanework._native, name))
