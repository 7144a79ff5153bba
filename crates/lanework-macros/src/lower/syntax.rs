//! Questions that syntax alone answers.

use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Lifetime, Macro, Pat, Stmt};

use crate::surroundings::is_own_method;
use crate::tokens::is_capitalised;

/// The expression inside any parentheses.
pub fn peel(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(inner) => peel(&inner.expr),
        Expr::Paren(inner) => peel(&inner.expr),
        _ => expression,
    }
}

/// The one name that an expression is.
pub fn single_name(expression: &Expr) -> Option<&Ident> {
    match peel(expression) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

pub fn macro_name(call: &Macro) -> String {
    call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

pub fn is_panic(call: &Macro) -> bool {
    matches!(&*macro_name(call), "panic" | "unreachable" | "todo" | "unimplemented")
}

/// Whether the expression has the type `!`, so that it has no value to pass on.
pub fn diverges(expression: &Expr) -> bool {
    match peel(expression) {
        Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
        Expr::Macro(call) => is_panic(&call.mac),
        Expr::Block(block) => {
            block_diverges(&block.block)
                && block.label.as_ref().is_none_or(|label| !breaks(&block.block, Some(&label.name), false))
        }
        Expr::If(branch) => {
            block_diverges(&branch.then_branch)
                && branch.else_branch.as_ref().is_some_and(|(_, other)| diverges(other))
        }
        Expr::Match(choice) => choice.arms.iter().all(|arm| diverges(&arm.body)),
        Expr::Loop(endless) => !breaks(&endless.body, endless.label.as_ref().map(|label| &label.name), true),
        _ => false,
    }
}

pub fn statement_diverges(statement: &Stmt) -> bool {
    match statement {
        Stmt::Expr(expression, _) => diverges(expression),
        Stmt::Macro(call) => is_panic(&call.mac),
        _ => false,
    }
}

pub fn block_diverges(block: &Block) -> bool {
    block.stmts.iter().any(statement_diverges)
}

/// Whether `body` has a `break` out of its own construct.
fn breaks(body: &Block, label: Option<&Lifetime>, is_loop: bool) -> bool {
    struct BreakSearch<'a> {
        label: Option<&'a Lifetime>,
        takes_plain_breaks: bool,
        found: bool,
    }

    impl<'ast> Visit<'ast> for BreakSearch<'_> {
        fn visit_expr(&mut self, expression: &'ast Expr) {
            let outer = self.takes_plain_breaks;
            match expression {
                Expr::Break(jump) => {
                    self.found |= jump.label.as_ref().map_or(outer, |own| Some(own) == self.label)
                }
                Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_) => self.takes_plain_breaks = false,
                _ => {}
            }
            visit::visit_expr(self, expression);
            self.takes_plain_breaks = outer;
        }
    }

    let mut search = BreakSearch { label, takes_plain_breaks: is_loop, found: false };
    search.visit_block(body);
    search.found
}

/// Whether evaluating it can neither fault nor change anything, so that `&&` need not skip it.
pub fn is_harmless(expression: &Expr) -> bool {
    use syn::BinOp::{And, BitAnd, BitOr, Eq, Ge, Gt, Le, Lt, Ne, Or};
    match peel(expression) {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Field(field) => is_harmless(&field.base),
        Expr::Unary(unary) => is_harmless(&unary.expr),
        Expr::Cast(cast) => is_harmless(&cast.expr),
        Expr::MethodCall(call) => {
            call.method == "len" && single_name(&call.receiver).is_some() && !is_own_method(&call.method)
        }
        Expr::Binary(binary) => {
            matches!(
                binary.op,
                And(_) | Or(_) | BitAnd(_) | BitOr(_) | Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_)
            ) && is_harmless(&binary.left)
                && is_harmless(&binary.right)
        }
        _ => false,
    }
}

/// Whether only the place where it stands tells its type, as with `x.into()`.
pub fn is_typed_by_use(expression: &Expr) -> bool {
    match peel(expression) {
        Expr::Cast(cast) => matches!(*cast.ty, syn::Type::Infer(_)),
        Expr::Call(call) => crate::tokens::same(&call.func, &quote::quote!(Default::default)),
        Expr::Try(question) => is_typed_by_use(&question.expr),
        Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
            is_typed_by_use(&call.receiver)
        }
        Expr::MethodCall(call) => {
            call.method == "into"
                || call.method == "try_into"
                || (call.method == "sum" || call.method == "product")
                    && call.turbofish.is_none()
                    && is_sequence(&call.receiver)
        }
        _ => false,
    }
}

/// The indices and the accessors' arguments on the way to a place.
pub fn indices_of(place: &Expr) -> Vec<&Expr> {
    match peel(place) {
        Expr::Index(index) => [indices_of(&index.expr), vec![&index.index]].concat(),
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. })
        | Expr::Try(syn::ExprTry { expr: inner, .. })
        | Expr::Reference(syn::ExprReference { expr: inner, .. }) => indices_of(inner),
        Expr::MethodCall(call) => [indices_of(&call.receiver), call.args.iter().collect()].concat(),
        _ => Vec::new(),
    }
}

/// The names that the patterns inside some syntax may bind.
#[derive(Default)]
pub struct Bindings(pub Vec<Ident>);

impl Visit<'_> for Bindings {
    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.0.push(binding.ident.clone());
        visit::visit_pat_ident(self, binding);
    }
}

/// The pattern once for each case of each `|` that binds a name, in the order in which Rust tries them.
pub fn binding_alternatives(pattern: &Pat) -> Vec<Pat> {
    /// Replaces the first such `|` by one of its cases, and counts those.
    struct CasePicker(usize, Option<usize>);

    impl VisitMut for CasePicker {
        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            let mut names = Bindings::default();
            names.visit_pat(pattern);
            match pattern {
                _ if self.1.is_some() || names.0.iter().all(is_capitalised) => {}
                Pat::Or(any) => (self.1, *pattern) = (Some(any.cases.len()), any.cases[self.0].clone()),
                _ => visit_mut::visit_pat_mut(self, pattern),
            }
        }
    }

    let pick = |case| {
        let (mut picked, mut pick) = (pattern.clone(), CasePicker(case, None));
        pick.visit_pat_mut(&mut picked);
        (picked, pick.1)
    };
    match pick(0) {
        (_, Some(cases)) => (0..cases).flat_map(|case| binding_alternatives(&pick(case).0)).collect(),
        (whole, None) => vec![whole],
    }
}

/// A use of the closure `name` that takes a copy of it, since another use may follow.
pub fn copy_of_closure<'a>(name: &Ident, statements: &'a [Stmt]) -> Option<&'a Expr> {
    struct CopySearch<'a, 'b> {
        name: &'b Ident,
        is_repeated: bool,
        taken: Option<&'a Expr>,
        found: Option<&'a Expr>,
    }

    impl<'a> Visit<'a> for CopySearch<'a, '_> {
        fn visit_expr(&mut self, expression: &'a Expr) {
            let (is_name, outer) = (|it: &Expr| single_name(it) == Some(self.name), self.is_repeated);
            match expression {
                Expr::Call(call) if is_name(&call.func) => {
                    self.found = self.found.or(self.taken);
                    call.args.iter().for_each(|argument| self.visit_expr(argument));
                }
                Expr::Reference(borrow) if is_name(&borrow.expr) => self.found = self.found.or(self.taken),
                _ if is_name(expression) => {
                    self.found = self.found.or(self.taken).or(self.is_repeated.then_some(expression));
                    self.taken = Some(expression);
                }
                Expr::ForLoop(rounds) => {
                    self.visit_expr(&rounds.expr);
                    self.is_repeated = true;
                    self.visit_block(&rounds.body);
                }
                _ => {
                    self.is_repeated |=
                        matches!(expression, Expr::Loop(_) | Expr::While(_) | Expr::Closure(_));
                    visit::visit_expr(self, expression);
                }
            }
            self.is_repeated = outer;
        }
    }

    let mut search = CopySearch { name, is_repeated: false, taken: None, found: None };
    statements.iter().for_each(|statement| search.visit_stmt(statement));
    search.found
}

/// Whether the pattern has a `ref mut`.
pub fn borrows_mutably(pattern: &Pat) -> bool {
    struct RefMutSearch(bool);

    impl Visit<'_> for RefMutSearch {
        fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
            self.0 |= binding.by_ref.is_some() && binding.mutability.is_some();
            visit::visit_pat_ident(self, binding);
        }
    }

    let mut search = RefMutSearch(false);
    search.visit_pat(pattern);
    search.0
}

/// The call, if the expression is one of a method of one of these names.
pub fn call_of<'a>(expression: &'a Expr, names: &[&str]) -> Option<&'a syn::ExprMethodCall> {
    match peel(expression) {
        Expr::MethodCall(call) if names.iter().any(|name| call.method == name) => Some(call),
        _ => None,
    }
}

/// The methods of iterators that give another.
const ADAPTERS: [&str; 18] = [
    "rev",
    "step_by",
    "take",
    "skip",
    "enumerate",
    "zip",
    "chain",
    "cycle",
    "map",
    "copied",
    "cloned",
    "filter",
    "filter_map",
    "flat_map",
    "take_while",
    "map_while",
    "skip_while",
    "scan",
];

/// Whether its value may hold a closure that is written in it.
pub fn may_keep_closure(expression: &Expr) -> bool {
    match peel(expression) {
        Expr::MethodCall(_) => {
            call_of(expression, &ADAPTERS).is_some()
                || call_of(expression, &["peekable", "flatten"]).is_some()
        }
        other => !matches!(other, Expr::Binary(_) | Expr::Cast(_) | Expr::Try(_)),
    }
}

/// Whether the expression is a range or `iter()`, with any adapters.
pub fn is_sequence(expression: &Expr) -> bool {
    const SOURCES: [&str; 5] = ["iter", "into_iter", "windows", "chunks", "chunks_exact"];
    matches!(peel(expression), Expr::Range(_))
        || call_of(expression, &SOURCES).is_some()
        || call_of(expression, &ADAPTERS).is_some_and(|call| is_sequence(&call.receiver))
}

/// How later statements index a local array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Indexing {
    /// By literals and constants, or not at all.
    Fixed,
    /// Also by the counters of loops with constant bounds, which are likely to be unrolled.
    Counted,
    /// By anything.
    Free,
}

pub fn indexing(array: &Ident, statements: &[Stmt]) -> Indexing {
    struct IndexSearch<'a> {
        array: &'a Ident,
        counters: Vec<&'a Ident>,
        found: Indexing,
    }

    impl IndexSearch<'_> {
        fn classify(&self, index: &Expr) -> Indexing {
            match peel(index) {
                Expr::Lit(_) => Indexing::Fixed,
                Expr::Path(path) if path.path.segments.iter().any(|part| is_capitalised(&part.ident)) => {
                    Indexing::Fixed
                }
                Expr::Path(_) if single_name(index).is_some_and(|name| self.counters.contains(&name)) => {
                    Indexing::Counted
                }
                Expr::Cast(cast) => self.classify(&cast.expr),
                Expr::Binary(binary) => self.classify(&binary.left).max(self.classify(&binary.right)),
                Expr::Range(range) => [&range.start, &range.end]
                    .into_iter()
                    .flatten()
                    .map(|end| self.classify(end))
                    .fold(Indexing::Fixed, Ord::max),
                Expr::MethodCall(call) if call.method == "rev" => self.classify(&call.receiver),
                _ => Indexing::Free,
            }
        }

        fn starts_at_array(&self, expression: &Expr) -> bool {
            match peel(expression) {
                Expr::Index(index) => self.starts_at_array(&index.expr),
                Expr::Field(field) => self.starts_at_array(&field.base),
                other => single_name(other) == Some(self.array),
            }
        }
    }

    impl<'a> Visit<'a> for IndexSearch<'a> {
        fn visit_expr(&mut self, expression: &'a Expr) {
            let counters = self.counters.len();
            let found = match expression {
                Expr::Index(index) if self.starts_at_array(&index.expr) => self.classify(&index.index),
                Expr::Reference(borrow) if single_name(&borrow.expr) == Some(self.array) => Indexing::Counted,
                Expr::MethodCall(call) if single_name(&call.receiver) == Some(self.array) => {
                    if call.method == "swap" { Indexing::Free } else { Indexing::Counted }
                }
                Expr::ForLoop(rounds) => {
                    if let (Pat::Ident(counter), true) =
                        (&*rounds.pat, self.classify(&rounds.expr) != Indexing::Free)
                    {
                        self.counters.push(&counter.ident);
                    }
                    Indexing::Fixed
                }
                _ => Indexing::Fixed,
            };
            self.found = self.found.max(found);
            visit::visit_expr(self, expression);
            self.counters.truncate(counters);
        }
    }

    let mut search = IndexSearch { array, counters: Vec::new(), found: Indexing::Fixed };
    statements.iter().for_each(|statement| search.visit_stmt(statement));
    search.found
}
