//! The staged twin of one function.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{Block, Error, FnArg, Generics, Pat, ReturnType, Signature, Type, Visibility, parse_quote};

use crate::generics::{self, type_params};
use crate::lower;
use crate::types::{Types, peel};

pub struct TwinParameter {
    /// What the user's signature binds.
    pub pattern: Pat,
    /// Its name in generated signatures.
    pub name: Ident,
    pub written: Type,
    pub staged: Type,
}

pub struct Twin {
    /// The name in fault reports.
    pub label: String,
    pub signature: Signature,
    pub types: Types,
    pub generics: Generics,
    /// The receiver, if there is one, is the first.
    pub parameters: Vec<TwinParameter>,
    pub result: Type,
    body: TokenStream,
}

impl Twin {
    /// `signature` and `body` must not mention `Self`.
    pub fn new(signature: &Signature, body: &Block, outer: &Types, label: String) -> syn::Result<Self> {
        refuse_qualifiers(signature)?;
        let types = outer.with(&signature.generics);
        let mut parameters = Vec::new();
        for (position, input) in signature.inputs.iter().enumerate() {
            let (pattern, written) = match input {
                FnArg::Typed(typed) => ((*typed.pat).clone(), (*typed.ty).clone()),
                FnArg::Receiver(receiver) => {
                    let (mutability, name) =
                        (receiver.mutability.filter(|_| receiver.reference.is_none()), receiver.self_token);
                    (parse_quote!(#mutability #name), (*receiver.ty).clone())
                }
            };
            let (name, staged) = (format_ident!("__argument_{position}"), types.stage(&written)?);
            parameters.push(TwinParameter { pattern, name, written, staged });
        }
        let result = match &signature.output {
            ReturnType::Type(_, ty) if matches!(peel(ty), Type::Reference(_)) => {
                return Err(Error::new_spanned(
                    ty,
                    "a device function cannot return a reference; return the value or its index",
                ));
            }
            ReturnType::Type(_, ty) => types.stage(ty)?,
            ReturnType::Default => parse_quote!(()),
        };
        let bindings =
            parameters.iter().map(|parameter| (&parameter.pattern, &parameter.name, &parameter.written));
        // With the error as its body, the twin still serves its callers.
        let body = lower::function(&types, bindings, body, &result).unwrap_or_else(Error::into_compile_error);
        let generics = generics::with_value_bounds(
            &types.stage_generics(&signature.generics)?,
            &type_params(&signature.generics),
        );
        Ok(Self { label, signature: signature.clone(), types, generics, parameters, result, body })
    }

    pub fn has_receiver(&self) -> bool {
        self.signature.receiver().is_some()
    }

    /// The function's own generic parameters, as the arguments of a call.
    pub fn turbofish(&self) -> TokenStream {
        let arguments = generics::arguments(&self.signature.generics, &[], generics::staged);
        quote!(::<#arguments>)
    }

    fn traced_body(&self) -> TokenStream {
        let (label, result, body) = (&self.label, &self.result, &self.body);
        quote!(::lanework::__private::call(#label, move || -> #result { #body }))
    }

    /// The twin as an associated function, with the statements `guard` ahead of its body.
    pub fn define(&self, visibility: &Visibility, name: &Ident, guard: Option<TokenStream>) -> TokenStream {
        let (generics, where_clause, result) = (&self.generics, &self.generics.where_clause, &self.result);
        let parameters =
            self.parameters.iter().map(|TwinParameter { name, staged, .. }| quote!(#name: #staged));
        let body = self.traced_body();
        quote! {
            #[doc(hidden)]
            #[track_caller]
            #visibility fn #name #generics(#(#parameters),*) -> #result #where_clause {
                #guard
                #body
            }
        }
    }

    /// The twin as a closure, for where no function can be added.
    pub fn closure(&self) -> TokenStream {
        let parameters = self.parameters.iter().map(|TwinParameter { name, staged, .. }| match staged {
            Type::ImplTrait(_) => quote!(#name),
            _ => quote!(#name: #staged),
        });
        let body = self.traced_body();
        quote!((|#(#parameters),*| #body))
    }
}

fn refuse_qualifiers(signature: &Signature) -> syn::Result<()> {
    if let Some(keyword) = signature.asyncness {
        return Err(Error::new_spanned(
            keyword,
            "device code cannot be `async`; await the launch's event on the host",
        ));
    }
    if let Some(keyword) = signature.unsafety {
        return Err(Error::new_spanned(
            keyword,
            "device code is always safe; to drop the checks, launch it `unchecked`",
        ));
    }
    Ok(())
}
