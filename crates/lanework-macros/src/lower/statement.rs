//! Blocks and `let`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprCall, Item, Local, Pat, PatIdent, Stmt, Type};

use super::configuration::refuse_conditional_compilation;
use super::flow::Arm;
use super::pattern::Scrutinee;
use super::syntax::{
    Indexing, borrows_mutably, copy_of_closure, indexing, is_sequence, is_typed_by_use, may_keep_closure,
    peel, statement_diverges,
};
use super::variables::{Referent, VariableKind};
use super::{Lowered, Lowerer, unsupported};
use crate::surroundings::is_accessor;
use crate::tokens::any_ident;
use crate::types::type_name;

/// The name of the function, if `call` declares shared memory.
pub fn shared_memory(call: &ExprCall) -> Option<&syn::Ident> {
    let Expr::Path(path) = peel(&call.func) else { return None };
    let mut names = path.path.segments.iter().rev().map(|segment| &segment.ident);
    let name = names.next().filter(|name| *name == "shared" || *name == "dynamic_shared")?;
    (call.args.is_empty() && names.next().is_none_or(|module| module == "block")).then_some(name)
}

/// The type that a pattern tells, which Rust would take from it.
fn shape_of(pattern: &Pat) -> Option<TokenStream> {
    let (Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. })) = pattern else {
        return None;
    };
    let (count, blanks) = (elems.len(), elems.iter().map(|_| quote!(_)));
    let shape = if matches!(pattern, Pat::Tuple(_)) { quote!((#(#blanks,)*)) } else { quote!([_; #count]) };
    (!elems.iter().any(|it| matches!(it, Pat::Rest(_)))).then_some(shape)
}

/// The items of a block, with the attribute or the derive on each that its statements use, directly or not.
fn nested_items(block: &Block) -> Vec<Item> {
    struct PathSearch(Vec<syn::Ident>);

    impl Visit<'_> for PathSearch {
        fn visit_item(&mut self, _: &Item) {}

        fn visit_path(&mut self, path: &syn::Path) {
            self.0.push(path.segments[0].ident.clone());
            visit::visit_path(self, path);
        }
    }

    let of_statement =
        |statement: &Stmt| if let Stmt::Item(item) = statement { Some(item.clone()) } else { None };
    let (mut items, mut used) =
        (Vec::from_iter(block.stmts.iter().filter_map(of_statement)), PathSearch(Vec::new()));
    if !items.is_empty() {
        used.visit_block(block);
    }
    while let Some(name) = used.0.pop() {
        for item in &mut items {
            let (attributes, mark) = match item {
                Item::Fn(function) if function.sig.ident == name => (&mut function.attrs, "device"),
                Item::Impl(block) if block.trait_.is_none() && type_name(&block.self_ty) == Some(&name) => {
                    (&mut block.attrs, "device")
                }
                Item::Struct(syn::ItemStruct { attrs, ident, .. })
                | Item::Enum(syn::ItemEnum { attrs, ident, .. })
                    if *ident == name =>
                {
                    (attrs, "DeviceValue")
                }
                _ => continue,
            };
            if !attributes.iter().any(|it| any_ident(it, &|word| word == mark)) {
                attributes.push(if mark == "device" {
                    syn::parse_quote!(#[::lanework::device])
                } else {
                    syn::parse_quote!(#[derive(::lanework::DeviceValue)])
                });
                visit::visit_item(&mut used, item);
            }
        }
    }
    items
}

impl Lowerer {
    pub fn block(&mut self, block: &Block) -> Lowered {
        let mark = self.variables.mark();
        let items = nested_items(block);
        let (mut code, outer_guards) = (TokenStream::new(), std::mem::take(&mut self.guards));
        for (position, statement) in block.stmts.iter().enumerate() {
            let later = &block.stmts[position + 1..];
            let (value, semicolon) = match statement {
                Stmt::Item(_) => continue,
                Stmt::Local(local) => {
                    let keeps = local.init.as_ref().is_some_and(|init| may_keep_closure(&init.expr));
                    let outer = std::mem::replace(&mut self.closures_may_last, keeps);
                    let code = self.local(local, later)?;
                    self.closures_may_last = outer;
                    (code, false)
                }
                Stmt::Expr(Expr::MethodCall(call), Some(_)) if !is_accessor(&call.method) => {
                    (self.method_call(call, true)?, true)
                }
                Stmt::Expr(value, semicolon) => {
                    (self.expression(value)?, semicolon.is_some() || !later.is_empty())
                }
                Stmt::Macro(call) => {
                    (self.macro_call(&call.mac)?, call.semi_token.is_some() || !later.is_empty())
                }
            };
            refuse_conditional_compilation(statement)?;
            code.extend(if semicolon { quote!(let _ = #value;) } else { value });
            if statement_diverges(statement) {
                break;
            }
        }
        self.variables.release(mark);
        let guards = std::mem::replace(&mut self.guards, outer_guards);
        Ok(quote_spanned!(block.span()=> { #(#items)* #guards #code }))
    }

    fn local(&mut self, local: &Local, later: &[Stmt]) -> Lowered {
        let (pattern, written) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            pattern => (pattern, None),
        };
        let simple = match pattern {
            Pat::Ident(binding) if binding.subpat.is_none() && binding.by_ref.is_none() => Some(binding),
            _ => None,
        };
        let Some(init) = &local.init else { return self.deferred(pattern, written) };
        let mut setup = TokenStream::new();
        if let Some((_, otherwise)) = &init.diverge {
            let subject = self.subject(&init.expr, borrows_mutably(pattern), &mut setup)?;
            let matched = self.matched(pattern, subject)?;
            let check =
                self.branch(local.span(), &matched.test(), |_| Ok(Arm::unit()), |this| this.arm(otherwise))?;
            let (places, bindings) = (&matched.setup, self.declare_bindings(&matched));
            return Ok(quote!(#setup #places let () = #check; #bindings));
        }
        if let Some(binding) = simple
            && let Some(stored) = self.stored(binding, written, &init.expr, later)?
        {
            return Ok(stored);
        }
        if let Some(chosen) = self.chosen_reference(pattern, &init.expr)? {
            return Ok(chosen);
        }
        if let Some(halves) = self.split_in_halves(pattern, &init.expr)? {
            return Ok(halves);
        }
        if let Some(binding) = simple.filter(|_| self.is_closure(&init.expr)) {
            let (value, annotation) = (self.expression(&init.expr)?, self.annotation(written)?);
            // Its copies would share the cells that it has taken.
            if let Some(copy) =
                copy_of_closure(&binding.ident, later).filter(|_| any_ident(&value, &|it| it == "moved_cell"))
            {
                return unsupported(
                    copy,
                    "device code cannot copy a `move` closure that has changing variables; pass `&mut` of it",
                );
            }
            let name = self.variables.declare(&binding.ident, VariableKind::Closure);
            return Ok(quote!(let #name #annotation = #value;));
        }
        // A reference that is reassigned, or is to a literal that its type decides, must be a value.
        let is_typed_literal = written.is_some()
            && matches!(peel(&init.expr), Expr::Reference(it) if matches!(*it.expr, Expr::Array(_)));
        let is_value = self.known_reference(&init.expr) == Some(false)
            && simple.is_some_and(|it| it.mutability.is_some() || is_typed_literal);
        if self.is_reference(&init.expr) && !is_value
            || self.lends_in_tuple(&init.expr)
            || borrows_mutably(pattern)
        {
            let subject = self.subject(&init.expr, borrows_mutably(pattern), &mut setup)?;
            setup.extend(self.bind(pattern, subject)?);
            return Ok(setup);
        }
        let (value, annotation) = (self.expression(&init.expr)?, self.annotation(written)?);
        if let Some(binding) = simple {
            let code = self.bind_value(binding, &quote!(#annotation = #value));
            let is_iterator = is_sequence(&init.expr) && !matches!(peel(&init.expr), Expr::Range(_));
            if is_iterator && self.variables.last_if_captured().is_some() {
                let message = "device code cannot advance this iterator in a closure, or by `by_ref`; call `next` in a loop";
                return unsupported(binding, message);
            }
            return Ok(code);
        }
        let name = self.fresh("subject", pattern.span());
        let bindings = self.bind(pattern, Scrutinee::value(&name))?;
        let annotation = annotation
            .or_else(|| shape_of(pattern).filter(|_| is_typed_by_use(&init.expr)).map(|it| quote!(: #it)));
        let value = match pattern {
            Pat::Struct(syn::PatStruct { path, .. }) | Pat::TupleStruct(syn::PatTupleStruct { path, .. })
                if written.is_none() && is_typed_by_use(&init.expr) =>
            {
                let path = self.types.stage_owner(path)?;
                quote_spanned!(pattern.span()=> __rt::twin_like(|witness| { let #path { .. } = witness; }, #value))
            }
            _ => value,
        };
        Ok(quote!(let #name #annotation = #value; #bindings))
    }

    fn annotation(&self, written: Option<&Type>) -> syn::Result<Option<TokenStream>> {
        written.map(|ty| self.types.stage_trait_parameter(ty).map(|staged| quote!(: #staged))).transpose()
    }

    /// `let x;` gets a blank value, so that a branch can save it.
    fn deferred(&mut self, pattern: &Pat, written: Option<&Type>) -> Lowered {
        match (pattern, written) {
            (Pat::Ident(binding), _) => {
                let (binding, annotation) = (
                    PatIdent { mutability: Some(Default::default()), ..binding.clone() },
                    self.annotation(written)?,
                );
                Ok(self.bind_value(&binding, &quote_spanned!(binding.span()=> #annotation = __rt::blank())))
            }
            (Pat::Tuple(tuple), None) => {
                tuple.elems.iter().map(|element| self.deferred(element, None)).collect()
            }
            _ => unsupported(pattern, "device code needs a value here; or declare each variable by itself"),
        }
    }

    /// Declares shared memory, or a local array that may have to lie in memory.
    fn stored(
        &mut self,
        binding: &PatIdent,
        written: Option<&Type>,
        init: &Expr,
        later: &[Stmt],
    ) -> syn::Result<Option<TokenStream>> {
        let (label, span) = (binding.ident.unraw().to_string(), init.span());
        let (value, is_slice) = match peel(init) {
            Expr::Call(call) if let Some(function) = shared_memory(call) => {
                let callee = self.free_function(&call.func)?;
                (quote_spanned!(span=> #callee(#label)), function == "dynamic_shared")
            }
            Expr::Repeat(repeat) if binding.mutability.is_some() => {
                let unrolls = match indexing(&binding.ident, later) {
                    Indexing::Fixed => return Ok(None),
                    counted_or_free => counted_or_free == Indexing::Counted,
                };
                let (element, length) = (self.expression(&repeat.expr)?, &repeat.len);
                (
                    quote_spanned!(span=> __rt::StoredValue::<[_; #length]>::repeat(#label, #element, #unrolls)),
                    false,
                )
            }
            _ => return Ok(None),
        };
        let staged = written.map(|ty| self.types.stage_parameter(ty)).transpose()?;
        if is_slice {
            let name = self.variables.declare(
                &binding.ident,
                VariableKind::Reference { mutable: true, referent: Referent::Elements },
            );
            let ty = staged.unwrap_or_else(|| syn::parse_quote!(&mut dyn __rt::Slice<_>));
            let capture = self.capture_last();
            return Ok(Some(quote!(let #name: #ty = &mut #value; #capture)));
        }
        let (name, ty) = (
            self.variables.declare(&binding.ident, VariableKind::Stored),
            staged.map(|ty| quote!(: __rt::StoredValue<#ty>)),
        );
        let capture = self.capture_last();
        Ok(Some(quote!(let mut #name #ty = #value; #capture)))
    }
}
