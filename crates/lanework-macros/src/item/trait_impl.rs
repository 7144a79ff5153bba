//! `#[device] impl Trait for Type { .. }`: the trait is implemented for the staged type too.
//!
//! In that `impl`, the self type, the trait's arguments and the associated types are staged. Any other type in a
//! signature was fixed by the trait and stays; run-time values get through it by a handover.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, ImplItem, ImplItemFn, ItemImpl, Path, Type, parse_quote};

use super::inherent::referent;
use super::self_type::{self, Derived, associated_types, sibling_name, spell_out};
use super::{bridge, shadowing};
use crate::generics::{type_params, with_value_bounds};
use crate::tokens::{allow_lints, cfg_attributes};
use crate::types::{Types, type_arguments};

/// Traits whose methods only name a part of the value, which needs no staging.
const PROJECTIONS: [&str; 4] = ["Index", "IndexMut", "Deref", "DerefMut"];

pub fn expand(block: &ItemImpl) -> syn::Result<TokenStream> {
    let Some((_, written, _)) = &block.trait_ else { unreachable!("the caller saw a trait") };
    let (trait_path, types): (Path, _) = (spell_out(written, block)?, Types::default().with(&block.generics));
    let projects =
        trait_path.segments.last().is_some_and(|last| PROJECTIONS.iter().any(|name| last.ident == name));
    let (mut original, mut items, mut siblings) = (block.clone(), Vec::new(), Vec::new());
    let subjects = shadowing::subjects(block, &types)?;
    for item in &mut original.items {
        items.push(item.clone());
        let (ImplItem::Fn(function), Some(ImplItem::Fn(staged))) = (item, items.last_mut()) else { continue };
        if projects {
            continue;
        }
        let twin = self_type::twin(function, block)?;
        let is_shadowed = shadowing::has_inherent(&subjects, &function.sig.ident);
        if !twin.has_receiver() && type_arguments(&trait_path).next().is_none() {
            let (conditions, name) = (cfg_attributes(&function.attrs), function.sig.ident.to_string());
            let guard = quote!(if #is_shadowed { ::lanework::__private::refuse_shadowed(#name) });
            let sibling = twin.define(&parse_quote!(pub), &sibling_name(&function.sig.ident), Some(guard));
            siblings.push(quote!(#(#conditions)* #sibling));
        }
        let (given, _) = bridge::name_parameters(&mut staged.sig);
        let claim = bridge::claim(&twin);
        let call =
            bridge::call(&twin, &given, &quote!(#claim.unless_shadowed(#is_shadowed)), &twin.closure())?;
        staged.attrs.push(parse_quote!(#[track_caller]));
        staged.block = parse_quote!({ ::lanework::__private::note_caller(); #call });
        bridge::add_prologue(
            &mut function.sig,
            &mut function.block,
            &twin,
            Some((&block.generics, &claim)),
            &twin.closure(),
        )?;
    }

    let generics = with_value_bounds(&block.generics, &type_params(&block.generics));
    let (where_clause, allow, mut added) = (&generics.where_clause, allow_lints(), TokenStream::new());
    for mut restage in variants(block, &trait_path, &types, projects)? {
        let (mut trait_path, mut self_ty, mut items) =
            (trait_path.clone(), (*block.self_ty).clone(), items.clone());
        restage.visit_path_mut(&mut trait_path);
        restage.visit_type_mut(&mut self_ty);
        for item in &mut items {
            restage.item(item, block)?;
        }
        let header = quote!(#allow impl #generics #trait_path for #self_ty #where_clause);
        added.extend(shadowing::implement(&header, &items, &trait_path, &subjects));
    }
    if let Some(Derived { own, .. }) = Derived::new(&block.self_ty, &types)?.filter(|_| !siblings.is_empty())
    {
        added.extend(quote!(#allow impl #generics #own #where_clause { #(#siblings)* }));
    }
    Ok(quote!(#original #added))
}

/// Replaces some types by their staged forms, wherever they stand.
struct Restage(Vec<(String, Type)>);

fn spelling(ty: &Type) -> String {
    quote!(#ty).to_string().replace(" :: <", " <")
}

impl VisitMut for Restage {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let spelled = spelling(ty);
        match self.0.iter().find(|(from, _)| *from == spelled) {
            Some((_, staged)) => *ty = staged.clone(),
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}

impl Restage {
    fn item(&mut self, item: &mut ImplItem, block: &ItemImpl) -> syn::Result<()> {
        match item {
            ImplItem::Type(definition) => self.visit_type_mut(&mut definition.ty),
            ImplItem::Fn(ImplItemFn { sig, .. }) => {
                for input in &mut sig.inputs {
                    if let FnArg::Typed(typed) = input {
                        self.visit_type_mut(&mut typed.ty);
                    }
                }
                self.visit_return_type_mut(&mut sig.output);
            }
            ImplItem::Const(constant) => {
                let (self_ty, trait_path, name) =
                    (&block.self_ty, block.trait_.as_ref().map(|(_, path, _)| path), &constant.ident);
                let trait_path = spell_out::<Path>(&parse_quote!(#trait_path), block)?;
                constant.expr = parse_quote!(<#self_ty as #trait_path>::#name);
            }
            _ => {}
        }
        Ok(())
    }
}

/// One rewriting for each staged `impl`. They differ in how they name the user's own type in the header.
fn variants(block: &ItemImpl, trait_path: &Path, types: &Types, projects: bool) -> syn::Result<Vec<Restage>> {
    let header = [&*block.self_ty].into_iter().chain(type_arguments(trait_path)).map(referent);
    let count = if projects { 1 } else { usize::MAX };
    let header: Vec<_> = header.filter(|ty| !types.is_constant(ty)).take(count).collect();
    let mut staged = Vec::new();
    for ty in header.iter().copied().chain(associated_types(block).map(|(_, ty)| ty)) {
        if !crate::tokens::any_ident(ty, &|ident| ident == "Self") {
            staged.push((spelling(ty), types.stage(ty)?));
        }
    }
    for &subject in &header {
        let Some(derived) = Derived::new(subject, types)? else { continue };
        let has_concrete_operand = types.is_generic(subject) && header.iter().any(|ty| !types.is_generic(ty));
        let own = (derived.own_differs || has_concrete_operand).then_some(derived.own);
        let naming = |path: Path| {
            Restage([(spelling(subject), parse_quote!(#path))].into_iter().chain(staged.clone()).collect())
        };
        return Ok([derived.staged].into_iter().chain(own).map(naming).collect());
    }
    // The user's own trait for a number. If that is generic, the `impl` as written covers symbolic ones.
    Ok(header.iter().any(|ty| !types.is_generic(ty)).then_some(Restage(staged)).into_iter().collect())
}
