//! The header and the signatures of a trait's `impl` for a staged type.
//!
//! The self type, the trait's arguments and the associated types are staged. Any other type in a signature was
//! fixed by the trait, and stays.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, GenericArgument, ItemImpl, ItemTrait, Path, ReturnType, Signature, Type, parse_quote};

use super::inherent::referent;
use super::self_type::{DerivedType, associated_types, spell_out};
use crate::generics::{substitute, type_params};
use crate::signatures::{parameter_types, result_of};
use crate::tokens::any_ident;
use crate::types::{Types, has_lifetime, has_reference, is_foreign_name, peel, type_arguments, type_name};

/// Replaces some types by their staged forms, wherever they stand.
#[derive(Default)]
pub struct Restage(Vec<(String, Type)>);

fn spelling(ty: &Type) -> String {
    quote!(#ty).to_string().replace(" :: <", " <")
}

impl VisitMut for Restage {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let spelled = spelling(ty);
        match self.0.iter().find(|(from, _)| *from == spelled) {
            Some((_, staged)) => *ty = staged.clone(),
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// One rewriting for each staged `impl`. They differ in how they name the user's own type in the header.
pub fn variants(
    block: &ItemImpl,
    trait_path: &Path,
    types: &Types,
    projects: bool,
) -> syn::Result<Vec<Restage>> {
    let header = [&*block.self_ty].into_iter().chain(type_arguments(trait_path)).map(referent);
    let count = if projects { 1 } else { usize::MAX };
    let header: Vec<_> = header.filter(|ty| !types.is_constant(ty)).take(count).collect();
    let counterpart = |ty: &Type, which: TokenStream| -> Type {
        parse_quote!(<#ty as ::lanework::__private::Counterpart<__Here>>::#which)
    };
    let is_named = |ty: &Type| !types.has_parameter(ty) && !has_lifetime(ty) && !has_reference(ty);
    let mut staged = Vec::new();
    for (position, ty) in header.iter().copied().chain(associated_types(block).map(|(_, ty)| ty)).enumerate()
    {
        if any_ident(ty, &|ident| ident == "Self") {
            continue;
        }
        let image = types.stage(ty)?;
        let is_projected = any_ident(&image, &|word| word == "Staged" || word == "Twin");
        let needs_counterpart = position < header.len() && is_projected && is_named(ty);
        staged.push((spelling(ty), if needs_counterpart { counterpart(ty, quote!(Type)) } else { image }));
    }
    for &subject in &header {
        let Some(derived) = DerivedType::new(subject, types)? else { continue };
        let naming =
            |ty: Type| Restage([(spelling(subject), ty)].into_iter().chain(staged.clone()).collect());
        let is_bare = matches!(peel(subject), Type::Path(it) if type_arguments(&it.path).next().is_none());
        let is_foreign = type_name(subject).is_some_and(is_foreign_name);
        // rustc takes an `impl` for a projection to be public, and would let no associated type be private.
        if is_named(subject) && (is_bare || is_foreign) && associated_types(block).next().is_none() {
            return Ok(vec![naming(counterpart(subject, quote!(Other)))]);
        }
        let has_concrete_operand = types.is_generic(subject) && header.iter().any(|ty| !types.is_generic(ty));
        let own = (derived.own_differs || has_concrete_operand).then_some(derived.own);
        return Ok([derived.staged].into_iter().chain(own).map(|path| naming(parse_quote!(#path))).collect());
    }
    // The user's own trait for a number. If that is generic, the `impl` as written covers symbolic ones.
    Ok(header.iter().any(|ty| !types.is_generic(ty)).then_some(Restage(staged)).into_iter().collect())
}

/// The types directly inside a type.
fn children(ty: &mut Type) -> Vec<Type> {
    let mut found = Vec::new();
    for_children(ty, |child| found.push(child.clone()));
    found
}

fn for_children(ty: &mut Type, visit: impl FnMut(&mut Type)) {
    struct Children<F>(F);

    impl<F: FnMut(&mut Type)> VisitMut for Children<F> {
        fn visit_type_mut(&mut self, child: &mut Type) {
            self.0(child);
        }
    }

    visit_mut::visit_type_mut(&mut Children(visit), ty);
}

/// A method of an `impl`, beside its declaration in a `#[device]` trait.
pub struct DeclaredMethod<'a> {
    pub block: &'a ItemImpl,
    pub definition: &'a ItemTrait,
    pub declared: &'a Signature,
    pub written: &'a Signature,
}

impl DeclaredMethod<'_> {
    fn is_own(&self, name: &Ident) -> bool {
        name == "Self" || type_params(&self.definition.generics).contains(name)
    }

    /// Whether a declared type depends on the `impl`.
    pub fn varies(&self, declared: &Type) -> bool {
        any_ident(declared, &|name| self.is_own(name))
    }

    /// The type as the `impl` can spell it, but with `Self` and [placeholders](placeholder) where the trait has its own.
    fn aligned(&self, declared: &Type, written: &Type) -> syn::Result<Type> {
        let (mut declared, mut written) = (peel(declared).clone(), peel(written).clone());
        if !self.varies(&declared) {
            return spell_out(&written, self.block);
        }
        if matches!(&declared, Type::Path(path) if path.qself.is_none() && self.is_own(&path.path.segments[0].ident))
        {
            return syn::parse2(substitute(&declared, &type_params(&self.definition.generics), |it| {
                placeholder(it).into_token_stream()
            }));
        }
        let (parts, own_parts) = (children(&mut declared), children(&mut written));
        if parts.len() == own_parts.len()
            && std::mem::discriminant(&declared) == std::mem::discriminant(&written)
        {
            let aligned = parts.iter().zip(&own_parts).map(|(part, own)| self.aligned(part, own));
            let mut aligned = aligned.collect::<syn::Result<Vec<_>>>()?.into_iter();
            for_children(&mut written, |child| aligned.next().into_iter().for_each(|new| *child = new));
        }
        Ok(written)
    }

    /// The types of the parameters and then of the result, each through `stage`, in an `impl` of `trait_path`.
    pub fn types(
        &self,
        trait_path: &Path,
        stage: impl Fn(&Type, bool) -> syn::Result<Type>,
    ) -> syn::Result<Vec<Type>> {
        let params: Vec<_> = self
            .definition
            .generics
            .params
            .iter()
            .filter(|it| !matches!(it, syn::GenericParam::Lifetime(_)))
            .collect();
        let given: Vec<_> = match trait_path.segments.last().map(|last| &last.arguments) {
            Some(syn::PathArguments::AngleBracketed(list)) => {
                list.args.iter().filter(|it| !matches!(it, GenericArgument::Lifetime(_))).collect()
            }
            _ => Vec::new(),
        };
        let argument = |name: &Ident| {
            let found = params.iter().enumerate().find_map(|(position, param)| match param {
                syn::GenericParam::Type(param) if placeholder(&param.ident) == *name => {
                    Some((position, &param.default))
                }
                _ => None,
            });
            found
                .map(|(position, default)| {
                    given.get(position).map_or(quote!(#default), |given| quote!(#given))
                })
                .unwrap_or_default()
        };
        let placeholders = self.placeholders();
        let results = [result_of(self.declared), result_of(self.written)];
        let pairs =
            parameter_types(self.declared).zip(parameter_types(self.written)).map(|pair| (pair, true));
        let finish = |((declared, written), is_parameter)| {
            syn::parse2(substitute(
                &stage(&self.aligned(declared, written)?, is_parameter)?,
                &placeholders,
                argument,
            ))
        };
        pairs.chain([((&results[0], &results[1]), false)]).map(finish).collect()
    }

    pub fn placeholders(&self) -> Vec<Ident> {
        type_params(&self.definition.generics).iter().map(placeholder).collect()
    }

    /// The signature as written, in an `impl` of `trait_path`.
    pub fn restaged(&self, trait_path: &Path) -> syn::Result<Signature> {
        let (mut signature, mut types) =
            (self.written.clone(), self.types(trait_path, |ty, _| Ok(ty.clone()))?);
        if let (ReturnType::Type(_, result), Some(ty)) = (&mut signature.output, types.pop()) {
            **result = ty;
        }
        for (input, ty) in signature.inputs.iter_mut().zip(types) {
            if let FnArg::Typed(typed) = input {
                *typed.ty = ty;
            }
        }
        Ok(signature)
    }
}

/// What stands for a parameter of the trait, whose name may mean something else at the `impl`.
fn placeholder(param: &Ident) -> Ident {
    quote::format_ident!("__OfTrait{}", param)
}

impl Restage {
    /// Rewrites a signature by its spelling alone, for a trait that tells nothing of itself.
    pub fn signature(&mut self, signature: &mut Signature) {
        for input in &mut signature.inputs {
            if let FnArg::Typed(typed) = input {
                self.visit_type_mut(&mut typed.ty);
            }
        }
        self.visit_return_type_mut(&mut signature.output);
        self.visit_generics_mut(&mut signature.generics);
    }
}
