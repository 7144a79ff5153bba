//! The type that stands for each of the user's types in a twin.
//!
//! A twin keeps its type parameters, and is instantiated with staged types. So `f32` becomes `Val<f32>`, `R`
//! stays `R`, a concrete `Config` becomes `Staged<Config>`, and a generic `Spinor<R>` becomes `Twin<Spinor<R>>`.

use proc_macro2::Ident;
use syn::spanned::Spanned;
use syn::{
    GenericArgument, Generics, Path, PathArguments, ReturnType, Type, TypeParamBound, WherePredicate,
    parse_quote, parse_quote_spanned,
};

use crate::tokens::any_ident;

const PRIMITIVES: [&str; 13] =
    ["bool", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f32", "f64"];

/// Types that mean the same in a twin.
const UNSTAGED: [&str; 3] = ["Table", "PhantomData", "str"];

/// Types that device code lacks, and what to write instead.
const REFUSED: [(&[&str], &str); 5] = [
    (&["Vec", "Box", "String", "HashMap", "Rc", "Arc"], "it has no heap; use an array or a slice"),
    (&["Option", "Result"], "return a `bool` beside the value, as `(bool, T)`"),
    (&["i128", "u128"], "use two 64-bit integers"),
    (&["char"], "use `u8` or `u32`"),
    (&["Range", "RangeInclusive"], "pass its two ends"),
];

pub fn is_primitive(ident: &Ident) -> bool {
    PRIMITIVES.iter().any(|name| ident == name)
}

/// The type inside any parentheses.
pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(inner) => peel(&inner.elem),
        Type::Paren(inner) => peel(&inner.elem),
        _ => ty,
    }
}

/// The last name in the path of a type.
pub fn type_name(ty: &Type) -> Option<&Ident> {
    match peel(ty) {
        Type::Path(path) if path.qself.is_none() => path.path.segments.last().map(|last| &last.ident),
        _ => None,
    }
}

/// The type arguments of the last segment of a path.
pub fn type_arguments(path: &Path) -> impl Iterator<Item = &Type> {
    let arguments = path.segments.last().and_then(|last| match &last.arguments {
        PathArguments::AngleBracketed(arguments) => Some(&arguments.args),
        _ => None,
    });
    arguments.into_iter().flatten().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    })
}

/// The generic parameters in scope.
#[derive(Clone, Default)]
pub struct Types {
    params: Vec<Ident>,
    consts: Vec<Ident>,
    /// Outside an attribute the parameters are unknown, and a single capital is taken for one.
    guesses: bool,
}

impl Types {
    pub fn guessing() -> Self {
        Self { guesses: true, ..Self::default() }
    }

    pub fn with(&self, generics: &Generics) -> Self {
        let mut inner = self.clone();
        inner.params.extend(generics.type_params().map(|param| param.ident.clone()));
        inner.consts.extend(generics.const_params().map(|param| param.ident.clone()));
        inner
    }

    pub fn is_param(&self, ident: &Ident) -> bool {
        self.params.contains(ident) || self.guesses && ident.to_string().len() == 1
    }

    /// Whether the type depends on a type parameter or on inference.
    pub fn is_generic(&self, ty: &Type) -> bool {
        any_ident(ty, &|ident| self.is_param(ident) || ident == "_")
    }

    /// Whether it is a type parameter or an associated type, of which only the traits are known.
    pub fn is_opaque(&self, ty: &Type) -> bool {
        matches!(peel(ty), Type::Path(path) if path.qself.is_some() || self.is_param(&path.path.segments[0].ident))
    }

    /// Whether a generic argument that parses as a type is a constant.
    pub fn is_constant(&self, ty: &Type) -> bool {
        type_name(ty).is_some_and(|name| {
            let spelled = name.to_string();
            self.consts.contains(name)
                || !self.is_param(name) && spelled.len() > 2 && !spelled.contains(char::is_lowercase)
        })
    }

    pub fn stage(&self, ty: &Type) -> syn::Result<Type> {
        let mut staged = peel(ty).clone();
        if matches!(staged, Type::Array(_) | Type::Tuple(_)) && any_ident(ty, &|ident| ident == "mut") {
            let message = "device code cannot keep `&mut` in a tuple or an array; pass each by itself";
            return Err(syn::Error::new_spanned(ty, message));
        }
        match &mut staged {
            Type::Array(array) => *array.elem = self.stage(&array.elem)?,
            Type::Tuple(tuple) => {
                for element in &mut tuple.elems {
                    *element = self.stage(element)?;
                }
            }
            Type::Reference(reference) => {
                // No twin returns a reference, so none needs a named lifetime.
                reference.lifetime = None;
                *reference.elem = match peel(&reference.elem) {
                    Type::Slice(slice) => {
                        let element = self.stage(&slice.elem)?;
                        parse_quote!((dyn ::lanework::__private::Slice<#element>))
                    }
                    Type::Array(array) => {
                        let (element, length) = (self.stage(&array.elem)?, &array.len);
                        parse_quote!((dyn ::lanework::__private::SizedSlice<#element, { #length }>))
                    }
                    other => self.stage(other)?,
                }
            }
            Type::ImplTrait(closure) => self.stage_bounds(&mut closure.bounds)?,
            Type::Path(path) if path.qself.is_none() => return self.stage_named(&path.path, ty),
            Type::Path(_) if !self.is_generic(ty) => return Ok(parse_quote!(::lanework::Staged<#ty>)),
            Type::Path(_) | Type::Infer(_) => {}
            Type::Ptr(_) => {
                return Err(syn::Error::new_spanned(
                    ty,
                    "device code has no raw pointers; use a slice and an index",
                ));
            }
            _ => {
                let remedy = "use numbers, arrays, slices, structs, or `impl Fn` for a function";
                return Err(syn::Error::new_spanned(
                    ty,
                    format!("device code cannot use this type; {remedy}"),
                ));
            }
        }
        Ok(staged)
    }

    fn stage_named(&self, path: &Path, ty: &Type) -> syn::Result<Type> {
        let (first, name) = (&path.segments[0].ident, &path.segments[path.segments.len() - 1].ident);
        if self.is_param(first) || UNSTAGED.iter().any(|unstaged| name == unstaged) {
            return Ok(ty.clone());
        }
        if let Some((_, remedy)) =
            REFUSED.iter().find(|(names, _)| names.iter().any(|refused| name == refused))
        {
            return Err(syn::Error::new_spanned(ty, format!("device code cannot use `{name}`: {remedy}")));
        }
        if name == "NdSlice" {
            let arguments =
                self.stage_arguments(path)?.segments.pop().map(|last| last.into_value().arguments);
            return Ok(parse_quote!(::lanework::__private::StagedArray #arguments));
        }
        Ok(if is_primitive(name) {
            parse_quote_spanned!(ty.span()=> ::lanework::Val<#ty>)
        } else if self.is_generic(ty) {
            let path = self.stage_arguments(path)?;
            parse_quote_spanned!(ty.span()=> ::lanework::__private::Twin<#path>)
        } else {
            parse_quote_spanned!(ty.span()=> ::lanework::Staged<#ty>)
        })
    }

    /// The path with each of its type arguments staged.
    pub fn stage_arguments(&self, path: &Path) -> syn::Result<Path> {
        let mut path = path.clone();
        for segment in &mut path.segments {
            match &mut segment.arguments {
                PathArguments::AngleBracketed(arguments) => self.stage_list(&mut arguments.args)?,
                PathArguments::Parenthesized(signature) => {
                    for input in &mut signature.inputs {
                        *input = self.stage(input)?;
                    }
                    if let ReturnType::Type(_, output) = &mut signature.output {
                        **output = self.stage(output)?;
                    }
                }
                PathArguments::None => {}
            }
        }
        Ok(path)
    }

    pub fn stage_list<'a>(
        &self,
        arguments: impl IntoIterator<Item = &'a mut GenericArgument>,
    ) -> syn::Result<()> {
        for argument in arguments {
            if let GenericArgument::Type(ty) = argument
                && !self.is_constant(ty)
            {
                *ty = self.stage(ty)?;
            }
        }
        Ok(())
    }

    /// Stages the signatures of closure bounds; other bounds are met by the staged types as they stand.
    fn stage_bounds<'a>(&self, bounds: impl IntoIterator<Item = &'a mut TypeParamBound>) -> syn::Result<()> {
        for bound in bounds {
            if let TypeParamBound::Trait(bound) = bound
                && bound
                    .path
                    .segments
                    .iter()
                    .any(|segment| matches!(segment.arguments, PathArguments::Parenthesized(_)))
            {
                bound.path = self.stage_arguments(&bound.path)?;
            }
        }
        Ok(())
    }

    pub fn stage_generics(&self, generics: &Generics) -> syn::Result<Generics> {
        let mut staged = generics.clone();
        for param in staged.type_params_mut() {
            self.stage_bounds(&mut param.bounds)?;
        }
        for predicate in staged.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates) {
            if let WherePredicate::Type(predicate) = predicate {
                self.stage_bounds(&mut predicate.bounds)?;
            }
        }
        Ok(staged)
    }
}

/// The name of the struct that the derive makes beside `name`.
pub fn staged_name(name: &Ident) -> Ident {
    quote::format_ident!("{}Staged", name, span = name.span())
}
