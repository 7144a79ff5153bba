//! Bounds by a trait of the user's that has no `#[device]`. Such a trait cannot tell rustc what to say of a staged type
//! that lacks it, so a twin asks for a subtrait that can.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{
    File, Generics, ImplItem, ImplItemFn, ItemImpl, Path, Signature, TraitBound, Type, WherePredicate,
    parse_quote,
};

use crate::generics::{add_predicates, bounds};
use crate::surroundings::{Meaning, meaning};
use crate::tokens::{allow_lints, same};

/// Such traits, each with its subtrait.
#[derive(Default)]
struct Subtraits(Vec<(Path, Ident)>);

impl Subtraits {
    /// Of the failures of one bound at a call, rustc tells only the first that it meets, which would be that of the
    /// function as written. It takes these apart before it knows their types, and so meets them earlier.
    fn first_bounds(&self, generics: &Generics) -> Vec<WherePredicate> {
        let first = |(ty, bound): (Type, _)| {
            let (_, subtrait) = self.0.iter().find(|(_, subtrait)| same(subtrait, bound))?;
            let wrapper = wrapper_of(subtrait);
            Some(parse_quote!(::core::marker::PhantomData<#ty>: #wrapper))
        };
        bounds(generics).into_iter().filter_map(first).collect()
    }
}

/// The trait that a `PhantomData` has if its argument has `subtrait`.
fn wrapper_of(subtrait: &Ident) -> Ident {
    format_ident!("{subtrait}Inside")
}

impl Visit<'_> for Subtraits {
    fn visit_trait_bound(&mut self, bound: &TraitBound) {
        static DEFINED: AtomicUsize = AtomicUsize::new(0);
        if let Some(last) = bound.path.segments.last()
            && last.arguments.is_none()
            && meaning(&last.ident) == Some(Meaning::Trait(None))
            && !self.0.iter().any(|(known, _)| same(known, &bound.path))
        {
            let name = format_ident!("__Marked{}{}", last.ident, DEFINED.fetch_add(1, Relaxed));
            self.0.push((bound.path.clone(), name));
        }
        visit::visit_trait_bound(self, bound);
    }
}

impl VisitMut for Subtraits {
    fn visit_trait_bound_mut(&mut self, bound: &mut TraitBound) {
        match self.0.iter().find(|(known, _)| same(known, &bound.path)) {
            Some((_, subtrait)) => bound.path = subtrait.clone().into(),
            None => visit_mut::visit_trait_bound_mut(self, bound),
        }
    }
}

/// Puts the subtraits in the signatures of inherent functions.
struct TwinSignatures<'a>(&'a mut Subtraits);

impl VisitMut for TwinSignatures<'_> {
    fn visit_item_impl_mut(&mut self, block: &mut ItemImpl) {
        for item in block.items.iter_mut().filter(|_| block.trait_.is_none()) {
            let ImplItem::Fn(ImplItemFn { sig, .. }) = item else { continue };
            self.0.visit_generics_mut(&mut sig.generics);
            let first = self.0.first_bounds(&sig.generics);
            add_predicates(&mut sig.generics, first);
            sig.inputs.iter_mut().for_each(|input| self.0.visit_fn_arg_mut(input));
        }
    }
}

/// The `items` that hold the twins of some functions, with subtraits for such bounds of their `signatures`.
pub fn explained<'a>(
    signatures: impl IntoIterator<Item = &'a Signature>,
    items: TokenStream,
) -> syn::Result<TokenStream> {
    let mut subtraits = Subtraits::default();
    for signature in signatures {
        subtraits.visit_generics(&signature.generics);
        signature.inputs.iter().for_each(|input| subtraits.visit_fn_arg(input));
    }
    if subtraits.0.is_empty() {
        return Ok(items);
    }
    let (mut items, allow): (File, _) = (syn::parse2(items)?, allow_lints());
    TwinSignatures(&mut subtraits).visit_file_mut(&mut items);
    let definitions = subtraits.0.iter().map(|(path, subtrait)| {
        let name = &path.segments[path.segments.len() - 1].ident;
        let message = format!("device code cannot use `{name}` of this type: it has no twin");
        let note = format!("mark the trait `{name}` and its `impl` with `#[device]`");
        let words = quote!(#[diagnostic::on_unimplemented(message = #message, label = "no `#[device]` twin", note = #note)]);
        let (wrapper, generics) = (wrapper_of(subtrait), quote!(<T: #path + ?::core::marker::Sized>));
        quote! {
            #allow #words #[doc(hidden)] pub trait #subtrait: #path {}
            #allow #words #[doc(hidden)] pub trait #wrapper {}
            #[diagnostic::do_not_recommend] impl #generics #subtrait for T {}
            #[diagnostic::do_not_recommend] impl #generics #wrapper for ::core::marker::PhantomData<T> {}
        }
    });
    Ok(quote!(#items #(#definitions)*))
}
