//! Calls by path, and struct literals. A macro cannot resolve a name, so the spelling of a path decides.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprPath, ExprStruct, Member, Path, Type, TypePath, parse_quote};

use super::expression::lift;
use super::statement::shared_memory;
use super::syntax::{peel, single_name};
use super::variables::VariableKind;
use super::{Lowered, Lowerer, NO_OPTION, unsupported};
use crate::tokens::{any_ident, is_capitalised, renamed};
use crate::types::{is_primitive, type_arguments};

/// Traits and foreign types whose functions work on symbolic values as they are.
const GENERIC_OWNERS: [&str; 17] = [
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

impl Lowerer {
    /// An argument of a call, which may be a mutable reference.
    pub fn argument(&mut self, argument: &Expr) -> Lowered {
        let Some(mutable) = self.known_reference(argument) else { return self.expression(argument) };
        let span = argument.span();
        if let Some(variable) = single_name(argument).and_then(|name| self.variables.find(name)).cloned()
            && let VariableKind::Reference { .. } = variable.kind
        {
            if mutable {
                self.variables.note_change(variable.id);
            }
            return Ok(variable.at(span).into_token_stream());
        }
        let mut setup = TokenStream::new();
        let located = self.locate_referent(argument, &mut setup)?;
        let reference = self.borrow(&located, mutable, setup, span);
        Ok(quote_spanned!(span=> (#reference)))
    }

    /// The arguments of a method from position `first` on, and how many of them go through the handover.
    pub fn handed_over<'a>(
        &mut self,
        first: usize,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) -> syn::Result<(TokenStream, usize)> {
        let (mut code, mut count) = (TokenStream::new(), 0);
        for (position, argument) in (first..).zip(arguments) {
            let value = self.argument(argument)?;
            let is_value = match peel(argument) {
                Expr::Closure(_) | Expr::Range(_) => false,
                Expr::Path(path) => {
                    single_name(argument).is_some()
                        || path.path.segments.last().is_some_and(|last| is_capitalised(&last.ident))
                }
                _ => true,
            };
            if is_value && self.known_reference(argument).is_none() {
                code.extend(quote_spanned!(argument.span()=> __rt::PassAs::pass(#value, #position),));
                count += 1;
            } else {
                code.extend(quote!(#value,));
            }
        }
        Ok((code, count))
    }

    pub fn arguments<'a>(&mut self, arguments: impl IntoIterator<Item = &'a Expr>) -> Lowered {
        arguments.into_iter().map(|argument| self.argument(argument).map(|value| quote!(#value,))).collect()
    }

    /// Ends the statement around `call` if it borrows mutably, which writes a lent value back.
    pub fn settle<'a>(
        &self,
        call: TokenStream,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) -> TokenStream {
        let lends = arguments.into_iter().any(|argument| self.known_reference(argument) == Some(true));
        if lends { quote!(({ let __result = #call; __result })) } else { call }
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
            (_, Some(variable)) => {
                // A closure that changes what it captures must not be called under a run-time condition.
                if let VariableKind::Value { mutable: true, .. }
                | VariableKind::Reference { mutable: true, .. } = variable.kind
                {
                    self.variables.note_change(variable.id);
                }
                variable.at(span).into_token_stream()
            }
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
        if ["Some", "Ok", "Err"].iter().any(|wrapper| name == wrapper) {
            return unsupported(path, NO_OPTION);
        }
        // `R::PI()` is a function.
        let mut owners = path.path.segments.iter().rev().skip(1).map(|owner| &owner.ident);
        let is_associated = path.qself.is_some() || owners.any(|it| is_capitalised(it) || is_primitive(it));
        if is_capitalised(name) && !is_associated {
            let fields = call.args.iter().enumerate().map(|(position, value)| (position.into(), value));
            let blanks = call.args.iter().map(|_| quote!(__rt::never()));
            return self.construct_struct(&path.path, quote!((#(#blanks),*)), fields.collect(), None);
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
        let (callee, owner) = self.function_path(path)?;
        let Some(owner) = owner.filter(|_| name != "from") else {
            let arguments = self.arguments(&call.args)?;
            return Ok(quote_spanned!(span=> #callee(#arguments)));
        };
        let ((arguments, count), method) = (self.handed_over(0, &call.args)?, name.to_string());
        let prefers_inherent =
            path.qself.as_ref().is_some_and(|own| own.position == 0 && !self.types.is_opaque(&own.ty));
        Ok(
            quote_spanned!(span=> __rt::Lift({ __rt::calling_path::<#owner>(#method, #count, #prefers_inherent); #callee(#arguments) }).returned()),
        )
    }

    /// The twin of a free function.
    pub fn free_function(&mut self, function: &Expr) -> Lowered {
        let Expr::Path(path) = peel(function) else { return self.expression(function) };
        let written = self.types.stage_arguments(&path.path)?;
        let mut path = written.clone();
        let arguments = path.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
        Ok(quote_spanned!(path.span()=> #path::__twin(#path::__staged #arguments, &#written)))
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
            (_, "powi" | "pow") if is_primitive(owner_name) => {
                return unsupported(path, format!("in device code, write this as a method: `x.{name}(n)`"));
            }
            _ if is_primitive(owner_name) => quote_spanned!(span=> <::lanework::Val<#owner_name>>::#function),
            ("f16" | "bf16", _) => {
                let owner = parent(&path.path);
                quote_spanned!(span=> <::lanework::Staged<#owner>>::#function)
            }
            ("mem", "swap" | "replace" | "take") => quote!(#staged),
            ("cmp", "min" | "max") => {
                self.expect_function(&path.path, quote!(::core::cmp::#name::<u8>));
                quote_spanned!(span=> ::lanework::Val::#name)
            }
            ("array", "from_fn") => {
                self.expect_function(&path.path, quote!(::core::array::from_fn::<u8, 0, fn(usize) -> u8>));
                let arguments = &function.arguments;
                quote_spanned!(span=> __rt::array_from_fn #arguments)
            }
            (owner, _) if HEAP_TYPES.contains(&owner) => {
                return unsupported(
                    path,
                    format!("device code cannot use `{owner}`: it has no heap; use an array or a slice"),
                );
            }
            (owner, _) if GENERIC_OWNERS.contains(&owner) => quote!(#staged),
            ("Complex32" | "Complex64", _) => {
                let complex = complex_of_vals(&parent(&path.path));
                quote_spanned!(span=> #complex::#function)
            }
            _ if !is_capitalised(owner_name) => self.free_function(&Expr::Path(path.clone()))?,
            (_, "from") => {
                let owner = parent(&path.path);
                let owner = self.types.stage(&parse_quote!(#owner))?;
                quote_spanned!(span=> <#owner>::#function)
            }
            _ => renamed(&staged, crate::item::sibling_name(name)).into_token_stream(),
        };
        Ok((callee, None))
    }

    pub fn struct_literal(&mut self, literal: &ExprStruct) -> Lowered {
        let members = literal.fields.iter().map(|field| &field.member);
        let rest = literal.rest.as_ref().map(|_| quote!(..__rt::never()));
        let fields = literal.fields.iter().map(|field| (field.member.clone(), &field.expr)).collect();
        self.construct_struct(
            &literal.path,
            quote!({ #(#members: __rt::never(),)* #rest }),
            fields,
            literal.rest.as_deref(),
        )
    }

    /// Fills a blank of the staged type, which the literal with `blanks` for its fields leads rustc to.
    fn construct_struct(
        &mut self,
        path: &Path,
        blanks: TokenStream,
        fields: Vec<(Member, &Expr)>,
        base: Option<&Expr>,
    ) -> Lowered {
        let (span, name) = (path.span(), self.fresh("struct", path.span()));
        let witness = match path.segments.last() {
            Some(last) if any_ident(last, &|name| name == "Complex32" || name == "Complex64") => {
                complex_of_vals(path)
            }
            _ => self.types.stage_arguments(path)?.into_token_stream(),
        };
        // A function whose name has a capital is called like a constructor, but it is no pattern.
        let witness = quote_spanned!(span=> match (#witness #blanks) { #name @ #witness { .. } => #name });
        let mut code = quote_spanned!(span=> let mut #name = __rt::blank_twin(|| #witness););
        for (member, value) in &fields {
            let value = self.expression(value)?;
            code.extend(quote!(#name.#member = #value;));
        }
        // Rust evaluates the base after the fields.
        if let Some(base) = base.map(|base| self.expression(base)).transpose()? {
            let (given, members) = (self.fresh("given", span), fields.iter().map(|(member, _)| member));
            code.extend(quote!(let #given = #name; #name = #base; #(#name.#members = #given.#members;)*));
        }
        Ok(quote!(({ #code #name })))
    }
}

/// The path without its last segment.
fn parent(path: &Path) -> Path {
    let mut parent = path.clone();
    parent.segments.pop();
    parent.segments.pop_punct();
    parent
}

fn complex_of_vals(alias: &Path) -> TokenStream {
    quote_spanned!(alias.span()=> __rt::Complex::<::lanework::Val<<#alias as __rt::ComplexParts>::Part>>)
}
