"""Prints a line for each public item of the package in a folder, without importing it."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path


def statements(folder: Path, module: str) -> list[ast.stmt]:
    stub = folder / f"{module}.pyi"
    source = stub if stub.exists() else stub.with_suffix(".py")
    return ast.parse(source.read_text(encoding="utf-8")).body


def is_public(name: str) -> bool:
    return not name.startswith("_") or name.endswith("__")


def describe(owner: str, node: ast.stmt) -> Iterator[tuple[str, str]]:
    """Gives the name that a statement declares, with each of its lines."""
    if isinstance(node, ast.FunctionDef):
        marks = "".join(f"@{ast.unparse(mark)} " for mark in node.decorator_list)
        result = f" -> {ast.unparse(node.returns)}" if node.returns else ""
        signature = f"({ast.unparse(node.args)}){result}"
        yield node.name, f"{marks}def {owner}.{node.name}{signature}"
    elif isinstance(node, ast.AnnAssign):
        name = ast.unparse(node.target)
        yield name, f"{owner}.{name}: {ast.unparse(node.annotation)}"
    elif isinstance(node, ast.If):  # as in `if TYPE_CHECKING`
        for inner in node.body:
            yield from describe(owner, inner)
    elif isinstance(node, ast.ClassDef):
        path = f"{owner}.{node.name}"
        bases = ", ".join(filter(is_public, map(ast.unparse, node.bases)))
        yield node.name, f"class {path}({bases})"
        for member in node.body:
            for name, line in describe(path, member):
                if is_public(name):
                    yield node.name, line


def exports(module: list[ast.stmt]) -> ast.expr:
    (names,) = (
        node.value
        for node in module
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
    )
    return names


def surface(folder: Path) -> Iterator[str]:
    top = statements(folder, "__init__")
    homes = {
        alias.name: node.module
        for node in top
        if isinstance(node, ast.ImportFrom) and node.module
        for alias in node.names
    }
    for wanted in ast.literal_eval(exports(top)):
        if (folder / f"{wanted}.py").exists():
            names = ast.unparse(exports(statements(folder, wanted)))
            yield f"{folder.name}.{wanted}.__all__ = {names}"
            continue
        lines = [
            line
            for node in statements(folder, homes.get(wanted, "__init__"))
            for name, line in describe(folder.name, node)
            if name == wanted
        ]
        if not lines:
            sys.exit(f"`{wanted}` is in __all__, but its definition was not found")
        yield from lines


if __name__ == "__main__":
    print("\n".join(surface(Path(sys.argv[1]))))
