//! Whether a type has a function of its own with the name of a trait's. Rust prefers that one, so staged code
//! must not fall back on the trait's when the other has no twin.
//!
//! The test takes both the type and the name, so it stands in the trait's `impl`.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{ImplItemFn, ItemImpl, Signature};

use super::self_type::Derived;
use super::twin::{parameter_types, result_of};
use crate::generics::{self, sample};
use crate::tokens::any_ident;
use crate::types::{Types, is_primitive, type_name};

/// The type of a trait's `impl`, as far as its own functions can be looked up.
pub enum Subject {
    /// A struct or an enum of the user's, in both precisions.
    Derived([TokenStream; 2]),
    /// A number, or the two floats that a blanket `impl` may be for.
    Numbers([TokenStream; 2]),
    /// A struct with a parameter that no float can stand for.
    Bounded(TokenStream),
    /// One whose staged type has all of its methods.
    Foreign,
}

impl Subject {
    pub fn of(block: &ItemImpl, types: &Types) -> syn::Result<Self> {
        let (ty, floats) = (&*block.self_ty, [quote!(f64), quote!(f32)]);
        let samples = floats.clone().map(|float| sample(ty, &block.generics, &float));
        Ok(match (Derived::new(ty, types)?, samples) {
            (Some(_), [Some(double), Some(single)]) if !crate::types::has_lifetime(ty) => {
                Self::Derived([double, single])
            }
            (Some(_), _) => Self::Bounded(quote!(#ty)),
            _ if type_name(ty).is_some_and(is_primitive) => Self::Numbers([quote!(#ty), quote!(#ty)]),
            _ if is_blanket(block, types) => Self::Numbers(floats),
            _ => Self::Foreign,
        })
    }

    /// A `bool` expression: whether it has a function `name` with no twin. Unless the call `is_routed`, rustc
    /// chooses as on the host for a type that is its own twin.
    fn sampled(&self, name: &Ident, is_routed: bool) -> TokenStream {
        match self {
            Self::Derived(samples) if !is_routed => has_inherent(
                &samples.clone().map(|sample| quote!(::lanework::__private::UnlessPure<#sample>)),
                name,
            ),
            Self::Derived(samples) | Self::Numbers(samples) => has_inherent(samples, name),
            Self::Bounded(_) | Self::Foreign => quote!(false),
        }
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

/// Whether naming the function leaves anything to infer.
pub fn is_generic(signature: &Signature) -> bool {
    !signature.generics.params.is_empty() || any_ident(&signature.inputs, &|ident| ident == "impl")
}

fn mark(function: &Ident) -> Ident {
    format_ident!("__has_twin_{}", function)
}

/// A constant to go beside a generic method that has a twin. It keeps the test from naming the method, whose
/// arguments rustc could not infer.
pub fn mark_if_generic(ImplItemFn { vis, sig, .. }: &ImplItemFn) -> Option<TokenStream> {
    let mark = sig.receiver().filter(|_| is_generic(sig)).map(|_| mark(&sig.ident))?;
    Some(quote!(#[doc(hidden)] #[allow(non_upper_case_globals)] #vis const #mark: bool = true;))
}

/// A `bool` expression: whether one of the `subjects` has a function `name` with no twin.
///
/// The name is looked up in a module where no trait is in scope but one that every type has.
fn has_inherent(subjects: &[TokenStream; 2], name: &Ident) -> TokenStream {
    let (mark, slots) = (mark(name), [quote!(Double), quote!(Single)]);
    quote!(({
        #[no_implicit_prelude]
        #[allow(non_upper_case_globals, deprecated, unstable_name_collisions)]
        mod __probe {
            pub(super) struct Subject;

            pub(super) trait Names {
                #(type #slots;)*
            }

            trait Fallback {
                const #name: u8 = 0;
                const #mark: bool = false;
            }

            impl<T> Fallback for T {}

            trait Unless<const MARKED: bool> {
                type Type;
            }

            impl<T> Unless<false> for T {
                type Type = T;
            }

            impl<T> Unless<true> for T {
                type Type = ();
            }

            #(
                type #slots = <
                    <Subject as Names>::#slots as Unless<{ <<Subject as Names>::#slots>::#mark }>
                >::Type;
            )*

            // Outside an `impl` of its own, the trait of the enclosing one would still be in scope.
            impl Subject {
                pub(super) const HAS_INHERENT: bool = #(::core::mem::size_of_val(&<#slots>::#name) == 0)||*;
            }
        }

        #[allow(non_local_definitions)]
        impl __probe::Names for __probe::Subject {
            #(type #slots = #subjects;)*
        }

        __probe::Subject::HAS_INHERENT
    }))
}
