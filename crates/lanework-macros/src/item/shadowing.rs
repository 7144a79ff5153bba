//! Whether a type has a function of its own with the name of a trait's. Rust prefers that one, so staged code
//! must not fall back on the trait's when the other has no twin.
//!
//! The test takes both the type and the name. An `impl` does not see the names of its trait's provided methods, so
//! the trait has a macro under its own name, which writes the test for them into the `impl`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{ImplItem, ImplItemFn, ItemImpl, ItemTrait, Path, Visibility, parse_quote};

use super::self_type::Derived;
use crate::generics::sample;
use crate::tokens::{allow_lints, any_ident, without_arguments};
use crate::types::{Types, is_primitive, type_name};

/// The plain types that stand for those of a trait's `impl`, in both precisions. It is `()` for a type that is its
/// own staged type, where rustc chooses as on the host, and for one that has no sample.
pub fn subjects(block: &ItemImpl, types: &Types) -> syn::Result<Vec<TokenStream>> {
    let (ty, generics) = (&*block.self_ty, &block.generics);
    let is_derived = Derived::new(ty, types)?.is_some() && generics.lifetimes().next().is_none();
    let subject = |float: TokenStream| match sample(ty, generics, &float) {
        Some(sample) if is_derived => quote!(::lanework::__private::UnlessPure<#sample>),
        Some(sample) if type_name(ty).is_some_and(is_primitive) => sample,
        _ => quote!(()),
    };
    Ok([quote!(f64), quote!(f32)].into_iter().map(subject).collect())
}

fn mark(function: &Ident) -> Ident {
    format_ident!("__has_twin_{}", function)
}

/// A constant to go beside a generic method that has a twin. It keeps the test from naming the method, whose
/// arguments rustc could not infer.
pub fn mark_if_generic(ImplItemFn { vis, sig, .. }: &ImplItemFn) -> Option<TokenStream> {
    let is_generic = !sig.generics.params.is_empty() || any_ident(&sig.inputs, &|ident| ident == "impl");
    let mark = sig.receiver().filter(|_| is_generic).map(|_| mark(&sig.ident))?;
    Some(quote!(#[doc(hidden)] #[allow(non_upper_case_globals)] #vis const #mark: bool = true;))
}

/// A `bool` expression: whether one of the `subjects` has a function `name` with no twin.
///
/// The name is looked up in a module where no trait is in scope but one that every type has.
pub fn has_inherent(subjects: &[TokenStream], name: &Ident) -> TokenStream {
    if subjects.iter().all(|subject| subject.to_string() == "()") {
        return quote!(false);
    }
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

/// In a trait's provided method: whether the plain form of `Self` has a function `name` with no twin.
pub fn of_provided(definition: &ItemTrait, name: &Ident) -> TokenStream {
    let (own, arguments, name) =
        (&definition.ident, definition.generics.split_for_impl().1, name.to_string());
    quote!(<Self as #own #arguments>::__is_shadowed(#name))
}

/// The trait, with what [`of_provided`] calls, and the macro that writes an `impl` which overrides that.
pub fn define(mut definition: ItemTrait, provided: &[Ident]) -> TokenStream {
    if provided.is_empty() {
        return quote!(#definition);
    }
    definition.items.push(parse_quote!(
        #[doc(hidden)]
        fn __is_shadowed(_: &str) -> bool {
            false
        }
    ));
    let (visibility, name, allow) = (&definition.vis, &definition.ident, allow_lints());
    let alias = local_alias(name);
    // An exported macro stands at the crate's root, where it needs a name of its own.
    static EXPORTED: AtomicUsize = AtomicUsize::new(0);
    let exported = format_ident!("{}_{}", alias, EXPORTED.fetch_add(1, Relaxed));
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    let labels = provided.iter().map(Ident::to_string);
    let tests = provided.iter().map(|method| has_inherent(&[quote!($double), quote!($single)], method));
    quote! {
        #definition

        #[doc(hidden)]
        #[allow(non_local_definitions)]
        #allow
        #export
        macro_rules! #exported {
            ($path:tt $double:ty, $single:ty, [$($header:tt)*] { $($items:tt)* }) => {
                $($header)* {
                    $($items)*

                    fn __is_shadowed(method: &str) -> bool {
                        #(method == #labels && #tests)||*
                    }
                }
            };
        }

        #[doc(hidden)]
        #allow
        #visibility use #exported as #name;
        #allow
        use #exported as #alias;
    }
}

/// The macro's second name, in the scope of the trait's definition. There rustc refuses to import the first, if the
/// trait hides a name from a glob.
fn local_alias(own_trait: &Ident) -> Ident {
    format_ident!("__provided_by_{}", own_trait)
}

/// A trait's `impl`, written by the trait's macro if it has one.
///
/// A `use` that finds only a type leaves the outer macro in force, which goes on to try the trait's path.
pub fn implement(
    header: &TokenStream,
    items: &[ImplItem],
    trait_path: &Path,
    subjects: &[TokenStream],
) -> TokenStream {
    let (trait_path, allow) = (without_arguments(trait_path), allow_lints());
    let alias = trait_path.get_ident().map(local_alias).into_iter();
    quote! {
        #allow
        const _: () = {
            use ::lanework::__implement as __Writer;
            const _: () = {
                #(enum #alias {} use #alias as __Writer;)*
                const _: () = { __Writer! { [#trait_path] #(#subjects),*, [#header] { #(#items)* } } };
            };
        };
    }
}
