//! Calls by path. A macro cannot resolve a name, so the spelling of a path decides.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprPath, Path, PathArguments, Type, TypePath, parse_quote};

use super::closure::ClosureSite;
use super::construct::complex_of_vals;
use super::expression::lift;
use super::statement::shared_memory;
use super::syntax::{is_typed_by_use, peel, single_name};
use super::variables::{Referent, VariableKind};
use super::{Lowered, Lowerer, unsupported};
use crate::names::sibling_name;
use crate::surroundings::{Meaning, functions_named, meaning};
use crate::tokens::{is_capitalised, renamed};
use crate::types::{is_complex, is_known_as, is_matrix_name, is_number, is_primitive, type_arguments};

/// Traits and foreign types whose functions work on symbolic values as they are.
const GENERIC_OWNERS: [&str; 21] = [
    "BitAnd",
    "BitOr",
    "BitXor",
    "Not",
    "Complex",
    "Default",
    "From",
    "Into",
    "Clone",
    "Float",
    "FloatConst",
    "Real",
    "Zero",
    "One",
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Neg",
    "Val",
    "Table",
];

const HEAP_TYPES: [&str; 7] = ["Vec", "Box", "String", "HashMap", "BTreeMap", "Rc", "Arc"];

/// The functions of `std::iter` that device code has.
const ITERATOR_SOURCES: [&str; 8] =
    ["empty", "once", "repeat", "repeat_n", "repeat_with", "from_fn", "successors", "zip"];

/// The functions that other crates' types may offer.
pub const CONSTRUCTORS: [&str; 22] = [
    "new",
    "origin",
    "from_iterator",
    "from_row_iterator",
    "zeros",
    "identity",
    "repeat",
    "from_element",
    "from_diagonal",
    "from_diagonal_element",
    "from_columns",
    "from_rows",
    "from_row_slice",
    "from_column_slice",
    "from_fn",
    "x",
    "y",
    "z",
    "w",
    "from_polar",
    "cis",
    "i",
];

/// Rust's functions that may have been imported.
const STANDARD_FUNCTIONS: [&str; 6] = ["min", "max", "swap", "replace", "take", "from_fn"];

/// Functions of `Real` and its like, which no trait of the user's needs a route for.
const OF_NUMBERS: [&str; 4] = ["of", "zero", "one", "epsilon"];

impl Lowerer {
    /// An argument of a call, which may be a mutable reference. A shared one is `kept` if the result may hold it.
    pub fn argument(&mut self, argument: &Expr, kept: bool) -> Lowered {
        if let Expr::Closure(closure) = peel(argument) {
            return self.closure(closure, ClosureSite::Argument);
        }
        let Some(mutable) = self.known_reference(argument) else { return self.expression(argument) };
        let span = argument.span();
        if let Some(variable) = single_name(argument).and_then(|name| self.variables.find(name)).cloned()
            && let VariableKind::Reference { referent, .. } = variable.kind
            && if mutable { referent == Referent::Value } else { !kept }
        {
            if mutable {
                self.variables.note_change(variable.id);
            }
            return Ok(variable.at(span).into_token_stream());
        }
        let mut setup = TokenStream::new();
        let located = self.locate_referent(argument, &mut setup)?;
        let reference = match located.direct() {
            _ if mutable => self.lend(&located, &setup, span),
            Some((place, true)) if !kept && setup.is_empty() => quote_spanned!(span=> &#place),
            _ => self.share(&located, false, &setup, span),
        };
        Ok(quote_spanned!(span=> (#reference)))
    }

    /// The arguments of a method from position `first` on, and how many of them are told to `route`.
    pub fn handed_over<'a>(
        &mut self,
        route: &TokenStream,
        first: usize,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) -> syn::Result<(TokenStream, usize)> {
        let (mut code, mut count) = (TokenStream::new(), 0);
        for (position, argument) in (first..).zip(arguments) {
            let value = self.argument(argument, true)?;
            let is_value = match peel(argument) {
                Expr::Range(_) => false,
                Expr::Path(path)
                    if single_name(argument).is_none_or(|name| self.variables.find(name).is_none()) =>
                {
                    let last = &path.path.segments[path.path.segments.len() - 1].ident;
                    self.is_capture(argument) || is_capitalised(last) && last != "Some"
                }
                _ => !self.is_closure(argument),
            };
            if is_value && self.known_reference(argument).is_none() {
                let pass = match (is_typed_by_use(argument), self.types.has_params()) {
                    (false, _) => quote_spanned!(argument.span()=> #route.pass),
                    (true, false) => quote_spanned!(argument.span()=> #route.pass_inferred),
                    (true, true) => quote_spanned!(argument.span()=> __rt::Direct.pass),
                };
                code.extend(quote_spanned!(argument.span()=> #pass(#value, #position),));
                count += 1;
            } else {
                code.extend(quote!(#value,));
            }
        }
        Ok((code, count))
    }

    pub fn arguments<'a>(&mut self, arguments: impl IntoIterator<Item = &'a Expr>) -> Lowered {
        arguments
            .into_iter()
            .map(|argument| self.argument(argument, false).map(|value| quote!(#value,)))
            .collect()
    }

    /// Ends the statement around `call` if it borrows mutably, which writes a lent value back.
    pub fn settle<'a>(
        &mut self,
        call: TokenStream,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) -> TokenStream {
        let lent: Vec<_> =
            arguments.into_iter().filter(|argument| self.known_reference(argument) == Some(true)).collect();
        self.allow_lending_twice(lent.iter().copied());
        if !lent.is_empty() { quote!(({ let __result = #call; __result })) } else { call }
    }

    pub fn call(&mut self, call: &ExprCall) -> Lowered {
        let span = call.func.span();
        if shared_memory(call).is_some() {
            return unsupported(
                call,
                "shared memory must be the whole right side of a `let`: `let mut tile = block::shared::<T>();`",
            );
        }
        let variable = single_name(&call.func).and_then(|name| self.variables.find(name)).cloned();
        let callee = match (peel(&call.func), variable) {
            (_, Some(variable)) => variable.at(span).into_token_stream(),
            (Expr::Path(path), None) => {
                return self.path_call(path, call).map(|code| self.settle(code, &call.args));
            }
            (other, None) => self.expression(other)?,
        };
        let arguments = self.arguments(&call.args)?;
        Ok(self.settle(quote_spanned!(span=> #callee(#arguments)), &call.args))
    }

    fn path_call(&mut self, path: &ExprPath, call: &ExprCall) -> Lowered {
        let (span, name) = (path.span(), &path.path.segments[path.path.segments.len() - 1].ident);
        if let Some(constructed) = self.constructor_call(path, call)? {
            return Ok(constructed);
        }
        if let Some(code) = self.namesake_call(path, call)? {
            return Ok(code);
        }
        // The exponent is a plain number, which only a method call hands over.
        if let [owner, function] = Vec::from_iter(&path.path.segments)[..]
            && is_number(&owner.ident)
            && (name == "powi" || name == "pow")
            && let [base, exponent] = Vec::from_iter(&call.args)[..]
        {
            let typed = self.fresh("base", span);
            return self
                .expression(&parse_quote!({ let #typed: #owner = #base; #typed.#function(#exponent) }));
        }
        if name == "drop" && meaning(name).is_none() && call.args.len() == 1 {
            self.expect_function(&path.path, quote!(::core::mem::drop::<u8>));
            return self.argument(&call.args[0], false).map(|value| quote!(({ let _ = #value; })));
        }
        let is_lent_again = |argument: &&Expr| matches!(peel(argument), Expr::Reference(it) if it.mutability.is_some() && single_name(&it.expr).is_some() && self.known_reference(&it.expr).is_some());
        if ["swap", "replace", "take"].iter().any(|it| name == it)
            && path
                .path
                .segments
                .iter()
                .nth_back(1)
                .map_or_else(|| meaning(name) != Some(Meaning::MarkedFunction), |it| it.ident == "mem")
            && let Some(reference) = call.args.iter().find(is_lent_again)
        {
            return unsupported(
                reference,
                "device code cannot change what a `&mut` points to; exchange the values, or keep an index",
            );
        }
        if name == "size_of" || name == "align_of" {
            if type_arguments(&path.path).any(|ty| self.types.is_generic(ty)) {
                return unsupported(
                    call,
                    "device code cannot measure a generic type; for a `Real`, write `R::bytes()`",
                );
            }
            return Ok(lift(call));
        }
        if let Some(offered) = self.function_of_type(path, call)? {
            return Ok(offered);
        }
        let (callee, owner) = self.function_path(path)?;
        let Some(owner) = owner.filter(|_| name != "from") else {
            let arguments = self.arguments(&call.args)?;
            return Ok(quote_spanned!(span=> #callee(#arguments)));
        };
        let (route, function) = (self.fresh("route", span), self.fresh("function", span));
        let ((arguments, count), method) =
            (self.handed_over(&quote!(#route), 0, &call.args)?, name.to_string());
        let names_trait = path.qself.as_ref().is_some_and(|own| own.position > 0);
        let is_named = path.qself.as_ref().is_some_and(|own| !names_trait && !self.types.is_opaque(&own.ty));
        let kind = if is_named { quote!(Number) } else { quote!(Opaque) };
        let is_param = crate::types::type_name(&owner).is_some_and(|name| self.types.is_param(name))
            && matches!(&owner, Type::Path(it) if it.path.segments.len() == 1);
        let picked = if is_param && !names_trait && !is_capitalised(name) && !OF_NUMBERS.contains(&&*method) {
            let pick = format_ident!("__pick_{}", name, span = span);
            self.fallbacks.pick(&pick, quote_spanned!(span=> <#owner>::#pick(#callee)))
        } else {
            quote!((__rt::HandedOver, #callee))
        };
        Ok(quote_spanned!(span=> (match #picked { (#route, #function) => {
            __rt::calling_path::<#owner>(#method, #count, __rt::ReceiverKind::#kind);
            #route.result(#function(#arguments)).returned()
        }})))
    }

    /// `Type::function(..)`, where the type may be another crate's and so have no twin of the function.
    fn function_of_type(&mut self, path: &ExprPath, call: &ExprCall) -> syn::Result<Option<TokenStream>> {
        let (span, segments) = (path.span(), Vec::from_iter(&path.path.segments));
        let ([.., owner, function], None) = (&segments[..], &path.qself) else { return Ok(None) };
        let (owner, name) = (&owner.ident, function.ident.to_string());
        let is_known =
            is_known_as(owner, &GENERIC_OWNERS) || is_known_as(owner, &HEAP_TYPES) || is_complex(owner);
        let is_own =
            || functions_named(&function.ident).iter().any(|it| it.is_inherent && *owner == it.owner);
        if !is_capitalised(owner)
            || self.types.is_param(&segments[0].ident)
            || is_known
            || is_number(owner)
            || (name == "from" || name == "try_from") && !is_own()
        {
            return Ok(None);
        }
        let staged = self.types.stage_owner(&path.path)?;
        if name == "default" && call.args.is_empty() {
            // It is a constant, so the host's own function gives it.
            return Ok(Some(self.inferred_constant(&quote_spanned!(span=> #staged()))));
        }
        let twin = sibling_name(&function.ident);
        let (is_offered, arguments) = (CONSTRUCTORS.contains(&&*name), self.arguments(&call.args)?);
        let callee =
            self.fallbacks.function(&twin, call.args.len(), is_offered, renamed(&staged, twin.clone()));
        Ok(Some(if is_offered {
            quote_spanned!(span=> __rt::Made(#callee(#arguments)).of_staged_type().made())
        } else {
            quote_spanned!(span=> #callee(#arguments))
        }))
    }

    /// The twin of a free function.
    pub fn free_function(&mut self, function: &Expr) -> Lowered {
        let Expr::Path(path) = peel(function) else { return self.expression(function) };
        let written = self.types.stage_arguments(&path.path)?;
        let mut path = written.clone();
        let arguments = path.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
        if let Some(name) = path.get_ident().filter(|name| STANDARD_FUNCTIONS.iter().any(|it| name == it)) {
            return Ok(quote_spanned!(name.span()=> ({
                use __rt::standard::#name as __Carrier;
                { use #name as __Carrier; __Carrier::__twin(__Carrier::__staged #arguments, &#written) }
            })));
        }
        // To import any name would be ambiguous where the function hides one from a glob or an outer block.
        let may_lack_twin = |name| matches!(meaning(name), Some(Meaning::PlainFunction | Meaning::Foreign));
        if path.get_ident().is_some_and(|name| !may_lack_twin(name)) {
            return Ok(quote_spanned!(path.span()=> #path::__twin(#path::__staged #arguments, &#written)));
        }
        // A `use` that finds only a function leaves the outer type in force, which says that there is no twin.
        Ok(quote_spanned!(path.segments[path.segments.len() - 1].span()=> ({
            use __rt::WithoutTwin as __Carrier;
            { use #path as __Carrier; __Carrier::__twin(__Carrier::__staged #arguments, &#written) }
        })))
    }

    /// What stands for the function at `path`. If that is a trait's function as written, also its `Self`.
    pub fn function_path(&mut self, path: &ExprPath) -> syn::Result<(TokenStream, Option<Type>)> {
        let (span, staged) = (path.span(), self.types.stage_arguments(&path.path)?);
        let segments: Vec<_> = staged.segments.iter().collect();
        let (function, name) = (segments[segments.len() - 1], &segments[segments.len() - 1].ident);
        if let Some(qualifier) = &path.qself {
            // In `<A as T>::Output::f`, all but the last name is the owner.
            if qualifier.position + 1 < segments.len() {
                let owner = self
                    .types
                    .stage(&Type::Path(TypePath { qself: path.qself.clone(), path: parent(&path.path) }))?;
                return Ok((quote_spanned!(span=> <#owner>::#function), Some(owner)));
            }
            let (owner, trait_path) = (self.types.stage(&qualifier.ty)?, parent(&staged));
            if name == "try_from" && qualifier.position == 0 {
                return Ok((quote_spanned!(span=> __rt::TryConvert::<#owner>::try_convert), None));
            }
            let as_trait = (qualifier.position > 0).then(|| quote!(as #trait_path));
            return Ok((quote_spanned!(span=> <#owner #as_trait>::#function), Some(owner)));
        }
        let [.., owner, _] = segments[..] else {
            return Ok((self.free_function(&Expr::Path(path.clone()))?, None));
        };
        let owner_name = &owner.ident;
        let callee = match (&*owner_name.to_string(), &*name.to_string()) {
            _ if self.types.is_param(&segments[0].ident) => {
                let owner = &segments[..segments.len() - 1];
                return Ok((quote!(#staged), Some(parse_quote!(#(#owner)::*))));
            }
            (_, "from" | "try_from")
                if functions_named(name).iter().any(|it| it.is_inherent && *owner_name == it.owner) =>
            {
                renamed(&self.types.stage_owner(&path.path)?, sibling_name(name)).into_token_stream()
            }
            (_, "powi" | "pow") if is_number(owner_name) => {
                return unsupported(path, format!("in device code, write this as a method: `x.{name}(n)`"));
            }
            (_, "try_from") if is_primitive(owner_name) => {
                quote_spanned!(span=> __rt::TryConvert::<::lanework::Val<#owner_name>>::try_convert)
            }
            _ if is_primitive(owner_name) => {
                self.fallbacks.expect_method(name);
                quote_spanned!(span=> <::lanework::Val<#owner_name>>::#function)
            }
            (owner, function_name)
                if ["f16", "bf16"].contains(&owner)
                    || is_number(owner_name) && function_name != "try_from" =>
            {
                let owner = parent(&path.path);
                quote_spanned!(span=> <::lanework::Staged<#owner>>::#function)
            }
            ("mem", "swap" | "replace" | "take") => {
                self.expect_function(&path.path, quote!(::core::mem::#name::<u8>));
                quote_spanned!(span=> __rt::standard::#name)
            }
            ("iter", source)
                if ITERATOR_SOURCES.contains(&source)
                    && ["std", "core", "iter"].iter().any(|it| segments[0].ident == it)
                    && (segments.len() > 2 || meaning(name) != Some(Meaning::MarkedFunction)) =>
            {
                let arguments = (source == "empty").then_some(&function.arguments);
                quote_spanned!(span=> __rt::iter::#name #arguments)
            }
            ("cmp", "min" | "max") => {
                self.expect_function(&path.path, quote!(::core::cmp::#name::<u8>));
                quote_spanned!(span=> __rt::standard::#name)
            }
            ("convert", "identity") => {
                self.expect_function(&path.path, quote!(::core::convert::identity::<u8>));
                quote!(#staged)
            }
            ("array", "from_fn") => {
                self.expect_function(&path.path, quote!(::core::array::from_fn::<u8, 0, fn(usize) -> u8>));
                let arguments = first_two(&function.arguments);
                quote_spanned!(span=> __rt::standard::from_fn #arguments)
            }
            (owner, _) if is_known_as(owner_name, &HEAP_TYPES) => {
                return unsupported(
                    path,
                    format!("device code cannot use `{owner}`: it has no heap; use an array or a slice"),
                );
            }
            _ if is_known_as(owner_name, &GENERIC_OWNERS) => quote!(#staged),
            _ if is_complex(owner_name) => {
                let complex = complex_of_vals(&parent(&path.path));
                quote_spanned!(span=> #complex::#function)
            }
            _ if !is_capitalised(owner_name) => self.free_function(&Expr::Path(path.clone()))?,
            // The type lacks its element, so only an expression can name it.
            (_, "from")
                if owner.arguments.is_none()
                    && (is_matrix_name(owner_name) || meaning(owner_name) == Some(Meaning::Struct)) =>
            {
                let owner = parent(&path.path);
                quote_spanned!(span=> __rt::from_as(|witness| { let #owner { .. } = witness; }))
            }
            (_, "try_from") => {
                let owner = parent(&path.path);
                let owner = self.types.stage(&parse_quote!(#owner))?;
                quote_spanned!(span=> __rt::TryConvert::<#owner>::try_convert)
            }
            (_, "from") => {
                let owner = parent(&path.path);
                let owner = self.types.stage(&parse_quote!(#owner))?;
                quote_spanned!(span=> __rt::converted::<#owner, _>)
            }
            _ => renamed(&self.types.stage_owner(&path.path)?, sibling_name(name)).into_token_stream(),
        };
        Ok((callee, None))
    }
}

/// The arguments of `array::from_fn` that its twin has: all but the type of the closure.
fn first_two(arguments: &PathArguments) -> PathArguments {
    let mut arguments = arguments.clone();
    if let PathArguments::AngleBracketed(list) = &mut arguments {
        list.args = list.args.iter().take(2).cloned().collect();
    }
    arguments
}

/// The path without its last segment.
pub fn parent(path: &Path) -> Path {
    let mut parent = path.clone();
    parent.segments.pop();
    parent.segments.pop_punct();
    parent
}
