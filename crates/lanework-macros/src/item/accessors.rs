//! A method that gives a `&mut` to `self` or a part of it. Staged code asks it for a [selector](crate::choices),
//! and then indexes by that.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{ImplItemFn, ItemImpl, Type, parse_quote};

use super::protocols::Protocol;
use crate::choices::{Choice, for_results};
use crate::names::selecting_name;
use crate::signatures::result_of;
use crate::tokens::{cfg_attributes, same};
use crate::types::peel;

/// If `function` is such a method: the one that selects, and the items that index.
pub fn split(function: &ImplItemFn, block: &ItemImpl) -> syn::Result<Option<(ImplItemFn, TokenStream)>> {
    let (result, name, selector) =
        (result_of(&function.sig), &function.sig.ident, format_ident!("__selector"));
    let Type::Reference(syn::TypeReference { mutability: Some(_), elem: part, .. }) = peel(&result) else {
        return Ok(None);
    };
    let mut body = function.block.clone();
    for_results(&mut body, &|result| {
        if same(result, &quote!(self)) {
            *result = parse_quote!(&mut *#result);
        }
    });
    let chosen = Choice::of(&body, for_results, &selector, &quote!([]));
    let Some((choice, body)) = chosen.filter(|(choice, _)| choice.roots.iter().all(|root| root == "self"))
    else {
        return Ok(None);
    };
    if matches!(peel(part), Type::Slice(_)) {
        return Ok(None);
    }
    // The tag tells the selectors of two methods apart.
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(name.to_string()) as u32 as usize;
    let indices = choice.indices;
    let ty = quote!(([[(); #hash]; 0], u32, [usize; #indices]));
    let mut selecting = ImplItemFn { block: body, ..function.clone() };
    (selecting.sig.ident, selecting.sig.output) = (selecting_name(name), parse_quote!(-> #ty));

    // `self` keeps the span of the user's, which a macro's hygiene may need.
    let (receiver, place) = (&choice.roots[0], choice.on_selected(|place| quote!(&mut #place)));
    let index = parse_quote!(fn index(&#receiver, #selector: #ty) -> &#part { #place });
    let index_mut = parse_quote!(fn index_mut(&mut #receiver, #selector: #ty) -> &mut #part { #place });
    let indexing =
        ItemImpl { items: vec![parse_quote!(type Output = #part;), index, index_mut], ..block.clone() };
    let reading = Protocol::new(&indexing, "index")?.map(|it| it.index()).transpose()?.flatten();
    let writing = Protocol::new(&indexing, "index_mut")?.map(|it| it.index_mut()).transpose()?.flatten();
    let conditions = cfg_attributes(&function.attrs);
    Ok(Some((selecting, quote!(#(#conditions)* const _: () = { #reading #writing };))))
}
