//! `#[derive(DeviceValue)]`. Beside `Name` it defines `NameStaged`, which has a `Val` for each number.

mod plain_enum;
mod purity;
mod record;

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Data, DeriveInput, Error};

use crate::tokens::any_ident;

pub fn expand(item: &DeriveInput) -> syn::Result<TokenStream> {
    if let Some(lifetime) = item.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a `DeviceValue` cannot borrow; pass each slice as an argument of its own",
        ));
    }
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
            plain_enum::expand(item, data)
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

/// What ties a type without generics to its staged type.
fn link_concrete(name: &Ident, staged: &Ident) -> TokenStream {
    quote! {
        impl ::lanework::Symbolic for #staged {
            type Plain = #name;
        }

        impl ::lanework::__private::PassAs<#name> for #staged {
            fn pass(self, position: usize) -> #name {
                ::lanework::__private::pass_as_plain::<#name>(self, position)
            }
        }
    }
}
