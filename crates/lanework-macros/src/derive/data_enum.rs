//! The derive for an enum with fields. Its staged struct has a tag, and a field of each variant's name.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{DataEnum, DeriveInput, Fields, Type, Variant, parse_quote};

use super::common::Derivation;
use super::standard::by_fields;
use crate::names::variant_methods;
use crate::tokens::{allow_lints, any_ident, is_primitive};
use crate::types::Types;

/// A variant, and the type that holds its fields: a tuple, or a struct with a parameter for each.
struct VariantHolder<'a> {
    variant: &'a Variant,
    name: Option<Ident>,
}

impl<'a> VariantHolder<'a> {
    fn new(owner: &Ident, variant: &'a Variant) -> Self {
        let is_named = matches!(variant.fields, Fields::Named(_));
        Self { variant, name: is_named.then(|| format_ident!("__{}{}", owner, variant.ident)) }
    }

    /// The type, with `types` for the fields.
    fn of(&self, types: impl Iterator<Item = Type>) -> TokenStream {
        match &self.name {
            Some(name) => quote!(#name<#(#types),*>),
            None => quote!((#(#types,)*)),
        }
    }

    /// Patterns, which are expressions too, for the variant of `Self` and for the holder with the same fields.
    fn patterns(&self) -> [TokenStream; 2] {
        let (variant, members) = (&self.variant.ident, Vec::from_iter(self.variant.fields.members()));
        let names: Vec<_> = (0..members.len()).map(|position| format_ident!("field_{position}")).collect();
        let held =
            self.name.as_ref().map_or(quote!((#(#names,)*)), |name| quote!(#name { #(#members: #names),* }));
        [quote!(Self::#variant { #(#members: #names),* }), held]
    }

    fn define(&self, visibility: &syn::Visibility) -> Option<TokenStream> {
        let (name, members) = (self.name.as_ref()?, Vec::from_iter(self.variant.fields.members()));
        let params: Vec<_> = (0..members.len()).map(|position| format_ident!("F{position}")).collect();
        let fields = Fields::Named(parse_quote!({ #(pub #members: #params),* }));
        let (items, allow) = (super::record::items(&fields), allow_lints());
        Some(quote! {
            #[doc(hidden)]
            #[derive(Clone, Copy)]
            #allow
            #visibility struct #name<#(#params),*> #fields

            #allow
            // SAFETY: the offsets are rustc's, and each field vouches for its own bytes.
            unsafe impl<#(#params: ::lanework::__private::Stageable),*> ::lanework::__private::Stageable for #name<#(#params),*> {
                type Staged = #name<#(#params::Staged),*>;
                #items
            }
        })
    }
}

/// Nested pairs, which have no limit of length.
fn nested(parts: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    parts.rfold(quote!(()), |rest, first| quote!((#first, #rest)))
}

/// The enum as its tag and all its holders.
fn flatten(derivation: &Derivation, holders: &[VariantHolder]) -> TokenStream {
    let plain =
        |holder: &VariantHolder| holder.of(holder.variant.fields.iter().map(|field| field.ty.clone()));
    let flat = nested(holders.iter().map(plain));
    let [mut flattening, mut unflattening] = [Vec::new(), Vec::new()];
    for (number, holder) in (0u32..).zip(holders) {
        let [variant, held] = holder.patterns();
        let place = (0..number).map(|_| quote!(.1));
        let place = quote!(flat.1 #(#place)*.0);
        flattening.push(quote!(#variant => (flat.0, #place) = (#number, #held)));
        let tag = if number as usize + 1 == holders.len() { quote!(_) } else { quote!(#number) };
        unflattening.push(quote!(#tag => { let #held = #place; #variant }));
    }
    let (name, (impl_generics, type_generics, where_clause)) =
        (&derivation.item.ident, derivation.bounded.split_for_impl());
    quote! {
        impl #impl_generics __rt::Flatten for #name #type_generics #where_clause {
            type Flat = (u32, #flat);

            #[inline]
            fn flatten(self) -> Self::Flat {
                let mut flat: Self::Flat = __rt::blank();
                match self { #(#flattening,)* }
                flat
            }

            #[inline]
            fn unflatten(flat: Self::Flat) -> Self {
                match flat.0 { #(#unflattening)* }
            }
        }
    }
}

/// Statements that give the closure `rank` the discriminant of each tag, by which the derives order the variants.
fn ranks(item: &DeriveInput, data: &DataEnum) -> TokenStream {
    if data.variants.iter().all(|variant| variant.discriminant.is_none()) {
        return quote!(let rank = |tag: ::lanework::Val<u32>| tag;);
    }
    let words =
        item.attrs.iter().filter_map(|it| it.meta.require_list().ok().filter(|it| it.path.is_ident("repr")));
    let integer = words.flat_map(|list| list.tokens.clone()).find(|word| any_ident(word, &is_primitive));
    let variants = data.variants.iter().map(|Variant { ident, discriminant, .. }| {
        let value = discriminant.iter().map(|(_, value)| value);
        quote!(#ident #(= #value)*)
    });
    let (names, numbers) = (data.variants.iter().map(|variant| &variant.ident), 0u32..);
    let arms =
        numbers.zip(names).map(|(number, name)| quote!(if tag == #number { __Ranks::#name as i128 } else));
    quote! {
        #[repr(#integer)]
        enum __Ranks { #(#variants),* }
        let rank = |tag: ::lanework::Val<u32>| #(#arms)* { 0 };
    }
}

/// What [`by_fields`] gives for a struct.
fn by_variants(item: &DeriveInput, data: &DataEnum) -> [TokenStream; 3] {
    let arms = |which: usize| {
        let with_fields = (0u32..).zip(&data.variants).filter(|(_, variant)| !variant.fields.is_empty());
        let arms = with_fields.map(|(number, Variant { ident, fields, .. })| {
            let comparison =
                &by_fields(&Vec::from_iter(fields.members().map(|member| quote!(#ident.#member))))[which];
            quote!(if a.__tag == #number { #comparison } else)
        });
        let last = &by_fields(&[])[which];
        quote!(#(#arms)* { #last })
    };
    let (equality, ranks) = (arms(0), ranks(item, data));
    let [order, rank] = [arms(1), arms(2)].map(|of_fields| {
        quote!(if a.__tag == b.__tag { #of_fields } else {
            #ranks
            ::core::option::Option::Some(::core::cmp::Ord::cmp(&rank(a.__tag), &rank(b.__tag)))
        })
    });
    [quote!(a.__tag == b.__tag && #equality), order, rank]
}

pub fn expand(item: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    let derivation =
        Derivation::new(item, data.variants.iter().flat_map(|it| &it.fields).map(|field| &field.ty));
    let (holders, types): (Vec<_>, _) = (
        data.variants.iter().map(|variant| VariantHolder::new(&item.ident, variant)).collect(),
        Types::default().with(&item.generics),
    );
    let stage = |holder: &VariantHolder| {
        let staged = holder.variant.fields.iter().map(|field| types.stage(&field.ty));
        staged.collect::<syn::Result<Vec<_>>>().map(|staged| holder.of(staged.into_iter()))
    };
    let held = holders.iter().map(stage).collect::<syn::Result<Vec<_>>>()?;
    let (variants, numbers): (Vec<_>, Vec<_>) =
        data.variants.iter().map(|variant| &variant.ident).zip(0u32..).unzip();
    let methods = variants.iter().zip(&numbers).zip(&held).map(|((variant, number), held)| {
        let [is, fields_of, fields_mut, set] = variant_methods(variant);
        quote! {
            pub fn #is(&self) -> ::lanework::Val<bool> { self.__tag.matches_constant(#number.into()) }
            pub fn #fields_of(&self) -> &#held { &self.#variant }
            pub fn #fields_mut(&mut self) -> &mut #held { &mut self.#variant }
            pub fn #set(&mut self) -> &mut #held { self.__tag = #number.into(); &mut self.#variant }
        }
    });
    let staged_items = quote! {
        ::lanework::__device_value_items!(
            @but_for_patterns Self { __tag: __rt::blank(), #(#variants: __rt::blank()),* };
            __tag: ::lanework::Val<u32>, #(#variants: #held),*
        );

        fn matches_pattern(&self, pattern: &Self) -> __rt::Node {
            let fields = match pattern.__tag.constant() {
                #(::core::option::Option::Some(#numbers) => __rt::Stageable::matches_pattern(&self.#variants, &pattern.#variants),)*
                _ => __rt::Node::of(true),
            };
            __rt::all([__rt::Stageable::matches_pattern(&self.__tag, &pattern.__tag), fields])
        }
    };
    let stageable = derivation.stageable(&quote!(::lanework::__flattened_items!();), &staged_items);
    let members: Vec<_> = variants.iter().map(|variant| quote!(#variant)).collect();
    let traits = derivation.traits(&quote!(__rt::Impure), false, &members);
    let derivable = derivation.derivable(&by_variants(item, data));
    let (visibility, staged, generics, allow) =
        (&item.vis, &derivation.staged, &item.generics, allow_lints());
    let (definitions, flatten) =
        (holders.iter().map(|holder| holder.define(visibility)), flatten(&derivation, &holders));
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    Ok(quote! {
        #(#definitions)*

        #[doc(hidden)]
        #allow
        #visibility struct #staged #generics #where_clause {
            __tag: ::lanework::Val<u32>,
            #(pub #variants: #held,)*
        }

        #allow
        const _: () = {
            use ::lanework::__private::{self as __rt, methods::*};

            impl #impl_generics #staged #type_generics #where_clause { #(#methods)* }

            #flatten
            #stageable
            #traits
            #derivable
        };
    })
}
