//! The type that an `impl` block is for.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Block, FnArg, ImplItem, ImplItemFn, ItemImpl, Path, PathArguments, Signature, Type};

use super::own_calls::qualified;
use super::twin::Twin;
use crate::names::staged_name;
use crate::tokens::{any_ident, renamed, rewrite};
use crate::types::{Types, is_complex, is_primitive, peel, type_arguments, type_name};

/// `syntax` with `Self` and `Self::Assoc` spelled out, since a twin stands in another `impl`.
pub fn spell_out<T: ToTokens + syn::parse::Parse>(syntax: &T, block: &ItemImpl) -> syn::Result<T> {
    syn::parse2(spell_out_tokens(syntax.to_token_stream(), block))
}

fn spell_out_tokens(tokens: TokenStream, block: &ItemImpl) -> TokenStream {
    rewrite(tokens, &|ident, after| {
        if ident != "Self" {
            return None;
        }
        let is_qualifier = matches!(after, [TokenTree::Punct(colon), ..] if colon.as_char() == ':');
        if is_qualifier
            && let [_, _, TokenTree::Ident(name), ..] = after
            && let Some(definition) = associated_types(block).find(|(own, _)| *own == name)
        {
            return Some((spell_out_tokens(with_turbofish(definition.1), block), 3));
        }
        let ty = with_turbofish(&block.self_ty);
        Some((if is_qualifier && type_name(&block.self_ty).is_none() { quote!(<#ty>) } else { ty }, 0))
    })
}

pub fn associated_types(block: &ItemImpl) -> impl Iterator<Item = (&Ident, &Type)> {
    block.items.iter().filter_map(|item| match item {
        ImplItem::Type(definition) => Some((&definition.ident, &definition.ty)),
        _ => None,
    })
}

/// The type as `Name::<T>`, which is valid in an expression too.
fn with_turbofish(ty: &Type) -> TokenStream {
    let mut ty = peel(ty).clone();
    if let Type::Path(path) = &mut ty
        && let Some(PathArguments::AngleBracketed(arguments)) =
            path.path.segments.last_mut().map(|last| &mut last.arguments)
    {
        arguments.colon2_token = Some(Default::default());
    }
    ty.into_token_stream()
}

/// The twin of a function of `block`.
pub fn twin(function: &ImplItemFn, block: &ItemImpl) -> syn::Result<Twin> {
    let mut signature: Signature = spell_out(&function.sig, block)?;
    if let Some(FnArg::Receiver(receiver)) = signature.inputs.first_mut() {
        *receiver.ty = spell_out(&*receiver.ty, block)?;
    }
    let methods = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(function) => function.sig.receiver().and(Some(&function.sig.ident)),
        _ => None,
    });
    let body: Block = match block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last()) {
        Some(own) => spell_out(&qualified(&function.block, &own.ident, &Vec::from_iter(methods)), block),
        None => spell_out(&function.block, block),
    }?;
    let label = match type_name(&block.self_ty) {
        Some(owner) => format!("{owner}::{}", signature.ident),
        None => signature.ident.to_string(),
    };
    Twin::new(&signature, &body, &Types::default().with(&block.generics), label)
}

/// A struct or enum that has the derive, with its arguments staged.
pub struct DerivedType {
    /// Its own path, which is its staged type if it is made of its parameters alone.
    pub own: Path,
    /// The path of the struct that the derive made.
    pub staged: Path,
    /// Whether `own` surely differs from the type as written.
    pub own_differs: bool,
}

impl DerivedType {
    /// `None` for a type of Rust or of another crate.
    pub fn new(ty: &Type, types: &Types) -> syn::Result<Option<Self>> {
        let (Type::Path(path), Some(name)) = (peel(ty), type_name(ty)) else { return Ok(None) };
        if is_primitive(name) || types.is_param(name) || is_complex(name) {
            return Ok(None);
        }
        let own = types.stage_arguments(&path.path)?;
        let mut staged = renamed(&own, staged_name(name));
        if let Some(PathArguments::AngleBracketed(list)) =
            staged.segments.last_mut().map(|last| &mut last.arguments)
        {
            list.args = list
                .args
                .iter()
                .filter(|it| !matches!(it, syn::GenericArgument::Lifetime(_)))
                .cloned()
                .collect();
        }
        let own_differs = type_arguments(&path.path).any(|argument| any_ident(argument, &is_primitive));
        Ok(Some(Self { own, staged, own_differs }))
    }
}
