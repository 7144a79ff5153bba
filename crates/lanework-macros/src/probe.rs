//! Asks rustc whether a type has a function of its own under some name.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ImplItemFn;

use crate::signatures::is_generic;

fn mark(function: &Ident) -> Ident {
    format_ident!("__has_twin_{}", function)
}

/// A constant to go beside a generic method that has a twin. It keeps the test from naming the method, whose
/// arguments rustc could not infer.
pub fn mark_if_generic(ImplItemFn { vis, sig, .. }: &ImplItemFn) -> Option<TokenStream> {
    let mark = sig.receiver().filter(|_| is_generic(sig)).map(|_| mark(&sig.ident))?;
    Some(quote!(#[doc(hidden)] #[allow(non_upper_case_globals)] #vis const #mark: bool = true;))
}

/// A `bool` expression: whether the text `asked` is one of `names`, and one of the `subjects` has such a function.
///
/// The names are looked up in a module where no trait is in scope but one that every type has.
pub fn has_inherent(subjects: &[TokenStream], names: &[Ident], asked: &TokenStream) -> TokenStream {
    let mut subjects = subjects.to_vec();
    subjects.dedup_by(|a, b| crate::tokens::same(a, b));
    let slots: Vec<_> = (0..subjects.len()).map(|slot| format_ident!("Slot{slot}")).collect();
    let marks: Vec<_> = names.iter().map(mark).collect();
    let tests = names.iter().zip(&marks).map(|(name, mark)| {
        let spelled = name.to_string();
        quote! {
            #spelled => #(::core::mem::size_of_val(&<<#slots as Unless<{ <#slots>::#mark }>>::Type>::#name) == 0)||*,
        }
    });
    quote!(({
        #[no_implicit_prelude]
        #[allow(non_upper_case_globals, deprecated, unstable_name_collisions)]
        mod __probe {
            pub(super) struct Probed;

            pub(super) trait Names {
                #(type #slots;)*
            }

            trait Fallback {
                #(const #names: u8 = 0; const #marks: bool = false;)*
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

            #(type #slots = <Probed as Names>::#slots;)*

            // Outside an `impl` of its own, the trait of the enclosing one would still be in scope.
            impl Probed {
                #[inline]
                pub(super) fn has_inherent(name: &str) -> bool {
                    match name { #(#tests)* _ => false }
                }
            }
        }

        #[allow(non_local_definitions)]
        impl __probe::Names for __probe::Probed {
            #(type #slots = #subjects;)*
        }

        __probe::Probed::has_inherent(#asked)
    }))
}
