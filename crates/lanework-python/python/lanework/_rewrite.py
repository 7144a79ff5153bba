"""Rewrites a function, so that its branches and loops can be recorded.

Each arm stays where it is, and on plain values the function does what it did. The
code calls `_runtime.py`, which it has as a constant. A variable is read and written
from outside through its cell, which a `lambda` that names it holds.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ._desugar import Desugarer, filled, jumps_in
from ._expressions import ExpressionRewriter, suspends
from ._liveness import Liveness, Names, assigned_in, in_scope, names_in
from ._source import Definition

# What these do on the way out changes no number.
_HARMLESS_MANAGERS = {"errstate", "catch_warnings", "printoptions", "suppress"}

_FIRST_ARM = """
ARM = TEST
if ARM is not True and ARM is not False:
    ARM = LW.branch(ARM, SCOPE, SITE, LOOP, CALL)
"""
_ARM = """
try:
    RUN
except:
    if ARM is True or ARM is False or not ARM.absorbs():
        raise
"""
_OTHERWISE = "if ARM is False or ARM is not True and ARM.otherwise(): BODY"
_NEXT_TEST = """
ARM = LW.branch(TEST, SCOPE, SITE, LOOP, CALL, ARM)
if ARM: BODY
"""
_END = "if ARM is not True and ARM is not False: ARM.end()"
_FOR = """
LOOP = LW.Loop(SCOPE, SITE, CALL)
for TARGET in LOOP.over(ITEMS):
    try:
        BODY
    except:
        if not LOOP.absorbs():
            raise
"""
_WHILE = """
LOOP = LW.Loop(SCOPE, SITE, CALL)
for _lw_is_body in LOOP.phases():
    try:
        if _lw_is_body:
            BODY
        else:
            LOOP.test(TEST)
    except:
        if not LOOP.absorbs():
            raise
"""
_FUNCTION = """
_lw_call = LW.Call(ARGUMENTS, SCOPE)
try:
    BODY
    _lw_call.runs_out()
except:
    if not _lw_call.absorbs():
        raise
return _lw_call.end()
"""


class Site(NamedTuple):
    """What the text tells of an `if` or a loop."""

    line: int
    # The jumps that leave it.
    breaks: bool = False
    continues: bool = False
    returns: bool = False
    # Its variables that nothing reads: after it, at a loop's head, and as a round ends.
    dead_after: Names = Names()
    dead_at_head: Names = Names()
    dead_at_round_end: Names = Names()
    assigned: Names = Names()
    is_endless: bool = False


class Handler(NamedTuple):
    """The lines of a `try`, and the names of what it catches; `None` for anything."""

    function: str
    lines: range
    names: list[str | None]


class Rewriter(ExpressionRewriter):
    """Rewrites one function. Those inside it get a rewriter of their own."""

    def __init__(self, constants: list[Any], handlers: list[Handler]) -> None:
        super().__init__(constants)
        self._handlers = handlers
        self._loop: str | None = None
        self._call: str | None = None
        self._depth = 0
        # Whether a jump from here would pass a `finally` or a `with`.
        self._break_skips = self._return_skips = False

    def rewrite(self, node: Definition) -> Definition:
        arguments = [it.arg for it in ast.walk(node.args) if isinstance(it, ast.arg)]
        self.first_argument = next(iter(arguments), None)
        if isinstance(node, ast.Lambda):
            node.body = self.visit(node.body)
            return node
        self._name, body = node.name, Desugarer(self.runtime).block(node.body)
        own = list(in_scope(body))
        declared = {
            name
            for it in own
            if isinstance(it, (ast.Global, ast.Nonlocal))
            for name in it.names
        }
        self.variables = Names({*arguments, *assigned_in(body)}) - declared
        self._changed = names_in(
            it.target if isinstance(it, ast.AugAssign) else it.value
            for it in own
            if isinstance(it, ast.AugAssign)
            or (isinstance(it, ast.Subscript) and isinstance(it.ctx, ast.Store))
        )
        self._live, self._suspends = Liveness(body), suspends(body)
        # Those that only `:=` assigns stay the function's own when that is rewritten.
        named = {it.target.id for it in own if isinstance(it, ast.NamedExpr)} - declared
        kept = [
            it for name in sorted(named) for it in filled(f"if 0: {name} = 0", node)
        ]
        flow = [it for it in own if isinstance(it, (ast.If, ast.For, ast.While))]
        if self._suspends or not any(
            isinstance(it, ast.Return) for it in jumps_in(flow)
        ):
            node.body = self._block(body) + kept
            return node
        self._call, scope = "_lw_call", self._scope(body, self.variables)
        given = self.expression(f"({''.join(f'{it}, ' for it in arguments)})", node)
        has_text = ast.get_docstring(node) is not None
        # A declaration must come before the first use of its names.
        first = [it for it in own if isinstance(it, (ast.Global, ast.Nonlocal))]
        parts = {"ARGUMENTS": given, "SCOPE": scope, "BODY": self._block(body)}
        node.body = [
            *body[:has_text],
            *first,
            *self._filled(_FUNCTION, node, **parts),
            *kept,
        ]
        return node

    def _filled(self, template: str, at: ast.AST, **parts: Any) -> list[ast.stmt]:
        names = {"LOOP": self._loop, "CALL": self._call}
        given = {name: it or self.expression("None", at) for name, it in names.items()}
        return filled(template, at, **(given | parts), LW=self.runtime(at))

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(statements, [])
        self.generic_visit(module)
        return module.body

    def _scope(self, nodes: Sequence[ast.AST], without: Names = Names()) -> ast.expr:
        """A function that names all that the nodes name, and is never called."""
        found = [it for node in nodes for it in ast.walk(node)]
        names = {*names_in(nodes)} - without
        names |= {
            it.name for it in found if isinstance(it, (ast.FunctionDef, ast.ClassDef))
        } - without
        names |= {f"().{it.attr}" for it in found if isinstance(it, ast.Attribute)}
        return self.expression(f"lambda: [{', '.join(sorted(names))}]", nodes[0])

    def _site(
        self, node: ast.If | ast.For | ast.While, inside: Iterable[ast.AST]
    ) -> ast.expr:
        jumps, live = {type(it) for it in jumps_in(list(inside))}, self._live[node]
        own = (names_in([node]) | assigned_in([node])) & self.variables
        test = getattr(node, "test", None)
        facts: list[Any] = [it in jumps for it in (ast.Break, ast.Continue, ast.Return)]
        facts += [own - names for names in live]
        site = Site(
            node.lineno,
            *facts,
        )._replace(
            assigned=assigned_in([node]) & self.variables,
            is_endless=isinstance(test, ast.Constant) and bool(test.value),
        )
        constant: ast.expr = self.constant(site, node)
        return constant

    def _stays_plain(self, node: ast.stmt, inside: Sequence[ast.AST]) -> bool:
        """While a generator is suspended, other code would run inside its regions."""
        return self._suspends and (suspends([node]) or any(jumps_in(inside)))

    def visit_FunctionDef(self, node: Definition) -> Definition:
        return Rewriter(self.constants, self._handlers).rewrite(node)

    visit_Lambda = visit_FunctionDef

    def visit_AsyncFunctionDef(self, node: ast.stmt) -> ast.stmt:
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        node.body = [
            self.visit(it) if isinstance(it, ast.FunctionDef) else it
            for it in node.body
        ]
        return node

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> Any:
        return node if self._call is None else filled("pass", node)

    visit_Nonlocal = visit_Global

    def visit_If(self, node: ast.If) -> Any:
        if self._stays_plain(node, [node]):
            return self.generic_visit(node)
        chain = [node]
        while len(rest := chain[-1].orelse) == 1 and isinstance(rest[0], ast.If):
            chain.append(rest[0])
        site, arm = self._site(node, [node]), f"_lw_arm_{self._depth}"
        scope = self._scope([*node.body, *node.orelse])
        self._depth += 1
        statements = []
        for link in chain:
            parts = {"ARM": arm, "SCOPE": scope, "SITE": site}
            parts |= {"TEST": self.test(link.test), "BODY": self._block(link.body)}
            if link is node:
                statements += self._filled(_FIRST_ARM, link.test, **parts)
                run = self._filled("if ARM: BODY", link.test, **parts)
            else:
                tested = self._filled(_NEXT_TEST, link.test, **parts)
                run = self._filled(_OTHERWISE, link.test, ARM=arm, BODY=tested)
            statements += self._filled(_ARM, link.test, ARM=arm, RUN=run)
        if rest:
            run = self._filled(_OTHERWISE, node.test, ARM=arm, BODY=self._block(rest))
            statements += self._filled(_ARM, node.test, ARM=arm, RUN=run)
        self._depth -= 1
        return [*statements, *self._filled(_END, node.test, ARM=arm)]

    def visit_For(self, node: ast.For | ast.While) -> Any:
        outer = self._loop, self._break_skips
        self._loop, self._break_skips = None, False
        try:
            if self._stays_plain(node, node.body):
                return self.generic_visit(node)
            parts: dict[str, Any] = {"SITE": self._site(node, node.body)}
            self._loop = f"_lw_loop_{self._depth}"
            if isinstance(node, ast.For):
                # An iterator that is read on later must not be left at run time.
                ignored = (
                    names_in([node.iter])
                    - self._live[node].after
                    - names_in([node.target, *node.body])
                )
                parts["SCOPE"] = self._scope([node], ignored)
                parts |= {
                    "TARGET": self.visit(node.target),
                    "ITEMS": self.visit(node.iter),
                }
                template, head = _FOR, node.iter
            else:
                parts |= {"SCOPE": self._scope([node]), "TEST": self.test(node.test)}
                template, head = _WHILE, node.test
            self._depth += 1
            parts["BODY"] = self._block(node.body)
            self._depth -= 1
            return self._filled(template, head, **parts)
        finally:
            self._loop, self._break_skips = outer

    visit_While = visit_For

    def visit_Break(self, node: ast.Break | ast.Continue) -> Any:
        if self._loop is None:
            return node
        place = "exit" if isinstance(node, ast.Break) else "round"
        template = f"if LOOP.{place} is None: JUMP\nLOOP.{place}.jump(None, {self._break_skips})"
        return self._filled(template, node, JUMP=[node])

    visit_Continue = visit_Break

    def visit_Return(self, node: ast.Return) -> Any:
        self.generic_visit(node)
        if self._call is None:
            return node
        value = node.value or self.expression("None", node)
        return self._filled(
            f"return CALL.returns(VALUE, {self._return_skips})", node, VALUE=value
        )

    def visit_Assert(self, node: ast.Assert) -> Any:
        if suspends([node]) or not self.can_defer(node):
            return self.generic_visit(node)
        message = self.visit(node.msg) if node.msg else self.expression("None", node)
        parts = {"TEST": self.test(node.test), "MESSAGE": message}
        # The message is computed only if it may be needed.
        template = "assert LW.holds(TEST, lambda: MESSAGE)" + (
            ", MESSAGE" if node.msg else ""
        )
        return self._filled(template, node, **parts)

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        if not self._changed.isdisjoint(names_in(node.targets, ast.Store)):
            node.value = self._noted(node.value)
        return node

    def _noted(self, value: ast.expr) -> ast.expr:
        """An array that an operator makes may have to become a symbolic one."""
        if isinstance(value, (ast.Tuple, ast.List)):
            value.elts = list(map(self._noted, value.elts))
        is_new = isinstance(value, (ast.BinOp, ast.UnaryOp))
        return self.helper("computed", value, value) if is_new else value

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        node.target = self.visit(node.target)
        node.value = node.value and self.visit(node.value)
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.body = self._block(node.body)
        return node

    def _visit_guarded(self, node: ast.stmt, has_cleanup: bool) -> ast.AST:
        outer = self._break_skips, self._return_skips
        self._break_skips, self._return_skips = (it or has_cleanup for it in outer)
        self.generic_visit(node)
        self._break_skips, self._return_skips = outer
        return node

    def visit_With(self, node: ast.With) -> Any:
        called = [getattr(it.context_expr, "func", None) for it in node.items]
        names = [getattr(it, "attr", None) or getattr(it, "id", None) for it in called]
        kinds = [it.context_expr for it in node.items]
        ignored = [
            it
            for call, name in zip(kinds, names)
            if name == "suppress"
            for it in getattr(call, "args", [])
        ]
        last = node.body[-1]
        self._visit_guarded(node, not _HARMLESS_MANAGERS.issuperset(names))
        return self._catching(node, last, ignored)

    def _catching(
        self, node: ast.Try | ast.With, last: ast.stmt, kinds: list[Any]
    ) -> Any:
        if not kinds:
            return node
        lines = range(node.lineno, (last.end_lineno or 0) + 1)
        names = [getattr(it, "id", None) for it in kinds]
        self._handlers.append(Handler(self._name, lines, names))
        is_for_floats = "FloatingPointError" in names or "RuntimeWarning" in names
        return self._filled(f"with LW.Trying({is_for_floats}): BODY", node, BODY=[node])

    def visit_Try(self, node: ast.Try) -> Any:
        kinds = [getattr(it.type, "elts", [it.type]) for it in node.handlers]
        caught, last = [kind for each in kinds for kind in each], node.body[-1]
        self._visit_guarded(node, bool(node.finalbody))
        for handler in node.handlers:
            handler.body[:0] = self._filled("if LW.must_pass_on(): raise", handler)
        return self._catching(node, last, caught)
