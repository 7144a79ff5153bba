//! `#[device] trait Name: DeviceValue { .. }`, which stages the bodies of the trait's provided methods.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{Error, GenericParam, ItemTrait, TraitItem, TraitItemFn, TypeParam};

use super::own_calls::qualified;
use super::twin::Twin;
use super::{bridge, shadowing};
use crate::generics::is_value;
use crate::types::Types;

pub fn expand(definition: &ItemTrait) -> syn::Result<TokenStream> {
    // In a trait, `Self` is one more type parameter.
    let (this, mut generics) = (Ident::new("Self", Span::call_site()), definition.generics.clone());
    let bounds = definition.supertraits.clone();
    generics.params.push(GenericParam::Type(TypeParam { bounds, ..this.clone().into() }));
    let (types, mut staged) = (Types::default().with(&generics), definition.clone());
    let methods = definition.items.iter().filter_map(|item| match item {
        TraitItem::Fn(function) => function.sig.receiver().and(Some(&function.sig.ident)),
        _ => None,
    });
    let methods: Vec<_> = methods.collect();
    let mut provided = Vec::new();
    for item in &mut staged.items {
        let TraitItem::Fn(TraitItemFn { sig, default: Some(body), .. }) = item else { continue };
        if !is_value(&generics, &this) {
            let message = format!(
                "for its provided methods to run on a device, write `trait {}: DeviceValue`",
                definition.ident
            );
            return Err(Error::new_spanned(&definition.ident, message));
        }
        let label = format!("{}::{}", definition.ident, sig.ident);
        let twin = Twin::new(sig, &qualified(body, &definition.ident, &methods), &types, label)?;
        let (claim, is_shadowed) = (bridge::claim(&twin), shadowing::of_provided(definition, &sig.ident));
        let claim = quote!(#claim.unless_shadowed(#is_shadowed));
        bridge::add_prologue(sig, body, &twin, Some((&generics, &claim)), &twin.closure())?;
        provided.push(sig.ident.clone());
    }
    Ok(shadowing::define(staged, &provided))
}
