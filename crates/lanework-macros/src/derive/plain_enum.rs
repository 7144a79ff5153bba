//! The derive for an enum without fields.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, DeriveInput, Error};

use super::standard::Derives;
use crate::names::staged_name;
use crate::tokens::allow_lints;

pub fn expand(item: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    let (name, visibility, staged, allow) = (&item.ident, &item.vis, staged_name(&item.ident), allow_lints());
    if data.variants.is_empty() {
        return Err(Error::new_spanned(
            name,
            "an enum without variants has no values; use a unit struct as a marker",
        ));
    }
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let (tag, link) = (quote!(__rt::Tag<#name>), super::common::link_concrete(name, &staged));
    let relations = |which: TokenStream, methods: &[&str]| -> TokenStream {
        let relation = |method: &&str| {
            let method = quote::format_ident!("{method}");
            quote! {
                #[track_caller]
                fn #method(&self, other: &Self) -> bool {
                    self.0.relates(other.0, <#name as ::core::cmp::#which>::#method)
                }
            }
        };
        methods.iter().map(relation).collect()
    };
    let equality = relations(quote!(PartialEq), &["eq", "ne"]);
    let order = relations(quote!(PartialOrd), &["lt", "le", "gt", "ge"]);
    let (derives, [is_hidden, _]) = (Derives::of(item), super::hiding::tests(item));
    let (extremes, clone_from) = (derives.extremes(&quote!(#name)), derives.clone_from(item, &quote!(#name)));
    let [_, written] = derives.stageable_items();
    Ok(quote! {
        #[doc(hidden)]
        #[derive(Copy, Debug)]
        #allow
        #visibility struct #staged(::lanework::__private::Tag<#name>);

        #allow
        const _: () = {
            use ::lanework::__private::{self as __rt, methods::*};

            impl __rt::Variants for #name {
                const ALL: &'static [Self] = &[#(Self::#variants),*];
                const SIGNED: bool = #((Self::#variants as i128) < 0)||*;

                #[inline]
                fn discriminant(&self) -> i128 {
                    __rt::Variants::same_variant(self) as i128
                }

                #[inline]
                fn same_variant(&self) -> Self {
                    match self { #(Self::#variants => Self::#variants,)* }
                }
            }

            // SAFETY: such an enum is stored as its discriminant, and only those of its variants are valid.
            unsafe impl __rt::Stageable for #name {
                type Staged = #staged;
                type Reach = __rt::ByValue;
                const SYMBOLIC: bool = false;
                const PLAIN: bool = false;
                const LEAVES: usize = <#tag as __rt::Stageable>::LEAVES;

                #[inline]
                fn write_bytes(&self, out: &mut [u8]) {
                    <#tag>::write_variant(self, out);
                }

                #[inline]
                fn is_valid(bytes: &[u8]) -> bool {
                    <#tag>::is_variant(bytes)
                }

                fn fields(base: usize, out: &mut ::std::vec::Vec<(u32, __rt::Type)>) {
                    <#tag as __rt::Stageable>::fields(base, out);
                }

                fn blank() -> Self {
                    __rt::Variants::same_variant(&<Self as __rt::Variants>::ALL[0])
                }

                fn visit(&mut self, visit: &mut dyn FnMut(&mut __rt::Node)) {
                    <#tag>::visit_variant(self, visit);
                }
            }

            // SAFETY: it is its one field.
            unsafe impl __rt::Stageable for #staged {
                type Staged = Self;
                ::lanework::__device_value_items!(Self(__rt::blank()); 0: #tag);
                #written
            }

            impl ::core::clone::Clone for #staged {
                #[track_caller]
                fn clone(&self) -> Self {
                    let cloning = __rt::WrittenFor::<#name>(::core::marker::PhantomData).cloning();
                    cloning.map_or(*self, |clone| Self(self.0.mapped(clone)))
                }

                #clone_from
            }

            // With a lifetime, a bound that the enum does not meet is no error.
            impl ::core::cmp::PartialEq for #staged where for<'any> #name: ::core::cmp::PartialEq {
                #equality
            }

            impl ::core::cmp::PartialOrd for #staged where for<'any> #name: ::core::cmp::PartialOrd {
                #[track_caller]
                fn partial_cmp(&self, other: &Self) -> ::core::option::Option<::core::cmp::Ordering> {
                    self.0.ordering(other.0, ::core::cmp::PartialOrd::partial_cmp)
                }

                #order
            }

            impl ::core::cmp::Eq for #staged where for<'any> #name: ::core::cmp::Eq {}

            impl ::core::cmp::Ord for #staged where for<'any> #name: ::core::cmp::Ord {
                #[track_caller]
                fn cmp(&self, other: &Self) -> ::core::cmp::Ordering {
                    let order = |a: &#name, b: &#name| ::core::option::Option::Some(::core::cmp::Ord::cmp(a, b));
                    self.0.ordering(other.0, order).unwrap_or(::core::cmp::Ordering::Equal)
                }

                #extremes
            }

            impl ::core::default::Default for #staged where for<'any> #name: ::core::default::Default {
                fn default() -> Self {
                    __rt::convert(<#name as ::core::default::Default>::default())
                }
            }

            impl __rt::SeparateTwin for #staged {
                const KIND: __rt::ReceiverKind = __rt::ReceiverKind::Separate;
                #is_hidden
            }

            impl<__Local> __rt::Counterpart<__Local> for #name {
                type Type = #staged;
                type Other = #staged;
            }

            impl __rt::HasTwin for #name {
                type Purity = __rt::Impure;
                type Twin = #staged;
            }

            impl __rt::Concrete for #name {}

            impl __rt::Castable for #staged {
                fn number(self) -> __rt::Node {
                    self.0.node()
                }
            }

            #link
        };
    })
}
