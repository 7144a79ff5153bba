//! The methods of a user's type that its staged type lacks, where it has a trait's of the same name.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::DeriveInput;

use crate::generics::{arguments, sample};
use crate::probe::has_inherent;
use crate::surroundings::{OutlinedFunction, functions_of};

/// The methods of Rust's traits that a staged type has with no attribute. A marked `impl` tests for its own.
const DERIVED_METHODS: &str =
    "clone clone_from into try_into into_iter eq ne lt le gt ge cmp partial_cmp min max clamp";

/// `SeparateTwin::is_hidden`, for the staged struct and for the user's type where that is its own twin.
///
/// rustc can be asked only about one instance of a generic type, and about no generic method. The source has the rest.
pub fn tests(item: &DeriveInput) -> [TokenStream; 2] {
    let (name, generics) = (&item.ident, &item.generics);
    let own: Vec<_> = functions_of(name).into_iter().filter(|it| it.is_inherent && !it.is_marked).collect();
    let is_listed = |is_meant: &dyn Fn(&OutlinedFunction) -> bool| {
        let names = own.iter().filter(|it| is_meant(it)).map(|it| &it.name);
        quote!(false #(|| method == #names)*)
    };
    let probed =
        DERIVED_METHODS.split(' ').filter(|method| !own.iter().any(|it| it.is_generic && it.name == *method));
    let probed: Vec<_> = probed.map(|method| Ident::new(method, Span::call_site())).collect();
    let (statics, arguments) =
        (generics.lifetimes().map(|_| quote!('static)), arguments(generics, &[], |_| quote!()));
    let ty = syn::parse_quote!(#name<#(#statics,)* #arguments>);
    let samples: Vec<_> =
        [quote!(f64), quote!(f32)].iter().filter_map(|float| sample(&ty, generics, float)).collect();
    let is_found =
        (!samples.is_empty()).then(|| has_inherent(&samples, &probed, &quote!(method))).into_iter();
    let has_types = generics.type_params().next().is_some();
    let is_written = is_listed(&|it| it.is_generic || !generics.params.is_empty());
    [quote!(#is_written #(|| #is_found)*), is_listed(&|it| it.is_for_numbers && has_types)]
        .map(|test| quote!(fn is_hidden(method: &str) -> bool { #test }))
}
