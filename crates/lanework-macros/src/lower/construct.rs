//! Values of structs and enums. A staged type has another name, so each starts blank and gets its fields one by one.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprLit, ExprPath, ExprStruct, Lit, Member, Path};

use super::syntax::peel;
use super::{Lowered, Lowerer};
use crate::names::variant_methods;
use crate::surroundings::{Meaning, expect_derive, meaning};
use crate::tokens::is_capitalised;
use crate::types::{is_known_as, is_primitive};

/// What a capitalised path in a pattern or a literal names, as far as its spelling tells.
pub enum Named<'a> {
    /// `Enum::Variant`, or one of the variants of Rust's prelude.
    Variant(&'a Ident),
    /// A struct, or a variant that was imported.
    Either(&'a Ident),
}

pub fn named(path: &Path) -> Named<'_> {
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    let name = names.next().expect("a path has a name");
    let is_variant = prelude_variant(path).is_some() || names.next().is_some_and(is_capitalised);
    if is_variant { Named::Variant(name) } else { Named::Either(name) }
}

/// The staged constructor, if the path is `Some`, `None`, `Ok` or `Err`.
pub fn prelude_variant(path: &Path) -> Option<Ident> {
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    let name = names.next().filter(|name| ["Some", "None", "Ok", "Err"].iter().any(|known| name == known))?;
    let is_rusts = names.next().is_none_or(|owner| owner == "Option" || owner == "Result");
    is_rusts.then(|| Ident::new(&name.to_string().to_lowercase(), name.span()))
}

/// Refuses a literal of a type that is known to lack the derive.
fn expect_owner(path: &Path) -> syn::Result<()> {
    let is_variant = matches!(named(path), Named::Variant(_));
    path.segments.iter().nth_back(is_variant.into()).map_or(Ok(()), |owner| expect_derive(&owner.ident))
}

pub fn complex_of_vals(alias: &Path) -> TokenStream {
    quote_spanned!(alias.span()=> __rt::Complex::<::lanework::Val<<#alias as __rt::ComplexParts>::Part>>)
}

impl Lowerer {
    /// The staged constructor of a variant of `Option` or `Result`, with the type's arguments if they are given.
    fn prelude_constructor(&self, path: &Path) -> syn::Result<Option<TokenStream>> {
        let Some(function) = prelude_variant(path) else { return Ok(None) };
        let staged = self.types.stage_arguments(path)?;
        let arguments = staged.segments.iter().map(|segment| &segment.arguments).find(|it| !it.is_none());
        Ok(Some(quote_spanned!(path.span()=> __rt::#function #arguments)))
    }

    /// The value of a path that is spelled like a variant, whose enum may have arguments to infer.
    pub fn unit_variant(&mut self, path: &ExprPath) -> syn::Result<Option<TokenStream>> {
        let (span, name) = (path.span(), &path.path.segments[path.path.segments.len() - 1].ident);
        if let Some(constructor) = self.prelude_constructor(&path.path)? {
            return Ok(Some(if name == "None" {
                quote_spanned!(span=> #constructor())
            } else {
                constructor
            }));
        }
        let is_variant = matches!(named(&path.path), Named::Variant(_))
            && path.qself.is_none()
            && is_capitalised(name)
            && name.to_string().contains(char::is_lowercase)
            && !self.types.is_param(&path.path.segments[0].ident);
        let staged = self.types.stage_owner(&path.path)?;
        if is_variant {
            expect_owner(&path.path)?;
        }
        Ok(is_variant.then(|| self.inferred_constant(&quote_spanned!(span=> #staged))))
    }

    /// Stages a constant of a type whose arguments are staged or inferred. Outside generic code it may be an alias.
    pub fn inferred_constant(&self, constant: &TokenStream) -> TokenStream {
        if self.types.has_params() {
            quote_spanned!(constant.span()=> __rt::twin_of(#constant))
        } else {
            quote_spanned!(constant.span()=> __rt::Lift(#constant).lift_inferred())
        }
    }

    /// An error, which may be a text.
    pub fn error_value(&mut self, error: &Expr) -> Lowered {
        match peel(error) {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
                Ok(quote_spanned!(text.span()=> __rt::ErrorText::new(#text)))
            }
            other => self.expression(other),
        }
    }

    /// The call, if it is spelled like that of a tuple struct or a variant.
    pub fn constructor_call(&mut self, path: &ExprPath, call: &ExprCall) -> syn::Result<Option<TokenStream>> {
        if let (Some(constructor), Some(value)) = (self.prelude_constructor(&path.path)?, call.args.first()) {
            let value = self.error_value(value)?;
            return Ok(Some(quote_spanned!(path.span()=> #constructor(#value))));
        }
        let mut names = path.path.segments.iter().map(|segment| &segment.ident);
        let name = names.next_back().expect("a path has a name");
        // `R::PI()` is a function, and so is any in capitals that has no arguments.
        let is_function = path.qself.is_some()
            || is_capitalised(name)
                && matches!(meaning(name), Some(Meaning::PlainFunction | Meaning::MarkedFunction))
            || names.any(|owner| self.types.is_param(owner) || is_primitive(owner))
            || call.args.is_empty() && matches!(named(&path.path), Named::Variant(_));
        if !is_capitalised(name) || is_function {
            return Ok(None);
        }
        let fields = call.args.iter().enumerate().map(|(position, value)| (position.into(), value));
        let blanks = call.args.iter().map(|_| quote!(__rt::never()));
        self.filled(&path.path, quote!((#(#blanks),*)), fields.collect(), None).map(Some)
    }

    pub fn struct_literal(&mut self, literal: &ExprStruct) -> Lowered {
        let members = literal.fields.iter().map(|field| &field.member);
        let rest = literal.rest.as_ref().map(|_| quote!(..__rt::never()));
        let fields = literal.fields.iter().map(|field| (field.member.clone(), &field.expr)).collect();
        self.filled(
            &literal.path,
            quote!({ #(#members: __rt::never(),)* #rest }),
            fields,
            literal.rest.as_deref(),
        )
    }

    /// Fills a blank of the staged type, which the literal with `blanks` for its fields leads rustc to.
    fn filled(
        &mut self,
        path: &Path,
        blanks: TokenStream,
        fields: Vec<(Member, &Expr)>,
        base: Option<&Expr>,
    ) -> Lowered {
        expect_owner(path)?;
        let span = path.span();
        let (name, own) = (self.fresh("struct", span), self.fresh("fields", span));
        let witness = match path.segments.last() {
            Some(last) if is_known_as(&last.ident, &["Complex32", "Complex64"]) => complex_of_vals(path),
            _ => self.types.stage_owner(path)?.into_token_stream(),
        };
        // A function whose name has a capital is called like a constructor, but it is no pattern.
        let witness = quote_spanned!(span=> match (#witness #blanks) { #name @ #witness { .. } => #name, _ => __rt::never() });
        let (Named::Variant(variant) | Named::Either(variant)) = named(path);
        let [.., set] = variant_methods(variant);
        let chosen = match named(path) {
            Named::Variant(_) => quote_spanned!(span=> #name.#set()),
            Named::Either(_) => self.fallbacks.variant(variant, quote_spanned!(span=> #name.#set())),
        };
        let mut code =
            quote_spanned!(span=> let mut #name = __rt::blank_twin(|| #witness); let #own = #chosen;);
        for (member, value) in &fields {
            let value = self.expression(value)?;
            code.extend(quote!(#own.#member = #value;));
        }
        // Rust evaluates the base after the fields.
        if let Some(base) = base.map(|base| self.expression(base)).transpose()? {
            let (given, members) = (self.fresh("given", span), fields.iter().map(|(member, _)| member));
            code.extend(quote!(let #given = #name; #name = #base; #(#name.#members = #given.#members;)*));
        }
        Ok(quote!(({ #code #name })))
    }
}
