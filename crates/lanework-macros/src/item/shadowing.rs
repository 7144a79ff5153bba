//! Whether a type has a function of its own with the name of a trait's. Rust prefers that one, so staged code
//! must not fall back on the trait's when the other has no twin.
//!
//! The test takes both the type and the name, so it stands in the trait's `impl`.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{ItemImpl, Signature};

use super::self_type::DerivedType;
use crate::generics::{self, sample};
use crate::probe;
use crate::signatures::{parameter_types, result_of};
use crate::tokens::any_ident;
use crate::types::{Types, is_primitive, type_name, with_static_lifetimes};

/// The type of a trait's `impl`, as far as its own functions can be looked up.
pub enum ImplSubject {
    /// A struct or an enum of the user's, in both precisions.
    Derived([TokenStream; 2]),
    /// A number, or the two floats that a blanket `impl` may be for.
    Numbers([TokenStream; 2]),
    /// A struct with a parameter that no float can stand for.
    Bounded(TokenStream),
    /// One whose staged type has all of its methods.
    Foreign,
}

impl ImplSubject {
    pub fn of(block: &ItemImpl, types: &Types) -> syn::Result<Self> {
        let (ty, floats) = (&*block.self_ty, [quote!(f64), quote!(f32)]);
        let lasting = with_static_lifetimes(ty.clone());
        let samples = floats.clone().map(|float| sample(&lasting, &block.generics, &float));
        Ok(match (DerivedType::new(ty, types)?, samples) {
            (Some(_), [Some(double), Some(single)]) => Self::Derived([double, single]),
            (Some(_), _) => Self::Bounded(quote!(#ty)),
            _ if type_name(ty).is_some_and(is_primitive) => Self::Numbers([quote!(#ty), quote!(#ty)]),
            _ if is_blanket(block, types) => Self::Numbers(floats),
            _ => Self::Foreign,
        })
    }

    /// A `bool` expression: whether it has a function with no twin under the name `asked`, which is one of `names`.
    /// Unless the call `is_routed`, rustc chooses as on the host for a type that is its own twin.
    pub fn hides_any(&self, names: &[Ident], asked: &TokenStream, is_routed: bool) -> TokenStream {
        match self {
            Self::Derived(samples) if !is_routed => {
                let samples =
                    samples.clone().map(|sample| quote!(::lanework::__private::UnlessPure<#sample>));
                probe::has_inherent(&samples, names, asked)
            }
            Self::Derived(samples) | Self::Numbers(samples) => probe::has_inherent(samples, names, asked),
            Self::Bounded(_) | Self::Foreign => quote!(false),
        }
    }

    fn sampled(&self, name: &Ident, is_routed: bool) -> TokenStream {
        let spelled = name.to_string();
        self.hides_any(std::slice::from_ref(name), &quote!(#spelled), is_routed)
    }

    /// The same for a function of the `impl`, whose `signature` has `Self` spelled out.
    pub fn hides_written(&self, signature: &Signature, is_routed: bool) -> TokenStream {
        let (name, result, inputs) =
            (&signature.ident, result_of(signature), Vec::from_iter(parameter_types(signature)));
        match self {
            Self::Bounded(ty) if !any_ident(&quote!(#(#inputs)* #result), &|word| word == "impl") => {
                // The signature as written needs closures of plain numbers, which a twin has none of.
                if generics::type_params(&signature.generics)
                    .iter()
                    .any(|it| generics::is_closure(&signature.generics, it))
                {
                    return quote!(false);
                }
                let arguments = generics::arguments(&signature.generics, &[], generics::staged);
                quote!(::lanework::__private::is_inherent(|| {
                    let __found = <#ty>::#name::<#arguments>;
                    let _: #result = __found(#(::lanework::__private::never::<#inputs>()),*);
                    __found
                }))
            }
            _ => self.sampled(name, is_routed),
        }
    }

    /// The same for a provided method, of which only the name can be spelled here. It `is_generic` if that is too little.
    pub fn hides_provided(&self, name: &Ident, is_generic: bool, is_routed: bool) -> TokenStream {
        match self {
            Self::Bounded(ty) if !is_generic => quote!(::lanework::__private::is_inherent(|| <#ty>::#name)),
            _ => self.sampled(name, is_routed),
        }
    }
}

/// Whether the `impl` is for a type parameter.
pub fn is_blanket(block: &ItemImpl, types: &Types) -> bool {
    type_name(&block.self_ty).is_some_and(|name| types.is_param(name))
}
