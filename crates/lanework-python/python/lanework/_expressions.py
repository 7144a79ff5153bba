"""The half of the rewriter that sees to expressions; see `_rewrite.py`."""

import ast
from collections.abc import Iterable
from typing import Any

from ._desugar import filled, placed
from ._liveness import Names, in_scope

# A string that stands for a constant which has no literal, until the code is compiled.
MARK = "\0lanework "
_REDUCTIONS = {"sum", "fsum", "prod", "min", "max", "any", "all", "len", "next"}
_REFERENCES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)
_LITERALS = (ast.Constant, ast.Slice, ast.Tuple, ast.UnaryOp, ast.USub, ast.Load)


def suspends(nodes: Iterable[ast.AST]) -> bool:
    return any(
        isinstance(it, (ast.Yield, ast.YieldFrom, ast.Await)) for it in in_scope(nodes)
    )


class ExpressionRewriter(ast.NodeTransformer):
    def __init__(self, constants: list[Any]) -> None:
        # The first is the module that the code calls.
        self.constants = constants
        self.first_argument: str | None = None
        # The function's own, unless it is a `lambda`.
        self.variables = Names()

    def expression(self, template: str, at: ast.AST, **parts: Any) -> ast.expr:
        (statement,) = filled(f"_ = {template}", at, **parts)
        assert isinstance(statement, ast.Assign)
        return statement.value

    def runtime(self, at: ast.AST) -> Any:
        return placed(ast.Constant(f"{MARK}0"), at)

    def constant(self, value: Any, at: ast.AST) -> Any:
        self.constants.append(value)
        return placed(ast.Constant(f"{MARK}{len(self.constants) - 1}"), at)

    def helper(self, name: str, at: ast.AST, *arguments: ast.expr) -> ast.Call:
        function = placed(ast.Attribute(self.runtime(at), name, ast.Load()), at)
        return ast.copy_location(ast.Call(function, list(arguments), []), at)

    def can_defer(self, node: ast.AST) -> bool:
        """Whether it would mean the same inside a `lambda`."""
        return not any(
            isinstance(it, (ast.Yield, ast.YieldFrom, ast.Await))
            or getattr(it, "is_async", False)
            or (isinstance(it, ast.NamedExpr) and it.target.id not in self.variables)
            for it in in_scope([node])
        )

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        self.generic_visit(node)
        if node.target.id not in self.variables:
            return node
        variable = self.expression(f"lambda: {node.target.id}", node)
        return self.helper("assigned", node, variable, node.value)

    def _deferred(self, node: ast.expr) -> ast.expr:
        return self.expression("lambda: VALUE", node, VALUE=node)

    def test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp):
            return self._logic(node, is_test=True)
        rewritten: ast.expr = self.visit(node)
        return rewritten

    def _logic(self, node: ast.BoolOp, is_test: bool) -> ast.expr:
        can_defer = all(map(self.can_defer, node.values[1:]))
        first, *rest = node.values = list(
            map(self.test if is_test else self.visit, node.values)
        )
        if not can_defer:
            return node
        stops_at = placed(ast.Constant(isinstance(node.op, ast.Or)), node)
        name = "logical_test" if is_test else "logical_value"
        return self.helper(name, node, stops_at, first, *map(self._deferred, rest))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self._logic(node, is_test=False)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return self.helper("negation", node, self.test(node.operand))
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not (self.can_defer(node.body) and self.can_defer(node.orelse)):
            return self.generic_visit(node)
        arms = [self._deferred(self.visit(it)) for it in (node.body, node.orelse)]
        return self.helper("conditional", node, self.test(node.test), *arms)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        can_defer = all(map(self.can_defer, node.comparators[1:]))
        self.generic_visit(node)
        (operator, *others), (right, *later) = node.ops, node.comparators
        if not others and isinstance(operator, (ast.In, ast.NotIn, ast.Is, ast.IsNot)):
            name = (
                "contains" if isinstance(operator, (ast.In, ast.NotIn)) else "identical"
            )
            test = self.helper(name, node, node.left, right)
            is_negated = isinstance(operator, (ast.NotIn, ast.IsNot))
            return self.helper("negation", node, test) if is_negated else test
        has_items = any(
            isinstance(it, (ast.Tuple, ast.List)) for it in (node.left, right)
        )
        # An object with no `__eq__` is compared by its identity.
        has_items |= isinstance(operator, (ast.Eq, ast.NotEq)) and all(
            isinstance(it, _REFERENCES) or getattr(it, "value", 0) is None
            for it in (node.left, right)
        )
        if not (others or has_items) or not can_defer:
            return node
        kinds: Any = tuple(type(it).__name__ for it in node.ops)
        names = placed(ast.Constant(kinds), node)
        return self.helper(
            "chain", node, names, node.left, right, *map(self._deferred, later)
        )

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                part.value = self.visit(part.value)
        return self.helper("formatted", node, node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        is_literal = all(isinstance(it, _LITERALS) for it in ast.walk(node.slice))
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = self.helper("target", node.value, node.value)
        elif not is_literal or ast.unparse(node.slice) in ("()", "..."):
            index = node.slice
            if any(isinstance(it, ast.Slice) for it in getattr(index, "elts", [index])):
                index = self.expression(
                    "LW.indices[INDEX]", node, LW=self.runtime(node), INDEX=index
                )
            return self.helper("item", node, node.value, index)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = self.helper("owner", node.value, node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        if isinstance(node.func, ast.Name) and name == "super":
            if not node.args and self.first_argument:
                # It would look for them in the frame of a `lambda` of ours.
                node.args = [
                    self.expression(it, node)
                    for it in ("__class__", self.first_argument)
                ]
            return node
        first = node.args[0] if node.args else None
        if (
            name in _REDUCTIONS
            and isinstance(first, (ast.GeneratorExp, ast.ListComp))
            and self.can_defer(first)
        ):
            is_list = placed(ast.Constant(isinstance(first, ast.ListComp)), node)
            parts = [
                self.visit(node.func),
                is_list,
                self._clauses(first.generators, first.elt),
            ]
            call = self.helper("reduced", node, *parts, *map(self.visit, node.args[1:]))
            call.keywords = list(map(self.visit, node.keywords))
            return call
        self.generic_visit(node)
        node.func = self.helper("callee", node.func, node.func)
        return node

    def _clauses(self, clauses: list[ast.comprehension], term: ast.expr) -> ast.expr:
        """A comprehension as objects that `_comprehensions.py` can make a loop of."""
        first, *rest = clauses
        inner = self._clauses(rest, term) if rest else self.visit(term)
        for test in reversed(first.ifs):
            inner = self.helper("Filter", test, self.test(test), self._deferred(inner))
        if isinstance(first.target, ast.Name):
            each = self.expression(
                f"lambda {first.target.id}: INNER", term, INNER=inner
            )
        else:
            template = "lambda _lw_item: [INNER for TARGET in [_lw_item]][0]"
            each = self.expression(template, term, INNER=inner, TARGET=first.target)
        return self.helper("Clause", first.iter, self.visit(first.iter), each)
