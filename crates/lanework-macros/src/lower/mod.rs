//! Rewrites a function's body into code that records IR when it runs.

mod call;
mod configuration;
mod expression;
mod flow;
mod format;
mod guards;
mod loops;
mod method;
mod pattern;
mod place;
mod statement;
mod syntax;
mod variables;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Block, Error, Expr, Lifetime, Pat, Type};

use self::flow::Leavable;
use self::variables::Variables;
use crate::tokens::{allow_lints, rewrite};
use crate::types::Types;

const NO_OPTION: &str = "device code has no `Option` or `Result`; keep a `bool` beside the value";

type Lowered = syn::Result<TokenStream>;

/// The variable that holds what an iterator's references point to. It has one hygiene wherever it is spliced.
struct ArenaName;

impl quote::ToTokens for ArenaName {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(quote!(__arena));
    }
}

struct Lowerer {
    types: Types,
    /// Whether an unknown lower-case name is a captured variable, and not a function.
    captures: bool,
    variables: Variables,
    /// What a jump may leave, outermost first.
    targets: Vec<Leavable>,
    /// The outermost target that the code lowered so far jumps to.
    outermost_jump: usize,
    /// The labelled block that a jump breaks out of, to skip the rest of its arm.
    arm: Lifetime,
    /// The variables that each construct may change. Jumps name these before the construct is lowered.
    states: Vec<TokenStream>,
    /// Statements for the start of the enclosing block; see [`guards`].
    guards: TokenStream,
    names: usize,
}

/// The body of a twin. Each parameter is given as its pattern, its name in the twin, and its written type.
pub fn function<'a>(
    types: &Types,
    parameters: impl Iterator<Item = (&'a Pat, &'a Ident, &'a Type)>,
    body: &Block,
    result: &Type,
) -> Lowered {
    let mut lowerer = Lowerer::new(types.clone(), false);
    let bindings = parameters.map(|(pattern, name, ty)| lowerer.bind_parameter(pattern, name, Some(ty)));
    let bindings = bindings.collect::<Lowered>()?;
    let body = lowerer.configured(Expr::Block(syn::parse_quote!(#body)));
    let body = lowerer.function_body(&body, &quote!(#result))?;
    let body = lowerer.finish(quote!(#bindings #body));
    Ok(quote!(let #ArenaName = &::lanework::__private::Arena::new(); #body))
}

/// The expansion of `staged!`.
pub fn free_expression(expression: &Expr) -> Lowered {
    let mut lowerer = Lowerer::new(Types::guessing(), true);
    let expression = &lowerer.configured(expression.clone());
    let lowered = match syntax::peel(expression) {
        Expr::Closure(closure) => lowerer.closure(closure, true)?,
        other => {
            let body = lowerer.function_body(other, &quote!(_))?;
            quote!({ let #ArenaName = &__rt::Arena::new(); #body })
        }
    };
    let (lowered, allow) = (lowerer.finish(lowered), allow_lints());
    Ok(quote!({ #allow { #lowered } }))
}

fn unsupported<T>(syntax: &impl quote::ToTokens, message: impl std::fmt::Display) -> syn::Result<T> {
    Err(Error::new_spanned(syntax, message))
}

impl Lowerer {
    fn new(types: Types, captures: bool) -> Self {
        Self {
            types,
            captures,
            variables: Variables::default(),
            targets: Vec::new(),
            outermost_jump: usize::MAX,
            arm: Lifetime::new("'__outside", Span::call_site()),
            states: Vec::new(),
            guards: TokenStream::new(),
            names: 0,
        }
    }

    /// A name that nothing else has, placed at `span` so that calls on it report that line.
    fn fresh(&mut self, role: &str, span: Span) -> Ident {
        self.names += 1;
        format_ident!("__{role}_{}", self.names, span = span)
    }

    /// Fills in the states, and brings the run-time support into scope.
    fn finish(&self, code: TokenStream) -> TokenStream {
        let code = rewrite(code, &|ident, _| {
            let index: usize = ident.to_string().strip_prefix(flow::STATE_PREFIX)?.parse().ok()?;
            Some((self.states[index].clone(), 0))
        });
        let (guards, variables) = (&self.guards, self.variables.guards());
        quote! {
            use ::lanework::__private::{self as __rt, methods::*};
            #guards
            #variables
            #code
        }
    }
}
