//! Rust's traits whose signatures cannot hold staged values. Staged code reaches each through a trait of its own.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Expr, ImplItem, ImplItemFn, ItemImpl, Path, Type, parse_quote};

use super::inherent::{referent, with_twins};
use super::self_type::{self, DerivedType, associated_types, spell_out};
use super::shadowing::ImplSubject;
use super::twin::Twin;
use crate::choices::for_results;
use crate::generics::{self, for_twin, without_lifetimes};
use crate::signatures::{parameter_types, result_of};
use crate::surroundings::functions_of;
use crate::tokens::{allow_lints, any_ident};
use crate::types::{Types, has_lifetime, peel, type_name};

/// The methods that a staged iterator has, and a user's type may have too.
const OF_ITERATORS: &str = "all any chain cloned copied count cycle enumerate filter filter_map find find_map flat_map \
    flatten fold for_each inspect is_sorted last len map map_while max max_by max_by_key min min_by min_by_key next \
    next_back next_if next_if_eq nth peek peekable position product reduce rev rfind rfold rposition scan search skip skip_while \
    step_by sum take take_while try_fold try_for_each zip";

/// The `impl` of one of those traits for a type that has the derive.
pub struct Protocol<'a> {
    block: &'a ItemImpl,
    function: &'a ImplItemFn,
    types: Types,
    /// The types that may be its staged type.
    subjects: Vec<Path>,
}

impl<'a> Protocol<'a> {
    /// `None` unless the block has a function of this name.
    pub fn new(block: &'a ItemImpl, name: &str) -> syn::Result<Option<Self>> {
        let types = Types::default().with(&block.generics);
        let function = block.items.iter().find_map(|item| match item {
            ImplItem::Fn(function) if function.sig.ident == name => Some(function),
            _ => None,
        });
        let (Some(function), Some(derived)) = (function, DerivedType::new(&block.self_ty, &types)?) else {
            return Ok(None);
        };
        let may_be_pure =
            (derived.own_differs || types.is_generic(&block.self_ty)) && !has_lifetime(&block.self_ty);
        let subjects = [derived.staged].into_iter().chain(may_be_pure.then_some(derived.own)).collect();
        Ok(Some(Self { block, function, types, subjects }))
    }

    /// The twin as a free function, and its path.
    fn define(&self, twin: &Twin, name: &Ident) -> (TokenStream, TokenStream) {
        let generics = without_lifetimes(&for_twin(&self.block.generics));
        let arguments = generics::arguments(&generics, &[], generics::staged);
        (twin.define_apart(name, &self.block.generics), quote!(#name::<#arguments>))
    }

    /// The twin as a free function, and what `header` and `items` make of each subject and of the twin's path.
    fn implement(
        &self,
        twin: &Twin,
        header: impl Fn(&Path) -> TokenStream,
        items: impl Fn(&Path, &TokenStream) -> TokenStream,
    ) -> TokenStream {
        let (generics, allow) = (without_lifetimes(&for_twin(&self.block.generics)), allow_lints());
        let predicates = Vec::from_iter(generics.where_clause.iter().flat_map(|clause| &clause.predicates));
        let (definition, path) = self.define(twin, &format_ident!("__twin"));
        let impls = self.subjects.iter().enumerate().map(|(position, subject)| {
            let (header, items) = (header(subject), items(subject, &path));
            // The type itself is a subject only if it is its own twin, and then it is `Copy`.
            let is_value = (position > 0).then(|| quote!(for<'any> #subject: __rt::Owned));
            quote!(impl #generics #header where #(#predicates,)* #is_value { #items })
        });
        quote!(#allow const _: () = { use ::lanework::__private::{self as __rt, methods::*}; #definition #(#impls)* };)
    }

    fn staged(&self, ty: &Type) -> syn::Result<Type> {
        self.types.stage(&spell_out(ty, self.block)?)
    }

    fn associated(&self) -> syn::Result<Option<Type>> {
        associated_types(self.block).next().map(|(_, ty)| self.staged(ty)).transpose()
    }

    /// The staged type of the last parameter.
    fn operand(&self) -> syn::Result<Option<Type>> {
        parameter_types(&self.function.sig).last().map(|ty| self.staged(ty)).transpose()
    }

    pub fn iterator(&self) -> syn::Result<TokenStream> {
        let (twin, item) = (self_type::twin(self.function, self.block)?, self.associated()?);
        let subject = ImplSubject::of(self.block, &self.types)?;
        // rustc cannot be asked about a generic method, which the derive knows of.
        let own = type_name(&self.block.self_ty).map(functions_of).unwrap_or_default();
        let is_probed =
            |name: &&str| !own.iter().any(|it| it.is_inherent && it.is_generic && it.name == *name);
        let names =
            OF_ITERATORS.split_whitespace().filter(is_probed).map(|name| Ident::new(name, Span::call_site()));
        let hides = subject.hides_any(&Vec::from_iter(names), &quote!(method), false);
        // On the staged type, the user's own form of a provided method comes before Lanework's.
        let mut overriding = self.block.clone();
        overriding.items.retain(|item| match item {
            ImplItem::Fn(function) => {
                let has_twin = || self_type::twin(function, self.block).is_ok_and(|twin| !twin.is_refused());
                ["count", "last", "nth", "min", "max"].iter().any(|name| function.sig.ident == name)
                    && has_twin()
            }
            _ => true,
        });
        for item in &mut overriding.items {
            if let ImplItem::Fn(function) = item {
                function.vis = parse_quote!(pub);
            }
        }
        let (_, overrides) = with_twins(&overriding)?;
        let implemented = self.implement(
            &twin,
            |subject| quote!(__rt::iter::IteratorTwin for #subject),
            |_, twin| {
                quote! {
                    type Yield = #item;
                    fn next_item(&mut self) -> __rt::StagedOption<#item> { #twin(__rt::same_type(self)) }
                    fn hides(method: &str) -> bool { #hides }
                }
            },
        );
        Ok(quote!(#implemented #overrides))
    }

    pub fn try_from(&self) -> syn::Result<TokenStream> {
        let (twin, error, source) =
            (self_type::twin(self.function, self.block)?, self.associated()?, self.operand()?);
        let is_hidden = ImplSubject::of(self.block, &self.types)?.hides_written(&twin.signature, true);
        Ok(self.implement(
            &twin,
            |subject| quote!(__rt::TryConvert<#subject> for #source),
            |subject, twin| {
                quote! {
                    type Error = #error;
                    fn try_convert(self) -> __rt::StagedResult<#subject, #error> {
                        if #is_hidden { __rt::refuse_shadowed("try_from") }
                        __rt::same_type(#twin(self))
                    }
                }
            },
        ))
    }

    /// Whether the function only names fields, and so works on the staged type as it is written.
    pub fn only_projects(&self) -> bool {
        let mut function = self.function.clone();
        for_results(&mut function.block, &|result| {
            let mut place = match &*result {
                Expr::Reference(borrow) => &*borrow.expr,
                other => other,
            };
            let mut indices = Vec::new();
            loop {
                place = match place {
                    Expr::Field(field) => &field.base,
                    Expr::MethodCall(call) if call.method == "index" || call.method == "index_mut" => {
                        &call.receiver
                    }
                    Expr::Index(index) => {
                        indices.push(&index.index);
                        &index.expr
                    }
                    Expr::Path(_) => break,
                    _ => return,
                };
            }
            *result = parse_quote!((#(#indices,)*));
        });
        !has_lifetime(&self.block.self_ty) && !any_ident(&function.block, &|word| word == "self")
    }

    /// The twin, unless it cannot have one and need not.
    fn optional_twin(&self, function: &ImplItemFn) -> syn::Result<Option<Twin>> {
        let is_unsized = matches!(peel(referent(&result_of(&self.function.sig))), Type::Slice(_));
        let twin = self_type::twin(function, self.block)?;
        Ok(Some(twin).filter(|twin| !(is_unsized || twin.is_refused() && self.only_projects())))
    }

    pub fn index(&self) -> syn::Result<Option<TokenStream>> {
        if let Some(index) = parameter_types(&self.function.sig).last().and_then(type_name)
            && self.types.is_param(index)
            && associated_types(self.block).any(|(_, output)| any_ident(output, &|word| word == index))
        {
            let message = "in device code the type of an element cannot depend on that of its index; write `Index<usize>`";
            return Err(syn::Error::new(index.span(), message));
        }
        let mut function = self.function.clone();
        for_results(&mut function.block, &|result| *result = place_behind(result));
        function.sig.output =
            associated_types(self.block).next().map_or(parse_quote!(), |(_, ty)| parse_quote!(-> #ty));
        let Some(twin) = self.optional_twin(&function)? else { return Ok(None) };
        let (output, index) = (self.associated()?, self.operand()?);
        Ok(Some(self.implement(
            &twin,
            |subject| quote!(__rt::IndexTwin<#index> for #subject),
            |_, twin| {
                quote! {
                    type Output = #output;
                    fn element_at(&self, index: #index) -> #output { #twin(__rt::same_type(self), index) }
                    fn assignment() -> ::core::option::Option<__rt::Assign<Self, #index, #output>> {
                        __rt::AssignmentOf::<Self, #index>(::core::option::Option::None).assignment()
                    }
                }
            },
        )))
    }

    pub fn index_mut(&self) -> syn::Result<Option<TokenStream>> {
        let (mut function, index) = (self.function.clone(), self.operand()?);
        let (value, owner) = (format_ident!("__element"), self.staged(&self.block.self_ty)?);
        for_results(&mut function.block, &|result| {
            let place = place_behind(result);
            *result = parse_quote!(#place = #value);
        });
        let output = match referent(&result_of(&function.sig)) {
            // The type is named in the other `impl`.
            written if any_ident(written, &|word| word == "Output") => {
                let written_index = parameter_types(&function.sig).last();
                let ty = crate::types::with_static_lifetimes((*self.block.self_ty).clone());
                let is_generic = self.types.is_generic(&ty);
                let plain = quote!(<#ty as ::core::ops::Index<#written_index>>::Output);
                if is_generic {
                    quote!(<#owner as ::lanework::__private::IndexTwin<#index>>::Output)
                } else {
                    plain
                }
            }
            written => quote!(#written),
        };
        let mut reading = self.function.clone();
        for_results(&mut reading.block, &|result| {
            let place = place_behind(result);
            *result = parse_quote!(*&mut #place);
        });
        reading.sig.output = parse_quote!(-> #output);
        function.sig.inputs.push(parse_quote!(#value: #output));
        function.sig.output = parse_quote!();
        let Some(twin) = self.optional_twin(&function)? else { return Ok(None) };
        let (definition, reader) =
            self.define(&self_type::twin(&reading, self.block)?, &format_ident!("__reader"));
        Ok(Some(self.implement(
            &twin,
            |subject| quote!(__rt::IndexMutTwin<#index> for #subject),
            |_, twin| {
                quote! {
                    fn element_at_mut(&mut self, index: #index) -> <Self as __rt::IndexTwin<#index>>::Output {
                        #definition
                        __rt::same_type(#reader(__rt::same_type(self), index))
                    }
                    fn assign_at(&mut self, index: #index, value: <Self as __rt::IndexTwin<#index>>::Output) {
                        #twin(__rt::same_type(self), index, __rt::same_type(value));
                    }
                }
            },
        )))
    }
}

/// The place that a reference points to.
fn place_behind(reference: &Expr) -> Expr {
    match reference {
        Expr::Reference(borrow) => (*borrow.expr).clone(),
        Expr::MethodCall(call) if call.method == "index" || call.method == "index_mut" => {
            let (whole, index) = (&call.receiver, &call.args);
            parse_quote!(#whole[#index])
        }
        other => parse_quote!(*(#other)),
    }
}
