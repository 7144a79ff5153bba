//! The macros that device code may call.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, ExprLit, Lit, LitStr, Macro, Token, parse_quote_spanned};

use super::expression::lift;
use super::flow::Arm;
use super::syntax::{is_panic, macro_name, peel, single_name};
use super::{Lowered, Lowerer, unsupported};

const STYLES: [(char, &str); 7] = [
    ('?', "Debug"),
    ('e', "LowerExp"),
    ('E', "UpperExp"),
    ('x', "LowerHex"),
    ('X', "UpperHex"),
    ('o', "Octal"),
    ('b', "Binary"),
];

fn string_literal(expression: &Expr) -> Option<&LitStr> {
    match peel(expression) {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text),
        _ => None,
    }
}

/// The arguments of a macro as the user spelled them; printing tokens would add spaces.
fn as_written(call: &Macro) -> String {
    let source = call
        .delimiter
        .span()
        .join()
        .source_text()
        .filter(|text| text.starts_with('(') && !text.contains('$'));
    let inside = source.map_or_else(|| call.tokens.to_string(), |text| text[1..text.len() - 1].into());
    inside.split_whitespace().collect::<Vec<_>>().join(" ").trim_end_matches(',').into()
}

impl Lowerer {
    pub fn macro_call(&mut self, call: &Macro) -> Lowered {
        let (name, span) = (macro_name(call), call.path.span());
        let arguments =
            || call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map(Vec::from_iter);
        self.expect_known_macro(call)?;
        match &*name {
            "host" => self.on_host(call.parse_body()?),
            "staged" => self.expression(&call.parse_body()?),
            "cfg" | "line" | "column" => Ok(lift(call)),
            "matches" => {
                let (subject, arm) = call.parse_body_with(|input: syn::parse::ParseStream| {
                    let subject: Expr = input.parse()?;
                    input.parse::<Token![,]>()?;
                    Ok((subject, input.parse::<TokenStream>()?))
                })?;
                let mut arm: Vec<_> = arm.into_iter().collect();
                arm.pop_if(|last| last.to_string() == ",");
                self.expression(&syn::parse2(
                    quote_spanned!(span=> match #subject { #(#arm)* => true, _ => false }),
                )?)
            }
            "print" | "println" => {
                let (message, end) =
                    (self.message(&arguments()?, "", span)?, if name == "print" { "" } else { "\n" });
                Ok(quote_spanned!(span=> #message.text(#end).send()))
            }
            // A kernel means what a release build means.
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => Ok(quote!(())),
            "assert" | "assert_eq" | "assert_ne" => self.assertion(call, &arguments()?),
            _ if is_panic(call) => {
                let arguments = arguments()?;
                let opening = match (&*name, arguments.is_empty()) {
                    ("panic", true) => "explicit panic",
                    ("panic", false) => "",
                    ("unreachable", true) => "internal error: entered unreachable code",
                    ("unreachable", false) => "internal error: entered unreachable code: ",
                    (_, true) => "not implemented",
                    (_, false) => "not implemented: ",
                };
                let message = self.message(&arguments, opening, span)?;
                let abandon = self.abandon_function();
                Ok(quote_spanned!(span=> ({ #message.assert(__rt::literal(false)); #abandon })))
            }
            "vector" | "point" | "matrix" => self.matrix_literal(call),
            "vec" | "format" => unsupported(
                &call.path,
                format!("device code cannot use `{name}!`: it has no heap; use an array"),
            ),
            "eprint" | "eprintln" | "dbg" => {
                unsupported(&call.path, format!("device code has no `{name}!`; use `println!`"))
            }
            _ => unsupported(
                &call.path,
                format!(
                    "device code cannot see inside `{name}!`; make it a `#[device]` function, or wrap it in `host!(..)`"
                ),
            ),
        }
    }

    /// One of `nalgebra`'s macros, which work on symbolic values as they are.
    fn matrix_literal(&mut self, call: &Macro) -> Lowered {
        let split = |input: syn::parse::ParseStream| {
            let mut elements = Vec::new();
            while !input.is_empty() {
                elements.push((input.parse::<Expr>()?, input.parse::<Option<proc_macro2::Punct>>()?));
            }
            Ok(elements)
        };
        let (mut setup, mut literal) =
            (TokenStream::new(), Macro { tokens: TokenStream::new(), ..call.clone() });
        for (element, separator) in call.parse_body_with(split)? {
            let (name, value) = (self.fresh("element", element.span()), self.expression(&element)?);
            setup.extend(quote!(let #name = #value;));
            literal.tokens.extend(quote!(#name #separator));
        }
        Ok(quote!(({ #setup #literal })))
    }

    /// Leaves an expression unstaged; the variables in it are symbolic values.
    fn on_host(&mut self, mut expression: Expr) -> Lowered {
        struct HostVariables<'a>(&'a mut Lowerer, syn::Result<()>);

        impl VisitMut for HostVariables<'_> {
            fn visit_expr_mut(&mut self, expression: &mut Expr) {
                let subject =
                    if let Expr::Reference(borrow) = &*expression { &borrow.expr } else { &*expression };
                let is_mutable_borrow =
                    matches!(&*expression, Expr::Reference(borrow) if borrow.mutability.is_some());
                if is_mutable_borrow
                    || single_name(subject).is_some_and(|name| self.0.variables.find(name).is_some())
                {
                    match self.0.argument(expression, false) {
                        Ok(lowered) => *expression = Expr::Verbatim(lowered),
                        Err(error) => self.1 = Err(error),
                    }
                    return;
                }
                if let Expr::MethodCall(call) = expression
                    && let Ok(receiver) = self.0.locate_referent(&call.receiver, &mut TokenStream::new())
                    && receiver.writable
                {
                    self.0.note_change(&receiver);
                }
                visit_mut::visit_expr_mut(self, expression);
            }

            fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
                field.colon_token = Some(Default::default());
                visit_mut::visit_field_value_mut(self, field);
            }
        }

        let mut variables = HostVariables(self, Ok(()));
        variables.visit_expr_mut(&mut expression);
        let lifted = lift(&expression);
        variables.1.map(|()| quote!((__rt::enter_host(), #lifted).1))
    }

    fn assertion(&mut self, call: &Macro, arguments: &[Expr]) -> Lowered {
        let (span, name) = (call.path.span(), macro_name(call));
        match (&*name, arguments) {
            ("assert", [condition]) => {
                let holds = self.expression(condition)?;
                let text = format!("assertion failed: {}", as_written(call));
                Ok(quote_spanned!(span=> __rt::Message::default().text(#text).assert(#holds)))
            }
            // The message is evaluated only on failure.
            ("assert", [condition, message @ ..]) => {
                let failure: Expr = parse_quote_spanned!(span=> ::core::panic!(#(#message),*));
                self.conditional(condition, |_| Ok(Arm::unit()), |this| this.arm(&failure))
            }
            ("assert_eq" | "assert_ne", [left, right, message @ ..]) => {
                let relation =
                    if name == "assert_eq" { quote_spanned!(span=> ==) } else { quote_spanned!(span=> !=) };
                let (a, b) = (self.fresh("left", span), self.fresh("right", span));
                let standard = format!("assertion `left {relation} right` failed: {{:?}} and {{:?}}");
                let message =
                    if message.is_empty() { quote!(#standard, #a, #b) } else { quote!(#(#message),*) };
                self.expression(&parse_quote_spanned!(span=> { let (#a, #b) = (#left, #right); ::core::assert!(#a #relation #b, #message); }))
            }
            _ => unsupported(call, "this assertion lacks an argument"),
        }
    }

    /// An expression for the `Message` that starts with `opening` and goes on with a format and its values.
    fn message(&mut self, arguments: &[Expr], opening: &str, span: Span) -> Lowered {
        let mut message = quote_spanned!(span=> __rt::Message::default().text(#opening));
        let [template, values @ ..] = arguments else { return Ok(message) };
        let Some(template) = string_literal(template) else {
            return unsupported(template, "in device code the format must be a string literal");
        };
        let mut setup = TokenStream::new();
        let mut given = Vec::new();
        for value in values {
            let (label, value) = match value {
                Expr::Assign(named) => (single_name(&named.left).map(ToString::to_string), &*named.right),
                _ => (None, value),
            };
            let (name, lowered) = (self.fresh("shown", value.span()), self.expression(value)?);
            setup.extend(quote!(let #name = &#lowered;));
            given.push((label, name, string_literal(value).is_some()));
        }
        let mut next = 0..;
        for piece in pieces(template)? {
            let (source, options, style) = match piece {
                TemplatePiece::Value { source, options, style } => (source, options, style),
                TemplatePiece::Text(text) => {
                    message.extend(quote_spanned!(span=> .text(#text)));
                    continue;
                }
            };
            let position = if source.is_empty() { next.next() } else { source.parse().ok() };
            let known = position
                .map_or(given.iter().find(|(label, ..)| label.as_ref() == Some(&source)), |at| given.get(at));
            let value = match known {
                Some((_, name, true)) => {
                    message.extend(quote_spanned!(span=> .text(#name)));
                    continue;
                }
                Some((_, name, false)) => quote!(#name),
                None => self.expression(&LitStr::new(&source, template.span()).parse()?)?,
            };
            let style = format_ident!("{style}");
            message.extend(
                quote_spanned!(span=> .value(#value.copy_of_value(), __rt::NumberStyle::#style, #options)),
            );
        }
        Ok(quote!(({ #setup #message })))
    }
}

enum TemplatePiece {
    Text(String),
    Value { source: String, options: String, style: &'static str },
}

/// Splits a format string. rustc has checked its grammar in the function as written.
fn pieces(template: &LitStr) -> syn::Result<Vec<TemplatePiece>> {
    let (text, mut pieces) = (template.value(), Vec::new());
    let mut rest = &*text;
    while let Some(brace) = rest.find(['{', '}']) {
        let (before, from_brace) = rest.split_at(brace);
        if from_brace.starts_with("{{") || from_brace.starts_with("}}") {
            pieces.push(TemplatePiece::Text(rest[..=brace].into()));
            rest = &from_brace[2..];
            continue;
        }
        let Some((inside, after)) = from_brace[1..].split_once('}') else { break };
        let (source, specification) = inside.split_once(':').unwrap_or((inside, ""));
        if specification.contains(".*") || specification.chars().skip(1).any(|letter| letter == '$') {
            return Err(Error::new_spanned(
                template,
                "in device code a width or a precision must be a number in the format",
            ));
        }
        let styled =
            STYLES.iter().find_map(|&(letter, style)| Some((specification.strip_suffix(letter)?, style)));
        let (options, style) = styled.unwrap_or((specification, "Display"));
        pieces.extend([
            TemplatePiece::Text(before.into()),
            TemplatePiece::Value { source: source.trim().into(), options: options.into(), style },
        ]);
        rest = after;
    }
    pieces.push(TemplatePiece::Text(rest.into()));
    Ok(pieces)
}
