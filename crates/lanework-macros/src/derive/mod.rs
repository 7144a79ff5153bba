//! `#[derive(DeviceValue)]`. Beside `Name` it defines `NameStaged`, which has a `Val` for each number.

mod common;
mod data_enum;
mod hiding;
mod plain_enum;
mod purity;
mod record;
mod slices;
mod standard;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Type};

use crate::surroundings::expect_derive;
use crate::tokens::any_ident;
use crate::types::{Types, has_reference, peel, type_arguments, type_name};

pub fn expand(item: &DeriveInput) -> syn::Result<TokenStream> {
    let (mut item, mut errors) = (item.clone(), TokenStream::new());
    let (types, visibility) = (Types::default().with(&item.generics), &item.vis);
    let fields: Vec<_> = match &mut item.data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => data.variants.iter_mut().flat_map(|variant| &mut variant.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    // rustc is silent about all that involves a type that has an error in it, so each such field gets only that one.
    for (position, field) in fields.into_iter().enumerate() {
        let known = if types.is_generic(&field.ty) { Ok(()) } else { expect_values(&field.ty) };
        let Err(error) = known.and_then(|()| slices::stage_field(&field.ty, &types)) else { continue };
        if types.has_parameter(&field.ty) || has_reference(&field.ty) {
            return Err(error);
        }
        let (name, error) = (format_ident!("__Refused{}{position}", item.ident), error.into_compile_error());
        errors.extend(quote!(#visibility type #name = [(); #error];));
        field.ty = syn::parse_quote!(#name);
    }
    of_values(&item).map(|items| quote!(#errors #items))
}

/// Refuses a type that is known to lack the derive, or has such a part.
fn expect_values(ty: &Type) -> syn::Result<()> {
    match (peel(ty), type_name(ty)) {
        (Type::Array(array), _) => expect_values(&array.elem),
        (Type::Tuple(tuple), _) => tuple.elems.iter().try_for_each(expect_values),
        (Type::Path(path), Some(name)) if name == "Option" => {
            type_arguments(&path.path).try_for_each(expect_values)
        }
        (_, name) => name.map_or(Ok(()), expect_derive),
    }
}

fn of_values(item: &DeriveInput) -> syn::Result<TokenStream> {
    match &item.data {
        Data::Struct(data) => {
            refuse_repr(item, "packed", "a device needs aligned fields; remove `packed`")?;
            record::expand(item, &data.fields)
        }
        Data::Enum(data) => {
            refuse_repr(
                item,
                "align",
                "an enum for a device cannot have `align`; put it in an aligned struct",
            )?;
            if let Some(lifetime) = item.generics.lifetimes().next() {
                return Err(Error::new_spanned(
                    lifetime,
                    "an enum for a device cannot borrow; hold a value or an index",
                ));
            }
            let is_plain = data.variants.iter().all(|variant| matches!(variant.fields, syn::Fields::Unit));
            if is_plain { plain_enum::expand(item, data) } else { data_enum::expand(item, data) }
        }
        Data::Union(data) => Err(Error::new_spanned(
            data.union_token,
            "a union cannot be a `DeviceValue`; use `to_bits` and `from_bits`",
        )),
    }
}

fn refuse_repr(item: &DeriveInput, word: &str, message: &str) -> syn::Result<()> {
    let has_word = |attribute: &&syn::Attribute| {
        attribute.path().is_ident("repr") && any_ident(attribute, &|ident| ident == word)
    };
    item.attrs.iter().find(has_word).map_or(Ok(()), |attribute| Err(Error::new_spanned(attribute, message)))
}
