//! A trait's method that is called by a path: `Type::method(x)` or `Trait::method(x)`.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ExprCall, ExprPath, Type, parse_quote_spanned};

use super::Lowerer;
use super::call::{CONSTRUCTORS, parent};
use super::method::COMPARISONS;
use crate::names::twin_name;
use crate::signatures::{functions, is_routed};
use crate::surroundings::{Meaning, functions_named, marked_trait, meaning};
use crate::tokens::{is_capitalised, renamed};
use crate::types::{is_known_as, is_matrix_or_complex, is_number, peel};

/// The methods of operators, which a type has from a trait.
const OPERATORS: [&str; 9] = ["add", "sub", "mul", "div", "neg", "not", "bitand", "bitor", "bitxor"];

/// The other methods of Rust's traits that device code knows by name, but for the comparisons.
const DERIVED: [&str; 5] = ["clone", "into", "min", "max", "clamp"];

/// The trait that a path names a function of, if it is one of the user's, or one that compares.
pub fn trait_before(path: &ExprPath) -> Option<&Ident> {
    let owner = &path.path.segments.iter().nth_back(1)?.ident;
    let is_last = path.qself.as_ref().is_none_or(|own| own.position + 1 == path.path.segments.len());
    let is_trait = || {
        is_known_as(owner, &["Ord", "PartialOrd", "PartialEq"])
            || matches!(meaning(owner), Some(Meaning::Trait(_)))
    };
    (is_last && is_trait()).then_some(owner)
}

impl Lowerer {
    /// Whether a call of `path` means what a method call on its first argument does, and has no other way.
    pub fn names_method(&self, path: &ExprPath) -> bool {
        let segments = &path.path.segments;
        let function = &segments[segments.len() - 1].ident;
        let is_one_of = |names: &[&str]| names.iter().any(|name| function == name);
        let is_of_rust = is_one_of(&COMPARISONS) || is_one_of(&OPERATORS);
        if let Some(qualifier) = &path.qself {
            let is_named = !self.types.is_opaque(&qualifier.ty);
            let is_known = is_one_of(&COMPARISONS) || is_named && is_one_of(&DERIVED);
            return segments.len() == 1 && (is_known || matches!(peel(&qualifier.ty), Type::Slice(_)));
        }
        let Some(owner) = segments.iter().nth_back(1).map(|segment| &segment.ident) else { return false };
        if self.types.is_param(&segments[0].ident) {
            return is_one_of(&COMPARISONS);
        }
        if is_known_as(owner, &["Option", "Result"]) {
            return !is_one_of(&["default", "from"]) && !is_capitalised(function);
        }
        if is_matrix_or_complex(owner) {
            let makes_one = is_one_of(&CONSTRUCTORS)
                || ["new", "from", "try_from", "default", "zero", "one"]
                    .iter()
                    .any(|start| function.to_string().starts_with(start));
            let takes_self = functions_named(function).iter().all(|it| it.has_receiver);
            return is_of_rust || !makes_one && !is_capitalised(function) && takes_self;
        }
        if is_number(owner) {
            // Rust's methods of ASCII take a reference.
            return is_of_rust || function.to_string().contains("_ascii");
        }
        let owner = match meaning(owner) {
            Some(Meaning::Struct | Meaning::Enum) => Some(owner.to_string()),
            Some(Meaning::InstanceAlias(target)) => Some(target),
            Some(Meaning::OtherAlias) => None,
            _ => return false,
        };
        let all = functions_named(function);
        let (own, of_traits): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.is_inherent);
        let is_of_trait = !of_traits.is_empty() && of_traits.iter().all(|it| it.has_receiver);
        (is_of_rust || is_one_of(&DERIVED) || is_of_trait)
            && !own.iter().any(|it| owner.as_ref().is_none_or(|owner| *owner == it.owner))
    }

    /// The call, if it is of a trait's method.
    pub fn namesake_call(&mut self, path: &ExprPath, call: &ExprCall) -> syn::Result<Option<TokenStream>> {
        let (span, function) = (path.span(), &path.path.segments[path.path.segments.len() - 1]);
        let arguments = Vec::from_iter(&call.args);
        if let [receiver, others @ ..] = &arguments[..]
            && self.names_method(path)
        {
            return self
                .expression(&parse_quote_spanned!(span=> (#receiver).#function(#(#others),*)))
                .map(Some);
        }
        let Some(owner) = trait_before(path) else { return Ok(None) };
        let (name, staged) = (&function.ident, self.types.stage_arguments(&path.path)?);
        let qualifier = path.qself.as_ref().map(|own| self.types.stage(&own.ty)).transpose()?;
        let callee = |name: &Ident| {
            let path = renamed(&staged, name.clone());
            let (own_trait, function) = (parent(&path), path.segments.last());
            qualifier
                .as_ref()
                .map_or(quote!(#path), |ty| quote_spanned!(span=> <#ty as #own_trait>::#function))
        };
        let (written, spelled) = (callee(name), name.to_string());
        let definition = marked_trait(owner);
        let is_routed = |definition: &syn::ItemTrait| {
            functions(definition).any(|it| it.sig.ident == *name && is_routed(definition, it))
        };
        let has_receiver = || functions_named(name).iter().any(|it| *owner == it.owner && it.has_receiver);
        Ok(Some(match &arguments[..] {
            _ if definition.as_ref().is_some_and(is_routed) => {
                let (twin, arguments) = (callee(&twin_name(name)), self.arguments(&call.args)?);
                quote_spanned!(span=> #twin(#arguments))
            }
            [left, right]
                if COMPARISONS.contains(&&*spelled)
                    && meaning(owner).is_none_or(|it| it == Meaning::Foreign) =>
            {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                quote_spanned!(span=> (match (#left, #right) {
                    (left, right) => __rt::compared(|| __rt::Lift(#written(left, right)).lift())
                }))
            }
            [first, others @ ..] if owner == "Ord" => {
                let (first, others) = (self.expression(first)?, self.arguments(others.iter().copied())?);
                quote_spanned!(span=> __rt::Compound::#name(&__rt::Compound(#first), #others))
            }
            _ if qualifier.is_some() => return Ok(None),
            [receiver, others @ ..] if has_receiver() => {
                let (receiver, [route, own]) =
                    (self.argument(receiver, true)?, ["route", "receiver"].map(|it| self.fresh(it, span)));
                let (others, count) = self.handed_over(&quote!(#route), 1, others.iter().copied())?;
                quote_spanned!(span=> (match (__rt::HandedOver, #receiver) { (#route, #own) => {
                    __rt::calling_trait(&#own, #spelled, #count);
                    #route.result(#written(#own, #others)).returned()
                }}))
            }
            _ => {
                let arguments = self.arguments(&call.args)?;
                quote_spanned!(span=> #written(#arguments))
            }
        }))
    }
}
