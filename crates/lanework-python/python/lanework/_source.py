"""The syntax tree of a function, if its source text is still what is running."""

from __future__ import annotations

import __future__

import ast
import dis
import linecache
import pickle
from collections import defaultdict
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

Definition = ast.FunctionDef | ast.Lambda

_WRAPPED = "_lw_function"
# What a compiler gives for the same text wherever that stands.
_TELLING = ("LOAD_", "STORE_", "DELETE_", "BINARY_", "UNARY_", "COMPARE_", "CONTAINS_")


class Source(NamedTuple):
    """A definition, and what around it decides its meaning."""

    definition: Definition
    # The class whose private names it may use.
    owner: str
    imported: list[str]

    def copy(self) -> Definition:
        definition: Definition = pickle.loads(pickle.dumps(self.definition))
        return definition

    def compiled(self, definition: Definition, like: CodeType) -> CodeType:
        """The code of a copy of the definition, for the closure that `like` has."""
        arguments = definition.args
        arguments.defaults = []
        arguments.kw_defaults = [None] * len(arguments.kwonlyargs)
        for argument in ast.walk(arguments):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        # Leading underscores do not count in private names.
        owner = f"_____{self.owner}"
        imports = "".join(f"import {name}\n" for name in self.imported)
        free = ", ".join(like.co_freevars)
        module = ast.parse(f"{imports}def _({free}):\n class {owner}: pass")
        outer: Any = module.body[-1]
        holder = outer.body[0] if self.owner else outer
        if isinstance(definition, ast.Lambda):
            holder.body = [ast.copy_location(ast.Expr(definition), definition)]
        else:
            vars(definition).update(
                name=_WRAPPED, decorator_list=[], returns=None, type_params=[]
            )
            holder.body = [definition]
        flags = like.co_flags & __future__.annotations.compiler_flag
        code = compile(module, like.co_filename, "exec", flags, dont_inherit=True)
        while code.co_name not in (_WRAPPED, "<lambda>"):
            code = _inner(code)[0]
        names = {
            it: getattr(like, it)
            for it in ("co_name", "co_qualname")
            if hasattr(like, it)
        }
        renamed: CodeType = code.replace(**names)
        return renamed


def _inner(code: CodeType) -> list[CodeType]:
    return [it for it in code.co_consts if isinstance(it, CodeType)]


@lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[int, str], list[Source]]:
    """By their first line and their name."""
    module, found = ast.parse(text), defaultdict(list)
    imported = [
        (name.asname or name.name).partition(".")[0]
        for it in module.body
        if isinstance(it, (ast.Import, ast.ImportFrom))
        for name in it.names
        if name.name != "*"
    ]
    lambdas = {
        number for number, it in enumerate(text.split("\n"), 1) if "lambda" in it
    }
    waiting: list[tuple[ast.AST, str]] = [(module, "")]
    for node, owner in waiting:
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(it.lineno for it in node.decorator_list)])
            found[first, node.name].append(Source(node, owner, imported))
        elif isinstance(node, ast.Lambda):
            found[node.lineno, "<lambda>"].append(Source(node, owner, imported))
        elif isinstance(node, ast.expr):
            if lambdas.isdisjoint(range(node.lineno, (node.end_lineno or 0) + 1)):
                continue
        owner = node.name if isinstance(node, ast.ClassDef) else owner
        waiting += [(child, owner) for child in ast.iter_child_nodes(node)]
    return found


def _exact(code: CodeType) -> Any:
    constants = [
        _exact(it) if isinstance(it, CodeType) else repr(it) for it in code.co_consts
    ]
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, constants


def _loose(code: CodeType, skipped: set[int]) -> Any:
    """What stays when pytest has rewritten the asserts, or IPython has compiled it."""
    lines: dict[int, list[Any]] = defaultdict(list)
    line_at = {
        at: line for start, end, line in code.co_lines() for at in range(start, end, 2)
    }
    for it in dis.get_instructions(code):
        line, value = line_at.get(it.offset), it.argval
        if (
            line is None
            or line in skipped
            or value is None
            or not it.opname.startswith(_TELLING)
        ):
            continue
        if isinstance(value, CodeType):
            lines[line].append(repr(_loose(value, skipped)))
            continue
        # The full name of an inner class, or before 3.11 of a function, tells where it stands.
        value = value.rpartition("<locals>.")[2] if type(value) is str else value
        for part in value if "FAST" in it.opname and type(value) is tuple else [value]:
            if it.opname != "LOAD_CLOSURE" and "@py" not in str(part):
                is_named = (
                    it.opcode in dis.hasname
                    or "FAST" in it.opname
                    or "DEREF" in it.opname
                )
                kind = "name" if is_named else it.opname
                is_set = type(part) is frozenset
                lines[line].append(
                    (kind, repr(sorted(map(repr, part)) if is_set else part))
                )
    # Code after an assert may have been copied once more.
    return [
        (line, list(dict.fromkeys(it)) if skipped else it)
        for line, it in sorted(lines.items())
    ]


def _lines_of_asserts(definition: Definition) -> set[int]:
    asserts = [it for it in ast.walk(definition) if isinstance(it, ast.Assert)]
    return {
        line for it in asserts for line in range(it.lineno, (it.end_lineno or 0) + 1)
    }


def _matching(code: CodeType, space: dict[str, Any]) -> Source | None:
    text = "".join(linecache.getlines(code.co_filename, space))
    sources = _definitions(text).get((code.co_firstlineno, code.co_name), [])
    codes = [it.compiled(it.copy(), code) for it in sources]
    for source, compiled in zip(sources, codes):
        if _exact(compiled) == _exact(code):
            return source
    for source, compiled in zip(sources, codes):
        skipped = _lines_of_asserts(source.definition)
        if _loose(compiled, skipped) == _loose(code, skipped):
            return source
    return None


def source_of(code: CodeType, space: dict[str, Any]) -> Source | None:
    """`space` has the function's globals."""
    if (source := _matching(code, space)) is None:
        # The module may have been loaded anew since its text was read.
        linecache.checkcache(code.co_filename)
        source = _matching(code, space)
    return source
