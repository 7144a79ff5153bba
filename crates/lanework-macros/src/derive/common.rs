//! What the derive writes for a struct and for an enum with fields alike.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{DeriveInput, Generics, Type, parse_quote};

use super::standard::Derives;
use crate::generics::{self, add_predicates, arguments, plain, type_params, without_lifetimes};
use crate::names::staged_name;
use crate::surroundings::has_unmarked_iterator;
use crate::tokens::any_ident;
use crate::types::type_name;

/// A user's type beside its staged struct.
pub struct Derivation<'a> {
    pub item: &'a DeriveInput,
    pub staged: Ident,
    /// The type parameters that are stored, and so staged; the others only mark the type.
    pub stored: Vec<Ident>,
    /// The generics under which device code can hold the type.
    pub bounded: Generics,
    pub derives: Derives,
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

/// What ties a type without generics to its staged type.
pub fn link_concrete(name: &Ident, staged: &Ident) -> TokenStream {
    quote! {
        impl ::lanework::Symbolic for #staged where for<'any> #name: ::lanework::DeviceValue<Staged = Self> {
            type Plain = #name;
        }

        impl ::lanework::__private::PassAs<#name> for #staged {
            fn pass(self, position: usize) -> #name {
                ::lanework::__private::pass_as_plain::<#name>(self, position)
            }
        }
    }
}

impl<'a> Derivation<'a> {
    pub fn new(item: &'a DeriveInput, field_types: impl Iterator<Item = &'a Type>) -> Self {
        let mut unmarked: Vec<_> = field_types.cloned().collect();
        unmarked.iter_mut().for_each(|ty| WithoutMarkers.visit_type_mut(ty));
        let is_stored = |param: &Ident| unmarked.iter().any(|ty| any_ident(ty, &|ident| ident == param));
        let (stored, markers): (Vec<_>, Vec<_>) =
            type_params(&item.generics).into_iter().partition(is_stored);
        let mut bounded = generics::with_bounds(&item.generics, &stored, &quote!(__rt::Owned));
        add_predicates(&mut bounded, generics::staged_bounds(&item.generics, &stored));
        add_predicates(
            &mut bounded,
            markers.iter().map(|marker| parse_quote!(#marker: Copy + Send + Sync + 'static)),
        );
        Self { item, staged: staged_name(&item.ident), stored, bounded, derives: Derives::of(item) }
    }

    pub fn borrows(&self) -> bool {
        self.item.generics.lifetimes().next().is_some()
    }

    /// The user's type, with `image` of each stored parameter, and no lifetime but `'static`.
    pub fn plain_with(&self, image: impl Fn(&Ident) -> TokenStream) -> TokenStream {
        let (name, statics) = (&self.item.ident, self.item.generics.lifetimes().map(|_| quote!('static)));
        let arguments = arguments(&self.item.generics, &self.stored, image);
        quote!(#name<#(#statics,)* #arguments>)
    }

    pub fn plain(&self) -> TokenStream {
        self.plain_with(|param| quote!(#param))
    }

    pub fn staged_type(&self) -> TokenStream {
        let (name, arguments) = (&self.staged, arguments(&self.item.generics, &[], generics::staged));
        quote!(#name<#arguments>)
    }

    /// `impl Trait for Staged`, under `generics` and further `predicates`.
    pub fn header(
        &self,
        generics: &Generics,
        implemented: TokenStream,
        predicates: TokenStream,
    ) -> TokenStream {
        let (generics, staged) = (without_lifetimes(generics), self.staged_type());
        let (impl_generics, _, _) = generics.split_for_impl();
        let own = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        quote!(impl #impl_generics #implemented for #staged where #(#own,)* #predicates)
    }

    /// `unsafe impl Stageable` for the user's type and for the staged struct, with the other items of each.
    pub fn stageable(&self, plain_items: &TokenStream, staged_items: &TokenStream) -> TokenStream {
        let (name, twin) = (&self.item.ident, self.plain_with(generics::staged));
        let (impl_generics, type_generics, where_clause) = self.bounded.split_for_impl();
        let header = self.header(&self.bounded, quote!(__rt::Stageable), quote!());
        let restaged = (!self.item.generics.params.is_empty()).then(|| {
            quote!(impl #impl_generics __rt::Restaged for #name #type_generics #where_clause { type Type = #twin; })
        });
        let [of_plain, of_staged] = self.derives.stageable_items();
        quote! {
            #restaged

            // SAFETY: each field vouches for its own bytes, at rustc's offset or in the flat form.
            unsafe impl #impl_generics __rt::Stageable for #name #type_generics #where_clause {
                type Staged = __rt::Twin<#twin>;
                #plain_items
                #of_plain
            }

            // SAFETY: the offsets are rustc's, and each field vouches for its own bytes.
            unsafe #header {
                type Staged = __rt::Twin<#twin>;
                #staged_items
                #of_staged
            }
        }
    }

    /// The other traits of both types. `purity` tells whether the user's is its own twin, as one that `is_unit` is.
    /// The staged struct has those `members`.
    pub fn traits(&self, purity: &TokenStream, is_unit: bool, members: &[TokenStream]) -> TokenStream {
        let (name, staged, plain, generics) =
            (&self.item.ident, self.staged_type(), self.plain(), &self.item.generics);
        let mut generics = generics.clone();
        add_predicates(&mut generics, self.lasting());
        let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
        let [copy, clone] = [quote!(::core::marker::Copy), quote!(::core::clone::Clone)]
            .map(|it| self.header(&self.bounded, it, quote!()));
        let [debug, separate] = [quote!(::core::fmt::Debug), quote!(__rt::SeparateTwin)]
            .map(|it| self.header(&self.parameters(), it, quote!()));
        let [hides_staged, hides_own] = super::hiding::tests(self.item);
        let cloning = self.derives.cloning(self.item, &plain, members);
        let iterator = has_unmarked_iterator(name)
            .then(|| self.header(&self.parameters(), quote!(__rt::iter::WithoutIteratorTwin), quote!()))
            .into_iter();
        let links = (!self.borrows()).then(|| self.links(purity, is_unit));
        quote! {
            impl #impl_generics __rt::HasTwin for #name #type_generics #where_clause {
                type Purity = #purity;
                type Twin = <Self::Purity as __rt::Purity>::Pick<Self, #staged>;
            }

            #copy {}

            #clone { #cloning }

            #(#iterator {})*

            #debug {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    f.debug_struct(::core::stringify!(#name)).finish_non_exhaustive()
                }
            }

            #separate {
                const KIND: __rt::ReceiverKind = __rt::ReceiverKind::Separate;
                #hides_staged
            }

            impl #impl_generics __rt::SeparateTwin for #name #type_generics #where_clause {
                const KIND: __rt::ReceiverKind = __rt::ReceiverKind::AsWritten;
                #hides_own
            }

            #links
        }
    }

    /// What leads from the staged type to the plain one, and back.
    fn links(&self, purity: &TokenStream, is_unit: bool) -> TokenStream {
        let (name, staged) = (&self.item.ident, &self.staged);
        let symbolic = match (self.item.generics.params.is_empty(), is_unit) {
            (true, true) => {
                quote!(impl ::lanework::Symbolic for #name where for<'any> Self: Copy { type Plain = Self; })
            }
            (true, false) => link_concrete(name, staged),
            (false, _) if self.stored.is_empty() && !is_unit => self.symbolic(staged),
            (false, _) => [self.symbolic(name), self.symbolic(staged)].into_iter().collect(),
        };
        let mut generics = self.bounded.clone();
        add_predicates(&mut generics, self.stored.iter().map(|param| parse_quote!(#param: __rt::Concrete)));
        let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
        let counterpart = self.counterpart(purity);
        quote! {
            #symbolic

            impl #impl_generics __rt::Concrete for #name #type_generics #where_clause {}

            #counterpart
        }
    }

    fn counterpart(&self, purity: &TokenStream) -> TokenStream {
        let image = |param: &Ident| quote!(<#param as __rt::Counterpart<__Local>>::Type);
        let (plain, own, mut generics) = (self.plain(), self.plain_with(image), self.item.generics.clone());
        let (staged, arguments) = (&self.staged, arguments(&generics, &self.stored, image));
        let purity = match generics::sample(&parse_quote!(#plain), &generics, &quote!(f64)) {
            // A constant is evaluated even where rustc does not see through a projection.
            Some(sample) if any_ident(purity, &|word| word == "And") => {
                quote!(__rt::Flag<{ <<#sample as __rt::HasTwin>::Purity as __rt::Purity>::IS_PURE }>)
            }
            _ => purity.clone(),
        };
        let picked = quote!(<__rt::PickedType<#purity, #own, #staged<#arguments>> as __rt::Counterpart<__Local>>::Type);
        let other = if self.stored.is_empty() { quote!(#staged<#arguments>) } else { picked.clone() };
        let stored = self.stored.iter().map(|param| parse_quote!(#param: __rt::Counterpart<__Local>));
        let restated = generics::restate_all(&self.item.generics, &self.stored, image);
        let is_picked =
            parse_quote!(__rt::PickedType<#purity, #own, #staged<#arguments>>: __rt::Counterpart<__Local>);
        let is_doubtful = any_ident(&purity, &|word| word == "And");
        add_predicates(&mut generics, stored.chain(restated).chain(is_doubtful.then_some(is_picked)));
        generics.params.push(parse_quote!(__Local));
        let (impl_generics, _, where_clause) = generics.split_for_impl();
        quote! {
            impl #impl_generics __rt::Counterpart<__Local> for #plain #where_clause {
                type Type = #picked;
                type Other = #other;
            }
        }
    }

    /// The `where` clause holds for whichever of the struct and its staged struct is in use.
    fn symbolic(&self, name: &Ident) -> TokenStream {
        let (original, mut generics) = (self.plain_with(plain), self.bounded.clone());
        let symbolic = self.stored.iter().map(|param| parse_quote!(#param: ::lanework::Symbolic));
        let restated = generics::restate(&self.item.generics, &self.stored, plain, &[]);
        let is_staged = [
            parse_quote!(for<'any> #original: ::lanework::DeviceValue<Staged = Self>),
            parse_quote!(for<'any> Self: ::lanework::DeviceValue),
        ];
        add_predicates(&mut generics, symbolic.chain(restated).chain(is_staged));
        let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
        quote! {
            impl #impl_generics ::lanework::Symbolic for #name #type_generics #where_clause {
                type Plain = #original;
            }
        }
    }

    /// What the references of the staged struct need of the type parameters.
    fn lasting(&self) -> Vec<syn::WherePredicate> {
        let params = type_params(&self.item.generics).into_iter().filter(|_| self.borrows());
        params.map(|param| parse_quote!(#param: 'static)).collect()
    }

    /// The parameters of the staged struct's definition.
    pub fn parameters(&self) -> Generics {
        let mut generics = without_lifetimes(&self.item.generics);
        add_predicates(&mut generics, self.lasting());
        generics
    }
}
