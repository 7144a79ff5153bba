//! What a type answers to a name that it lacks.
//!
//! Generated code asks types questions by name: whether a method has a route, whether a path is a variant. A type
//! that knows the name has an item for it. For all others a body defines traits here, and brings each into scope
//! only around the question, so that it never meets those of a function inside this one.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::Expr;

pub struct Fallbacks {
    module: Ident,
    /// The bound on the types that have each trait, and its items, by its name.
    traits: BTreeMap<String, (TokenStream, TokenStream)>,
    /// The methods that the body calls.
    methods: BTreeSet<Ident>,
}

impl Fallbacks {
    pub fn new(body: &Expr) -> Self {
        let hash =
            BuildHasherDefault::<DefaultHasher>::default().hash_one(body.to_token_stream().to_string());
        Self {
            module: format_ident!("__fallbacks_{:x}", hash),
            traits: BTreeMap::new(),
            methods: BTreeSet::new(),
        }
    }

    fn around(
        &mut self,
        name: String,
        bound: TokenStream,
        items: TokenStream,
        question: &TokenStream,
    ) -> TokenStream {
        let (module, own) = (&self.module, format_ident!("{name}"));
        self.traits.insert(name, (bound, items));
        quote!(({ use #module::#own as _; #question }))
    }

    /// Has rustc say, of a type that lacks `method`, that it has no twin.
    pub fn expect_method(&mut self, method: &Ident) {
        let mut method = method.clone();
        method.set_span(proc_macro2::Span::call_site());
        self.methods.insert(method);
    }

    /// `question` calls `marker` on a reference. Taking `&mut` of that, this one comes after any other.
    pub fn route(&mut self, marker: &Ident, question: TokenStream) -> TokenStream {
        let item = quote!(fn #marker(&mut self) -> __rt::HandedOver { __rt::HandedOver });
        self.around(marker.to_string(), quote!(?Sized), item, &question)
    }

    /// `question` calls `pick` of a type parameter, whose bounds come before any trait in scope.
    pub fn pick(&mut self, pick: &Ident, question: TokenStream) -> TokenStream {
        let item = quote!(fn #pick<F>(written: F) -> (__rt::HandedOver, F) { (__rt::HandedOver, written) });
        self.around(pick.to_string(), quote!(?Sized), item, &question)
    }

    /// As [`pick`](Self::pick), for the `reader` of a constant.
    pub fn constant(&mut self, reader: &Ident, question: TokenStream) -> TokenStream {
        let item = quote!(fn #reader<T>(written: impl FnOnce() -> T) -> T { written() });
        self.around(reader.to_string(), quote!(?Sized), item, &question)
    }

    /// `question` takes a struct for an enum that has `variant`, of which it is then the only one.
    pub fn variant(&mut self, variant: &Ident, question: TokenStream) -> TokenStream {
        let [is, fields, fields_mut, set] = crate::names::variant_methods(variant);
        let items = quote! {
            fn #is(&self) -> ::lanework::Val<bool> { __rt::literal(true) }
            fn #fields(&self) -> &Self { self }
            fn #fields_mut(&mut self) -> &mut Self { self }
            fn #set(&mut self) -> &mut Self { self }
        };
        self.around(is.to_string(), quote!(__rt::Owned), items, &question)
    }

    /// `path` ends in `twin`, of so many arguments. A type that lacks it may have the function `on_offer`.
    pub fn function(
        &mut self,
        twin: &Ident,
        arguments: usize,
        on_offer: bool,
        path: syn::Path,
    ) -> TokenStream {
        let (names, types): (Vec<_>, Vec<_>) =
            (0..arguments).map(|at| (format_ident!("a{at}"), format_ident!("A{at}"))).unzip();
        let item = if twin == "__staged_from_fn" && arguments == 1 {
            // The bound gives a closure's parameters their types.
            let position = quote!(::lanework::Val<usize>);
            quote! {
                fn #twin<F: Fn(#position, #position) -> T, T>(element: F) -> __rt::WantedCall<Self, { __rt::name("from_fn") }, (F,)> {
                    __rt::WantedCall((element,), ::core::marker::PhantomData)
                }
            }
        } else if on_offer {
            let name = twin.to_string().trim_start_matches("__staged_").to_owned();
            quote! {
                fn #twin<#(#types),*>(#(#names: #types),*) -> __rt::WantedCall<Self, { __rt::name(#name) }, (#(#types,)*)> {
                    __rt::WantedCall((#(#names,)*), ::core::marker::PhantomData)
                }
            }
        } else {
            quote! {
                fn #twin<#(#types,)* R>(#(_: #types),*) -> R where Self: __rt::HasDeviceTwin { __rt::never() }
            }
        };
        self.around(format!("{twin}_{arguments}"), quote!(?Sized), item, &quote!(#path))
    }

    pub fn define(&self) -> Option<TokenStream> {
        let traits = self.traits.iter().map(|(name, (bound, items))| {
            let name = format_ident!("{name}");
            quote!(pub trait #name { #items } impl<T: #bound> #name for T {})
        });
        let (module, methods) = (&self.module, self.methods.iter());
        (!self.traits.is_empty() || !self.methods.is_empty()).then(|| {
            quote! {
                mod #module {
                    use ::lanework::__private as __rt;
                    #(#traits)*
                    pub trait Missing { #(fn #methods(&self) {})* }
                    impl<T: __rt::HasEveryMethod + ?Sized> Missing for T {}
                }
                use #module::Missing as _;
            }
        })
    }
}
