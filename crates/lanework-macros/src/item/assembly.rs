//! `#[device(ptx = "..")]`: inline PTX, with the function's body for every other target.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, LitInt, LitStr, Pat, Type};

use super::twin::Twin;
use crate::types::peel;

/// The oldest GPU that Lanework supports.
const OLDEST_ARCHITECTURE: u32 = 75;

pub struct PtxAttribute {
    text: LitStr,
    architecture: u32,
}

impl PtxAttribute {
    /// Whether these arguments of `#[device]` are for this module.
    pub fn is_asked_by(attributes: &TokenStream) -> bool {
        attributes.clone().into_iter().next().is_some_and(|first| matches!(&*first.to_string(), "ptx" | "sm"))
    }

    pub fn parse(attributes: TokenStream) -> syn::Result<Self> {
        let (mut text, mut architecture) = (None, OLDEST_ARCHITECTURE);
        let parser = syn::meta::parser(|setting| {
            if setting.path.is_ident("ptx") {
                text = Some(setting.value()?.parse()?);
            } else if setting.path.is_ident("sm") {
                architecture = setting.value()?.parse::<LitInt>()?.base10_parse()?;
            } else {
                return Err(setting
                    .error("inline PTX takes `ptx = \"..\"`, and `sm = 80` for the oldest GPU that has it"));
            }
            Ok(())
        });
        parser.parse2(attributes.clone())?;
        let text = text.ok_or_else(|| Error::new_spanned(attributes, "`sm` goes with `ptx = \"..\"`"))?;
        Ok(Self { text, architecture })
    }

    /// Makes the twin record the PTX, with what it did before as the portable code.
    pub fn apply(&self, twin: &mut Twin) -> syn::Result<()> {
        let is_borrowed = |ty: &&Type| matches!(peel(ty), Type::Reference(_) | Type::ImplTrait(_));
        if let Some(ty) = twin.parameters.iter().map(|parameter| &parameter.written).find(is_borrowed) {
            return Err(Error::new_spanned(ty, "inline PTX takes values; pass the numbers that it needs"));
        }
        let (pieces, architecture, result) = (self.pieces(twin)?, self.architecture, twin.result.clone());
        let place = quote_spanned!(self.text.span()=> file: ::core::file!(), line: ::core::line!());
        let staged = twin.parameters.iter().map(|parameter| &parameter.staged);
        let widths = quote!(&[#(<#staged as ::lanework::__private::Stageable>::LEAVES),*]);
        let names = twin.parameters.iter().map(|parameter| &parameter.name);
        let arguments = names.rfold(quote!(()), |rest, name| quote!((#name, #rest)));
        twin.wrap_body(|body| {
            quote!({
                use ::lanework::__private::{InlinePtx, PtxPiece};
                InlinePtx { pieces: &[#(#pieces),*], architecture: #architecture, #place }
            }.call(#widths, #arguments, move |#arguments| -> #result { #body }))
        });
        Ok(())
    }

    /// Splits the text as `asm!` does: `{{` and `}}` are braces, and `{name}` is an operand.
    fn pieces(&self, twin: &Twin) -> syn::Result<Vec<TokenStream>> {
        let (text, mut pieces) = (self.text.value(), Vec::new());
        let mut rest = &*text;
        let error = |rest: &str, problem: &str| {
            let line = text[..text.len() - rest.len()].matches('\n').count();
            let code = text.lines().nth(line).unwrap_or_default().trim();
            Error::new_spanned(
                &self.text,
                format!("line {} of the inline PTX, `{code}`, {problem}", line + 1),
            )
        };
        while let Some(at) = rest.find(['{', '}', '$']) {
            let (before, marked) = rest.split_at(at);
            if marked.starts_with("{{") || marked.starts_with("}}") {
                let part = &rest[..=at];
                pieces.push(quote!(PtxPiece::Text(#part)));
                rest = &marked[2..];
                continue;
            }
            let operand = marked.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let Some((written, after)) = operand else {
                let problem = if marked.starts_with('$') {
                    "has a `$`; write an operand as `{name}`"
                } else {
                    "has a lone brace; double it"
                };
                return Err(error(marked, problem));
            };
            let operand = operand_named(written, twin).ok_or_else(|| {
                let problem = format!(
                    "has `{{{written}}}`, which is no parameter and not `return`; for a brace, write `{{{{`"
                );
                error(marked, &problem)
            })?;
            pieces.extend([quote!(PtxPiece::Text(#before)), operand]);
            rest = after;
        }
        pieces.push(quote!(PtxPiece::Text(#rest)));
        Ok(pieces)
    }
}

fn operand_named(written: &str, twin: &Twin) -> Option<TokenStream> {
    let (name, scalar) = match written.split_once('.') {
        Some((name, scalar)) => (name, Some(scalar.parse::<usize>().ok()?)),
        None => (written, None),
    };
    let mut patterns = twin.parameters.iter().map(|parameter| &parameter.pattern);
    let parameter = match name {
        "return" => None,
        _ => {
            Some(patterns.position(|pattern| matches!(pattern, Pat::Ident(it) if it.ident.unraw() == name))?)
        }
    };
    let [parameter, scalar] = [parameter, scalar].map(|position| match position {
        Some(position) => quote!(::core::option::Option::Some(#position)),
        None => quote!(::core::option::Option::None),
    });
    Some(quote!(PtxPiece::Operand { parameter: #parameter, scalar: #scalar, written: #written }))
}
