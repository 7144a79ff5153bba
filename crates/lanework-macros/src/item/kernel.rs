//! `#[kernel]`: the twin, and the functions that trace and launch it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, Expr, GenericArgument, Item, Pat, PathArguments, ReturnType, Type};

use super::twin::{Twin, TwinParameter};
use crate::generics::{self, type_params};
use crate::types::{Types, has_lifetime, is_primitive, peel, type_name};

/// How one parameter gets from `launch` to the twin.
struct KernelParameter {
    name: Ident,
    host_type: TokenStream,
    bound: TokenStream,
    declared: TokenStream,
}

pub fn kernel(attributes: TokenStream, item: &Item) -> syn::Result<TokenStream> {
    let Item::Fn(function) = item else {
        return Err(Error::new(Span::call_site(), "`#[kernel]` goes on a free function"));
    };
    let (signature, visibility) = (&function.sig, &function.vis);
    if let Some(receiver) = signature.receiver() {
        return Err(Error::new_spanned(
            receiver,
            "a kernel is a free function; pass the value as an argument",
        ));
    }
    if let ReturnType::Type(_, result) = &signature.output {
        return Err(Error::new_spanned(
            result,
            "a kernel returns nothing; write its results to a `&mut [T]`",
        ));
    }
    let name = signature.ident.unraw().to_string();
    let (settings, twin) =
        (settings(attributes)?, Twin::new(signature, &function.block, &Types::default(), name.clone())?);
    let arguments =
        twin.parameters.iter().map(|it| argument(it, &twin.types)).collect::<syn::Result<Vec<_>>>()?;
    let names: Vec<_> = arguments.iter().map(|argument| &argument.name).collect();
    let host_types: Vec<_> = arguments.iter().map(|argument| &argument.host_type).collect();
    let declared = arguments.iter().map(|argument| &argument.declared);
    let bound =
        arguments.iter().rfold(quote!(()), |rest, KernelParameter { bound, .. }| quote!((#bound, #rest)));

    let params = type_params(&signature.generics);
    let mut generics = generics::with_bounds(&signature.generics, &params, &quote!(::lanework::DeviceValue));
    generics::add_predicates(
        &mut generics,
        generics::staged_bounds(&twin.types.stage_generics(&signature.generics)?, &params),
    );
    let (where_clause, turbofish) = (&generics.where_clause, twin.turbofish());
    let staged_arguments = generics::arguments(&generics, &params, generics::staged);
    let (queue, shape) = (Ident::new("queue", Span::mixed_site()), Ident::new("shape", Span::mixed_site()));
    let carrier = super::carrier(
        function,
        &twin,
        quote! {
            /// The kernel, to compile, inspect or save without launching it.
            #visibility fn kernel #generics() -> &'static ::lanework::Kernel #where_clause {
                use ::lanework::__private as __rt;
                static CELL: __rt::KernelCell = __rt::KernelCell::new();
                let trace = || {
                    let attributes = __rt::Attributes { name: #name, #settings };
                    __rt::trace_kernel(attributes, || Self::__staged::<#staged_arguments>(#(#declared),*))
                };
                CELL.kernel(::core::any::Any::type_id(&trace), trace)
            }

            /// The kernel with its arguments, ready to launch or to record.
            #[inline]
            #visibility fn bind #generics(#(#names: #host_types),*) -> ::lanework::Call<impl ::lanework::Arguments> #where_clause {
                ::lanework::Call::new(Self::kernel #turbofish(), #bound)
            }

            /// Queues one thread for each point of `shape` on a device or a stream.
            #[inline]
            #[track_caller]
            #visibility fn launch #generics(
                #queue: &impl ::lanework::Queue,
                #shape: impl ::core::convert::Into<::lanework::Shape>,
                #(#names: #host_types),*
            ) -> ::lanework::Result<()> #where_clause {
                Self::bind #turbofish(#(#names),*).launch(#queue, #shape)
            }
        },
    )?;
    Ok(quote!(#[allow(dead_code)] #function #carrier))
}

fn argument(parameter: &TwinParameter, types: &Types) -> syn::Result<KernelParameter> {
    let name = match &parameter.pattern {
        Pat::Ident(simple) => simple.ident.clone(),
        _ => parameter.name.clone(),
    };
    let (ty, label) = (&parameter.written, name.unraw().to_string().trim_start_matches("__").to_owned());
    let (host_type, bound, declared) = match peel(ty) {
        Type::Reference(reference) => match (peel(&reference.elem), reference.mutability) {
            (Type::Slice(syn::TypeSlice { elem, .. }), None) => (
                quote!(&impl ::lanework::Readable<#elem>),
                quote!(read(#name)),
                quote!(&__rt::slice_argument::<#elem>(#label, false)),
            ),
            (Type::Slice(syn::TypeSlice { elem, .. }), Some(_)) => (
                quote!(&mut impl ::lanework::Writable<#elem>),
                quote!(write(#name)),
                quote!(&mut __rt::slice_argument::<#elem>(#label, true)),
            ),
            (array, mutability) if let Some((element, rank)) = nd_slice(array) => {
                let (memory, is_mutable) =
                    (quote!(::lanework::array::Memory<Element = #element>), mutability.is_some());
                let (writable, pass) = if is_mutable {
                    (quote!(+ ::lanework::Writable<#element>), quote!(write_array))
                } else {
                    (quote!(), quote!(read_array))
                };
                (
                    quote!(&#mutability ::lanework::array::ArrayBase<impl #memory #writable, #rank>),
                    quote!(#pass(#name)),
                    quote!(&#mutability __rt::array_argument::<#element, #rank>(#label, #is_mutable)),
                )
            }
            _ => {
                return Err(Error::new_spanned(
                    ty,
                    "a kernel borrows only slices; take this by value, or as `&[T]` or `&mut [T]`",
                ));
            }
        },
        Type::ImplTrait(_) => {
            return Err(Error::new_spanned(
                ty,
                "a kernel cannot take a closure; take a struct that implements a trait of yours",
            ));
        }
        // Its name alone does not tell whether it is a struct of slices.
        _ if has_lifetime(ty) || is_bare_name(ty, types) => {
            let borrows = if has_lifetime(ty) {
                quote!(true)
            } else {
                quote!({ <#ty as ::lanework::__private::Stageable>::BORROWS })
            };
            let argument = quote!(<#ty as ::lanework::__private::KernelArgument<#borrows>>);
            let (host_type, declared) = (quote!(#argument::Given<'_>), quote!(#argument::declare(#label)));
            return Ok(KernelParameter { host_type, bound: quote!(#argument::bind(#name)), declared, name });
        }
        _ => (quote!(#ty), quote!(by_value(#name)), quote!(__rt::value_argument::<#ty>(#label))),
    };
    Ok(KernelParameter { name, host_type, bound: quote!(::lanework::__private::#bound), declared })
}

/// Whether it is the name of a struct, an enum or an alias, with no arguments.
fn is_bare_name(ty: &Type, types: &Types) -> bool {
    let has_arguments =
        |path: &syn::TypePath| path.path.segments.iter().any(|segment| !segment.arguments.is_none());
    type_name(ty).is_some_and(|name| !is_primitive(name))
        && !types.is_generic(ty)
        && matches!(peel(ty), Type::Path(path) if !has_arguments(path))
}

/// The element and the rank of an `NdSlice`.
fn nd_slice(ty: &Type) -> Option<(&GenericArgument, &GenericArgument)> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "NdSlice")?;
    let PathArguments::AngleBracketed(list) = &last.arguments else { return None };
    list.args.first().zip(list.args.get(1))
}

/// The fields of `Attributes` that the attribute's arguments set.
fn settings(attributes: TokenStream) -> syn::Result<TokenStream> {
    let (mut block, mut fuse) = (quote!(::core::option::Option::None), quote!(true));
    let parser = syn::meta::parser(|setting| {
        if setting.path.is_ident("fuse") {
            let value: Expr = setting.value()?.parse()?;
            fuse = quote!(#value);
        } else if setting.path.is_ident("block") {
            let sizes: Vec<Expr> = match setting.value()?.parse()? {
                Expr::Tuple(tuple) if (1..=3).contains(&tuple.elems.len()) => {
                    tuple.elems.into_iter().collect()
                }
                Expr::Tuple(tuple) => {
                    return Err(Error::new_spanned(tuple, "a block has one to three dimensions"));
                }
                size => vec![size],
            };
            let padding = (sizes.len()..3).map(|_| quote!(1));
            block = quote!(::core::option::Option::Some([#((#sizes) as u64,)* #(#padding),*]));
        } else {
            return Err(setting.error("`#[kernel]` takes `block = (x, y, z)` and `fuse = false`"));
        }
        Ok(())
    });
    parser.parse2(attributes)?;
    Ok(quote!(block: #block, fuse: #fuse))
}
