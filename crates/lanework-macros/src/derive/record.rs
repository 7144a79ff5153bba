//! The derive for a struct.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{DeriveInput, Fields, Generics, Type, parse_quote};

use crate::generics::{self, add_predicates, arguments, type_params};
use crate::tokens::{allow_lints, any_ident};
use crate::types::{Types, staged_name, type_name};

struct Record<'a> {
    item: &'a DeriveInput,
    /// The type parameters that are stored, and so staged; the others only mark the type.
    stored: Vec<Ident>,
    /// The generics under which the struct is a `DeviceValue`.
    bounded: Generics,
}

pub fn expand(item: &DeriveInput, fields: &Fields) -> syn::Result<TokenStream> {
    let (name, staged, allow) = (&item.ident, staged_name(&item.ident), allow_lints());
    let (types, mut staged_fields) = (Types::default().with(&item.generics), fields.clone());
    for field in &mut staged_fields {
        field.attrs.clear();
        field.ty = types.stage(&field.ty)?;
    }
    let record = Record::new(item, fields);
    let definition = record.define(&staged, &staged_fields);
    let values = [record.device_value(name, fields), record.device_value(&staged, &staged_fields)];
    let links = match (item.generics.params.is_empty(), fields.is_empty()) {
        (true, true) => quote!(impl ::lanework::Symbolic for #name { type Plain = Self; }),
        (true, false) => super::link_concrete(name, &staged),
        (false, _) if record.stored.is_empty() && !fields.is_empty() => record.symbolic(&staged),
        (false, _) => [record.symbolic(name), record.symbolic(&staged)].into_iter().collect(),
    };
    let (purity, concrete) = (super::purity::of_fields(fields, &item.generics), record.concrete());
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    let (bounded_generics, _, bounded_where) = record.bounded.split_for_impl();
    Ok(quote! {
        #[doc(hidden)]
        #allow
        #definition

        #allow
        const _: () = {
            use ::lanework::__private as __rt;

            impl #impl_generics __rt::HasTwin for #name #type_generics #where_clause {
                type Purity = #purity;
                type Twin = <Self::Purity as __rt::Purity>::Pick<Self, #staged #type_generics>;
            }

            impl #bounded_generics ::core::marker::Copy for #staged #type_generics #bounded_where {}

            impl #bounded_generics ::core::clone::Clone for #staged #type_generics #bounded_where {
                #[track_caller]
                fn clone(&self) -> Self {
                    __rt::expect_clone_to_copy::<#name #type_generics>();
                    *self
                }
            }

            impl #impl_generics ::core::fmt::Debug for #staged #type_generics #where_clause {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    f.debug_struct(::core::stringify!(#name)).finish_non_exhaustive()
                }
            }

            impl #impl_generics __rt::SeparateTwin for #staged #type_generics #where_clause {}

            #(#values)*
            #links
            #concrete
        };
    })
}

/// Blanks out `PhantomData`, to see which parameters remain.
struct WithoutMarkers;

impl VisitMut for WithoutMarkers {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        if type_name(ty).is_some_and(|name| name == "PhantomData") {
            *ty = parse_quote!(());
        }
        visit_mut::visit_type_mut(self, ty);
    }
}

impl<'a> Record<'a> {
    fn new(item: &'a DeriveInput, fields: &Fields) -> Self {
        let mut unmarked = fields.clone();
        WithoutMarkers.visit_fields_mut(&mut unmarked);
        let is_stored =
            |param: &Ident| unmarked.iter().any(|field| any_ident(&field.ty, &|ident| ident == param));
        let (stored, markers): (Vec<_>, Vec<_>) =
            type_params(&item.generics).into_iter().partition(is_stored);
        let mut bounded = generics::with_value_bounds(&item.generics, &stored);
        add_predicates(&mut bounded, generics::staged_bounds(&item.generics, &stored));
        let marks = markers.iter().map(|marker| parse_quote!(#marker: Copy + Send + Sync + 'static));
        add_predicates(&mut bounded, marks);
        Self { item, stored, bounded }
    }

    fn define(&self, name: &Ident, fields: &Fields) -> TokenStream {
        let (visibility, generics) = (&self.item.vis, &self.item.generics);
        let where_clause = &generics.where_clause;
        match fields {
            Fields::Named(_) => quote!(#visibility struct #name #generics #where_clause #fields),
            _ => quote!(#visibility struct #name #generics #fields #where_clause;),
        }
    }

    fn device_value(&self, name: &Ident, fields: &Fields) -> TokenStream {
        let (impl_generics, type_generics, where_clause) = self.bounded.split_for_impl();
        let (original, staged_arguments) =
            (&self.item.ident, arguments(&self.bounded, &self.stored, generics::staged));
        let (members, types): (Vec<_>, Vec<_>) =
            fields.members().zip(fields.iter().map(|field| &field.ty)).unzip();
        quote! {
            // SAFETY: the offsets are rustc's, and each field vouches for its own bytes.
            unsafe impl #impl_generics ::lanework::DeviceValue for #name #type_generics #where_clause {
                type Staged = __rt::Twin<#original<#staged_arguments>>;
                ::lanework::__device_value_items!(Self { #(#members: __rt::blank()),* }; #(#members: #types),*);
            }
        }
    }

    /// The `where` clause holds for whichever of the struct and its staged struct is in use.
    fn symbolic(&self, name: &Ident) -> TokenStream {
        let plain = |param: &Ident| quote!(<#param as ::lanework::Symbolic>::Plain);
        let (original, plain_arguments) = (&self.item.ident, arguments(&self.bounded, &self.stored, plain));
        let mut generics = self.bounded.clone();
        let symbolic = self.stored.iter().map(|param| parse_quote!(#param: ::lanework::Symbolic));
        let restated = generics::restate(&self.item.generics, &self.stored, plain, &[]);
        let is_staged = parse_quote!(#original<#plain_arguments>: ::lanework::DeviceValue<Staged = Self>);
        add_predicates(&mut generics, symbolic.chain(restated).chain([is_staged]));
        let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
        quote! {
            impl #impl_generics ::lanework::Symbolic for #name #type_generics #where_clause {
                type Plain = #original<#plain_arguments>;
            }
        }
    }

    fn concrete(&self) -> TokenStream {
        let (name, mut generics) = (&self.item.ident, self.bounded.clone());
        add_predicates(&mut generics, self.stored.iter().map(|param| parse_quote!(#param: __rt::Concrete)));
        let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
        quote!(impl #impl_generics __rt::Concrete for #name #type_generics #where_clause {})
    }
}
