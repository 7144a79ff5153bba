//! Place expressions: variables, fields, elements and what references point to.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprRange, Member, RangeLimits, UnOp};

use super::syntax::{indices_of, peel, single_name};
use super::variables::{Referent, UserVariable, VariableKind};
use super::{Lowered, Lowerer, unsupported};
use crate::surroundings::is_accessor;

/// A place of the user's, as generated code reaches it.
#[derive(Clone)]
pub struct Located {
    /// A Rust expression for the place itself, or for the variable that `place` starts at.
    pub holder: TokenStream,
    /// A variable that holds a `TypedPlace`, once the path has an index.
    place: Option<Ident>,
    /// Whether that variable holds a reference to it.
    is_kept: bool,
    /// The variable that a write changes.
    root: Option<usize>,
    origin: HolderKind,
    pub writable: bool,
    /// The name in fault reports.
    name: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum HolderKind {
    /// The holder is a Rust place that may be named again.
    Variable,
    /// The holder computes a value, and must be named only once.
    Computed,
    /// The holder is a variable that the set-up declares.
    Temporary,
}

impl Located {
    /// A variable of the generated code.
    pub fn variable(name: &Ident) -> Self {
        Self::rooted(quote!(#name), HolderKind::Variable, String::new())
    }

    fn rooted(holder: TokenStream, origin: HolderKind, name: String) -> Self {
        Self { holder, place: None, is_kept: false, root: None, origin, writable: false, name }
    }

    /// The variable `name`, whose scalars lie in `cell`, at `place`.
    pub fn in_cell(cell: &Ident, place: &Ident, name: String) -> Self {
        let whole = Self::rooted(quote!((*#cell.contents())), HolderKind::Variable, name);
        Self { writable: true, is_kept: true, ..whole.with_place(place) }
    }

    /// The place in the variable `place`, which closures read and write.
    pub fn accessed(place: &Ident) -> Self {
        let nothing = Self::rooted(quote!((*__rt::keep(()))), HolderKind::Variable, String::new());
        Self { writable: true, is_kept: true, ..nothing.with_place(place) }
    }

    /// The variable that holds its `TypedPlace`, if it is reached through one.
    pub fn typed_place(&self) -> Option<&Ident> {
        self.place.as_ref()
    }

    /// The part of it that `project` makes of the Rust expression for the whole.
    pub fn projected(&self, project: impl FnOnce(&TokenStream) -> TokenStream) -> Self {
        Self { holder: project(&self.holder), ..self.clone() }
    }

    /// The place that the variable `place` holds, inside the same holder.
    pub fn with_place(&self, place: &Ident) -> Self {
        Self { place: Some(place.clone()), is_kept: false, ..self.clone() }
    }

    /// The Rust expression for it, unless it is reached through a `TypedPlace`; and whether that may be repeated.
    pub fn direct(&self) -> Option<(&TokenStream, bool)> {
        self.place.is_none().then_some((&self.holder, self.origin != HolderKind::Computed))
    }

    pub fn read(&self, span: Span) -> TokenStream {
        let holder = &self.holder;
        match &self.place {
            Some(place) => quote_spanned!(span=> #holder.to_read().load_from(&#place)),
            None => holder.clone(),
        }
    }
}

impl Lowerer {
    /// The place that `expression` names. The statements that compute its indices go to `setup`.
    pub fn locate(&mut self, expression: &Expr, setup: &mut TokenStream) -> syn::Result<Located> {
        let span = expression.span();
        match peel(expression) {
            Expr::Field(field) => {
                let base = self.locate_referent(&field.base, setup)?;
                Ok(self.field(base, &field.member, setup))
            }
            Expr::Index(index) => {
                let base = self.locate_referent(&index.expr, setup)?;
                let (base, start) = self.place_of(base, span, setup);
                let step = match peel(&index.index) {
                    Expr::Range(range) => self.range_step(range, span)?,
                    single => {
                        let position = self.expression(single)?;
                        quote_spanned!(span=> at(#position))
                    }
                };
                Ok(self.indexed((base, start), &step, span, setup))
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(star), expr, .. }) => {
                if let Some(element) = self.unwrapped_element(expr, setup)? {
                    return Ok(element);
                }
                if self.known_reference(expr).is_some() {
                    return self.locate_referent(expr, setup);
                }
                let inner = self.locate(expr, setup)?;
                let pointer = inner.read(span);
                Ok(Located {
                    holder: quote_spanned!(span=> (#star #pointer)),
                    place: None,
                    is_kept: false,
                    ..inner
                })
            }
            other => match single_name(other).and_then(|name| self.variables.find(name)).cloned() {
                Some(variable) if self.known_reference(other).is_none() => {
                    Ok(self.locate_variable(&variable, span, setup))
                }
                // A captured variable is in no state, so it must not change.
                None if self.is_capture(other) => Ok(Located::rooted(
                    quote_spanned!(span=> (*&#other)),
                    HolderKind::Variable,
                    quote!(#other).to_string(),
                )),
                _ => {
                    let (value, name) = (self.expression(other)?, single_name(other).map(Ident::to_string));
                    Ok(Located::rooted(
                        quote_spanned!(span=> (#value)),
                        HolderKind::Computed,
                        name.unwrap_or_default(),
                    ))
                }
            },
        }
    }

    /// The part that `step` makes of a place, which comes with the variable that holds it.
    pub fn indexed(
        &mut self,
        (base, start): (Located, Ident),
        step: &TokenStream,
        span: Span,
        setup: &mut TokenStream,
    ) -> Located {
        let place = self.fresh("place", span);
        // Exactly one reference decides the order in which the ways to index are tried.
        let borrow = (!base.is_kept).then(|| quote!(&));
        setup.extend(quote_spanned!(span=> let #place = (#borrow #start).#step;));
        base.with_place(&place)
    }

    /// Whether the expression is known to be a reference, and then whether a mutable one.
    pub fn known_reference(&self, expression: &Expr) -> Option<bool> {
        if let Expr::Reference(borrow) = peel(expression) {
            return Some(borrow.mutability.is_some()).filter(|_| !self.is_closure(&borrow.expr));
        }
        if matches!(peel(expression), Expr::MethodCall(call) if is_accessor(&call.method)) {
            return Some(true);
        }
        match self.variables.find(single_name(expression)?)?.kind {
            VariableKind::Reference { mutable, .. } | VariableKind::Alias { mutable, .. } => Some(mutable),
            _ => None,
        }
    }

    /// Whether it is a variable that is known to be an array or a slice, which may lie in memory, or a part of one.
    pub fn has_elements(&self, expression: &Expr) -> bool {
        match peel(expression) {
            Expr::Reference(borrow) => self.has_elements(&borrow.expr),
            Expr::Index(index) => matches!(peel(&index.index), Expr::Range(_)),
            other => single_name(other).and_then(|name| self.variables.find(name)).is_some_and(|variable| {
                matches!(
                    variable.kind,
                    VariableKind::Reference { referent: Referent::Elements, .. } | VariableKind::Stored
                )
            }),
        }
    }

    /// Whether it is a closure, or a variable that is known to hold one.
    pub fn is_closure(&self, expression: &Expr) -> bool {
        match peel(expression) {
            Expr::Closure(_) => true,
            Expr::Reference(borrow) => self.is_closure(&borrow.expr),
            other => single_name(other)
                .and_then(|name| self.variables.find(name))
                .is_some_and(|variable| matches!(variable.kind, VariableKind::Closure)),
        }
    }

    /// Whether it names a variable from outside `staged!`.
    pub fn is_capture(&self, expression: &Expr) -> bool {
        let is_free =
            |name: &Ident| !crate::tokens::is_capitalised(name) && self.variables.find(name).is_none();
        self.captures && single_name(expression).is_some_and(is_free)
    }

    /// As [`locate`](Self::locate), but looks through a reference, as a field access or a method call does.
    pub fn locate_referent(&mut self, expression: &Expr, setup: &mut TokenStream) -> syn::Result<Located> {
        if let Expr::Reference(borrow) = peel(expression) {
            return match borrow.mutability {
                Some(_) => self.locate_mutably(&borrow.expr, setup),
                None => self.locate_referent(&borrow.expr, setup),
            };
        }
        match single_name(expression).and_then(|name| self.variables.find(name)).cloned() {
            Some(variable) => Ok(self.locate_variable(&variable, expression.span(), setup)),
            None if let Some(element) = self.unwrapped_element(expression, setup)? => Ok(element),
            None if let Expr::MethodCall(call) = peel(expression)
                && is_accessor(&call.method) =>
            {
                self.accessed(call, setup)
            }
            None => self.locate(expression, setup),
        }
    }

    /// As [`locate_referent`](Self::locate_referent), where the host calls `index_mut`.
    pub fn locate_mutably(&mut self, expression: &Expr, setup: &mut TokenStream) -> syn::Result<Located> {
        let located = self.locate_referent(expression, setup)?;
        let holder = located.holder.clone();
        Ok(self.reindexed(located, expression, &quote!(mutably(#holder.to_read())), setup))
    }

    /// What `step` makes of the place of `expression`, if that has an index.
    pub fn reindexed(
        &mut self,
        located: Located,
        expression: &Expr,
        step: &TokenStream,
        setup: &mut TokenStream,
    ) -> Located {
        let Some(start) = located.place.clone().filter(|_| !indices_of(expression).is_empty()) else {
            return located;
        };
        self.indexed((located, start), step, expression.span(), setup)
    }

    fn locate_variable(&mut self, variable: &UserVariable, span: Span, setup: &mut TokenStream) -> Located {
        let name = variable.at(span);
        let whole = Located {
            root: Some(variable.id),
            name: variable.written.unraw().to_string(),
            ..Located::variable(&name)
        };
        match variable.kind {
            VariableKind::Value { mutable } => Located { writable: mutable, ..whole },
            VariableKind::Closure => whole,
            VariableKind::Reference { mutable, referent } => {
                let holder = quote_spanned!(name.span()=> (*#name));
                let located = Located { holder, writable: mutable, ..whole };
                if referent == Referent::Elements { self.place_of(located, span, setup).0 } else { located }
            }
            // No region of an inner closure could carry it, so there it must not change.
            VariableKind::Untyped if variable.id < self.variables.outside_closure => {
                Located { holder: quote_spanned!(name.span()=> (*&#name)), root: None, ..whole }
            }
            VariableKind::Untyped => {
                self.variables.note_change(variable.id);
                whole
            }
            VariableKind::Captured { ref place, .. } => place.clone(),
            VariableKind::Stored => self.place_of(Located { writable: true, ..whole }, span, setup).0,
            VariableKind::Alias { ref place, mutable } => Located { writable: mutable, ..place.clone() },
        }
    }

    /// Whether it starts at a closure's parameter that has no type, and so may be a mutable reference.
    pub fn is_untyped(&self, located: &Located) -> bool {
        let is_root = |variable: &UserVariable| {
            Some(variable.id) == located.root && matches!(variable.kind, VariableKind::Untyped)
        };
        self.variables.in_scope().any(is_root)
    }

    /// The same place in a form that may be named more than once.
    pub fn stabilise(&mut self, located: Located, span: Span, setup: &mut TokenStream) -> Located {
        if located.origin != HolderKind::Computed {
            return located;
        }
        let (temporary, value) = (self.fresh("temporary", span), &located.holder);
        setup.extend(quote!(let mut #temporary = #value;));
        Located { holder: quote!(#temporary), origin: HolderKind::Temporary, ..located }
    }

    /// The same place, reached through a `TypedPlace`, and the variable that holds that.
    pub fn place_of(&mut self, located: Located, span: Span, setup: &mut TokenStream) -> (Located, Ident) {
        let mut located = self.stabilise(located, span, setup);
        let place = located.place.clone().unwrap_or_else(|| {
            let (place, holder, name) = (self.fresh("place", span), &located.holder, &located.name);
            setup.extend(quote_spanned!(span=> let #place = #holder.place_named(#name);));
            place
        });
        located.place = Some(place.clone());
        (located, place)
    }

    /// The part of `base` that `project` makes of a reference to it.
    pub fn part(
        &mut self,
        base: Located,
        (span, setup): (Span, &mut TokenStream),
        project: impl FnOnce(&TokenStream) -> TokenStream,
    ) -> Located {
        let Some(whole) = &base.place else { return base.projected(project) };
        let (place, name) = (self.fresh("place", span), self.fresh("whole", span));
        let part = project(&quote!(#name));
        setup.extend(quote_spanned!(span=> let #place = #whole.field(|#name| &#part);));
        base.with_place(&place)
    }

    pub fn field(&mut self, base: Located, member: &Member, setup: &mut TokenStream) -> Located {
        let (span, holder) = (member.span(), &base.holder);
        let Some(whole) = &base.place else {
            let name = format!("{}.{}", base.name, quote!(#member));
            return Located { holder: quote_spanned!(span=> #holder.#member), name, ..base };
        };
        let place = self.fresh("place", span);
        setup.extend(quote_spanned!(span=> let #place = #whole.field(|whole| &whole.#member);));
        base.with_place(&place)
    }

    fn range_step(&mut self, range: &ExprRange, span: Span) -> Lowered {
        let mut bound = |bound: &Option<Box<Expr>>, is_inclusive: bool| -> Lowered {
            let Some(bound) = bound else { return Ok(quote!(::core::option::Option::None)) };
            let (bound, past) =
                (self.expression(bound)?, is_inclusive.then(|| quote!(.saturating_add(__rt::literal(1)))));
            Ok(quote!(::core::option::Option::Some((#bound) #past)))
        };
        let (start, end) =
            (bound(&range.start, false)?, bound(&range.end, matches!(range.limits, RangeLimits::Closed(_)))?);
        Ok(quote_spanned!(span=> slice().range(#start, #end)))
    }

    /// Moves a variable to a cell if two of a call's arguments are parts of it, which Rust would not lend at once.
    pub fn allow_lending_twice<'a>(&mut self, arguments: impl IntoIterator<Item = &'a Expr>) {
        let mut lent = Vec::new();
        for mut argument in arguments {
            while let Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Index(syn::ExprIndex { expr, .. })
            | Expr::Field(syn::ExprField { base: expr, .. }) = peel(argument)
            {
                argument = expr;
            }
            if let Some(variable) = single_name(argument).and_then(|name| self.variables.find(name))
                && let VariableKind::Alias {
                    place: Located { holder, place: Some(_), root: Some(root), .. },
                    mutable: true,
                } = &variable.kind
            {
                lent.push((*root, holder.to_string(), variable.id));
            }
        }
        for (root, holder, id) in &lent {
            if lent.iter().any(|other| (&other.0, &other.1) == (root, holder) && other.2 != *id) {
                self.variables.capture(*root);
            }
        }
    }

    /// Notes that the code may write to `located`.
    pub fn note_change(&mut self, located: &Located) {
        if let Some(root) = located.root {
            self.variables.note_change(root);
        }
    }

    /// A statement that writes `value` to `located`.
    pub fn write(&mut self, located: &Located, value: &TokenStream, span: Span) -> TokenStream {
        self.note_change(located);
        let holder = &located.holder;
        match &located.place {
            Some(place) => quote_spanned!(span=> #holder.store_to(&#place, #value);),
            None => quote_spanned!(span=> #holder = __rt::assigned(#holder, #value);),
        }
    }

    /// An expression that runs `change` on a Rust place with the value of `located`, and keeps what it changes.
    pub fn modify(
        &mut self,
        located: &Located,
        span: Span,
        change: impl FnOnce(&TokenStream) -> TokenStream,
    ) -> TokenStream {
        self.note_change(located);
        let holder = &located.holder;
        let Some(place) = &located.place else { return change(holder) };
        let (old, new, result) =
            (self.fresh("old", span), self.fresh("new", span), self.fresh("result", span));
        let (read, changed) = (located.read(span), change(&quote!(#new)));
        quote_spanned!(span=> {
            let #old = #read;
            let mut #new = #old;
            let #result = #changed;
            #holder.store_changes(&#place, #old, #new);
            #result
        })
    }

    /// A shared reference to a copy of `located`, whose indices `setup` computes. An array is copied too if it is
    /// wanted `as_value`, and else may stay in memory.
    pub fn share(&self, located: &Located, as_value: bool, setup: &TokenStream, span: Span) -> TokenStream {
        let holder = &located.holder;
        let reference = match &located.place {
            Some(place) if as_value => quote_spanned!(span=> #place.share_value(#holder.to_read())),
            Some(place) => quote_spanned!(span=> #place.share(#holder.to_read())),
            None => quote_spanned!(span=> __rt::Borrowed(&#holder).kept()),
        };
        if setup.is_empty() { reference } else { quote!(({ #setup #reference })) }
    }

    /// A mutable reference to `located`, whose indices `setup` computes.
    pub fn lend(&mut self, located: &Located, setup: &TokenStream, span: Span) -> TokenStream {
        let holder = &located.holder;
        self.note_change(located);
        let lender = match located.origin {
            HolderKind::Temporary => quote!(__rt::Lender::Owned(::std::boxed::Box::new(#holder))),
            _ => quote!(__rt::Lender::Unique(#holder.storage_mut())),
        };
        match &located.place {
            Some(place) => quote_spanned!(span=> &mut *({ #setup #place.lend(#lender) })),
            None if setup.is_empty() => quote_spanned!(span=> &mut #holder),
            None => quote_spanned!(span=> &mut ({ #setup #holder })),
        }
    }

    /// `target = value`, where the target may be a tuple or an array of places.
    pub fn assign(&mut self, target: &Expr, value: &TokenStream) -> Lowered {
        let (span, mut setup) = (target.span(), TokenStream::new());
        let (parts, is_tuple) = match peel(target) {
            Expr::Infer(_) => return Ok(setup),
            Expr::Tuple(tuple) => (&tuple.elems, true),
            Expr::Array(array) => (&array.elems, false),
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => {
                return unsupported(
                    target,
                    "device code cannot assign to this pattern; assign each field by itself",
                );
            }
            _ if self.known_reference(target).is_some() => {
                return unsupported(
                    target,
                    "in device code only a shared reference in a `let mut` can be reassigned; keep an index instead",
                );
            }
            _ => {
                let located = self.locate(target, &mut setup)?;
                let write = self.write(&located, value, span);
                return Ok(quote!(#setup #write));
            }
        };
        let part = |(position, part)| {
            let position = syn::Index::from(position);
            self.assign(part, &if is_tuple { quote!(#value.#position) } else { quote!(#value[#position]) })
        };
        parts.iter().enumerate().map(part).collect()
    }
}
