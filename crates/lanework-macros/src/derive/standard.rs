//! Rust's derivable traits, for a staged type. Each goes field by field if the user's type is seen to derive it, and
//! else through the `impl` as it is written; see `derived` in `lanework-stage`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::DeriveInput;

use super::common::Derivation;
use crate::surroundings::{derived_traits, is_cloned_by_copy};

/// The traits that a type is seen to derive.
pub struct Derives(Vec<String>);

/// Expressions that compare some fields of `a` and `b` in turn, as `PartialEq`, `PartialOrd` and `Ord` do.
pub fn by_fields(fields: &[TokenStream]) -> [TokenStream; 3] {
    let equal = quote!(::core::option::Option::Some(::core::cmp::Ordering::Equal));
    let order = |method: TokenStream| {
        fields.iter().rfold(equal.clone(), |later, field| {
            quote!(match __rt::Both(&a.#field, &b.#field).#method() { #equal => #later, unequal => unequal })
        })
    };
    let equality = quote!(true #(&& __rt::Both(&a.#fields, &b.#fields).equal_fields())*);
    [equality, order(quote!(ordered_fields)), order(quote!(ranked_fields))]
}

/// A method that compares, and gives a `result`.
fn comparison(method: &str, result: &TokenStream, body: &TokenStream) -> TokenStream {
    let method = format_ident!("{method}");
    quote!(#[track_caller] fn #method(&self, other: &Self) -> #result { let (a, b) = (self, other); #body })
}

/// Such methods, which each call the `impl` of `plain`.
fn written_comparisons(plain: &TokenStream, methods: &[&str], result: &TokenStream) -> TokenStream {
    let written = |method: &&str| {
        let name = format_ident!("{method}");
        comparison(method, result, &quote!(__rt::WrittenFor::<#plain>::#name(*a, *b)))
    };
    methods.iter().map(written).collect()
}

impl Derives {
    pub fn of(item: &DeriveInput) -> Self {
        Self(derived_traits(item))
    }

    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|own| own == name)
    }

    /// The items of `Stageable` that tell of the user's `impl`s: for the user's type, and for the staged one.
    pub fn stageable_items(&self) -> [TokenStream; 2] {
        [quote!(__rt::may_override::<Self>(method)), quote!(true)].map(|answer| {
            let overrides =
                (!self.has("Ord")).then(|| quote!(fn overrides(method: &str) -> bool { #answer }));
            quote!(const IS_USERS: bool = true; #overrides)
        })
    }

    /// The methods of a staged `Ord` that would otherwise branch.
    pub fn extremes(&self, plain: &TokenStream) -> TokenStream {
        let method = |(name, others): (&str, TokenStream)| {
            let (method, provided) = (format_ident!("{name}"), format_ident!("provided_{name}"));
            let parameters = Vec::from_iter(others);
            let callee = if self.has("Ord") {
                quote!(__rt::standard::#provided)
            } else {
                quote!(__rt::WrittenFor::<#plain>::#method)
            };
            quote!(#[track_caller] fn #method(self #(, #parameters: Self)*) -> Self { #callee(self #(, #parameters)*) })
        };
        [("min", quote!(other)), ("max", quote!(other)), ("clamp", quote!(min max))]
            .into_iter()
            .map(method)
            .collect()
    }

    /// The `clone_from` of the staged type of `plain`, unless it is surely the provided one.
    pub fn clone_from(&self, item: &DeriveInput, plain: &TokenStream) -> Option<TokenStream> {
        (!self.has("Clone") && !is_cloned_by_copy(&item.ident)).then(|| {
            quote! {
                #[track_caller]
                fn clone_from(&mut self, source: &Self) {
                    __rt::WrittenFor::<#plain>(::core::marker::PhantomData).expect_provided_clone_from();
                    *self = ::core::clone::Clone::clone(source);
                }
            }
        })
    }

    /// The items of `Clone` for the staged struct, which has those `members`.
    pub fn cloning(&self, item: &DeriveInput, plain: &TokenStream, members: &[TokenStream]) -> TokenStream {
        let clone_from = self.clone_from(item, plain);
        let body = if clone_from.is_some() {
            quote!(__rt::WrittenFor::<#plain>(::core::marker::PhantomData).clone_of(*self))
        } else if !self.has("Clone") || self.has("Copy") && item.generics.type_params().next().is_none() {
            // Rust's derive takes the same shortcut.
            quote!(*self)
        } else {
            quote!(Self { #(#members: ::core::clone::Clone::clone(&self.#members),)* ..*self })
        };
        quote!(#[track_caller] fn clone(&self) -> Self { #body } #clone_from)
    }
}

impl Derivation<'_> {
    /// The traits that the staged struct has if the user's type has them, given what [`by_fields`] gives.
    pub fn derivable(&self, [equality, order, rank]: &[TokenStream; 3]) -> TokenStream {
        let plain = self.plain();
        // With a lifetime, a bound that the type does not meet is no error.
        let header = |name: &str, supertraits: TokenStream| {
            let (params, name) =
                (self.stored.iter().filter(|_| self.derives.has(name)), format_ident!("{name}"));
            let (name, params) = (quote!(::core::cmp::#name), Vec::from_iter(params));
            let predicates =
                quote!(for<'any> #plain: #name, for<'any> Self: #supertraits, #(#params: #name,)*);
            self.header(&self.bounded, name, predicates)
        };
        let (partial_eq, default) =
            (header("PartialEq", quote!(::core::marker::Sized)), quote!(::core::default::Default));
        let [eq, partial_ord] = ["Eq", "PartialOrd"].map(|name| header(name, quote!(::core::cmp::PartialEq)));
        let ord = header("Ord", quote!(::core::cmp::Eq + ::core::cmp::PartialOrd));
        let default = self.header(&self.bounded, default.clone(), quote!(for<'any> #plain: #default));
        let methods = |name: &str, (required, result): (&str, TokenStream), derived, provided: &[&str]| {
            if self.derives.has(name) {
                return comparison(required, &result, derived);
            }
            let required = written_comparisons(&plain, &[required], &result);
            [required, written_comparisons(&plain, provided, &quote!(bool))].into_iter().collect()
        };
        let ordering = quote!(::core::cmp::Ordering);
        let rank = quote!((#rank).unwrap_or(#ordering::Equal));
        let equality = methods("PartialEq", ("eq", quote!(bool)), equality, &["ne"]);
        let partial_cmp = ("partial_cmp", quote!(::core::option::Option<#ordering>));
        let order = methods("PartialOrd", partial_cmp, order, &["lt", "le", "gt", "ge"]);
        let (rank, extremes) = (methods("Ord", ("cmp", ordering), &rank, &[]), self.derives.extremes(&plain));
        quote! {
            #default {
                fn default() -> Self {
                    __rt::convert(<#plain as ::core::default::Default>::default())
                }
            }

            #partial_eq { #equality }
            #eq {}
            #partial_ord { #order }
            #ord { #rank #extremes }
        }
    }
}
