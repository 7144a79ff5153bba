//! The type that stands for each of the user's types in a twin.
//!
//! A twin keeps its type parameters, and is instantiated with staged types. So `f32` becomes `Val<f32>`, `R`
//! stays `R`, a concrete `Config` becomes `Staged<Config>`, and a generic `Spinor<R>` becomes `Twin<Spinor<R>>`.

use proc_macro2::Ident;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{
    GenericArgument, Generics, Path, PathArguments, ReturnType, Type, TypeParamBound, WherePredicate,
    parse_quote, parse_quote_spanned,
};

use crate::generics::{
    add_predicates, bounds, closure_as_pointer, is_closure, is_value, plain, substitute, type_params,
};
use crate::surroundings::{Meaning, is_own_type, meaning};
pub use crate::tokens::is_primitive;
use crate::tokens::{any_ident, same};

/// Types that mean the same in a twin.
const UNSTAGED: [&str; 2] = ["Table", "PhantomData"];

/// Traits whose `impl Trait` is an iterator.
const ITERATORS: [&str; 4] = ["IntoIterator", "Iterator", "DoubleEndedIterator", "ExactSizeIterator"];

/// Types that device code lacks, and what to write instead.
const REFUSED: [(&[&str], &str); 3] = [
    (&["Vec", "Box", "String", "HashMap", "Rc", "Arc"], "it has no heap; use an array or a slice"),
    (&["i128", "u128"], "use two 64-bit integers"),
    (&["char"], "use `u8` or `u32`"),
];

/// Whether it is a primitive, or an alias of one.
pub fn is_number(name: &Ident) -> bool {
    is_primitive(name) || meaning(name) == Some(Meaning::NumberAlias)
}

/// Whether it is one of `names`, and no type of the user's that is spelled so.
pub fn is_known_as(name: &Ident, names: &[&str]) -> bool {
    names.iter().any(|known| name == known) && !is_own_type(name)
}

/// Whether it is `num-complex`'s type, or one of its aliases.
pub fn is_complex(name: &Ident) -> bool {
    is_known_as(name, &["Complex", "Complex32", "Complex64"])
}

/// Whether a name is one of `nalgebra`'s for a type that still lacks its element.
pub fn is_matrix_name(name: &Ident) -> bool {
    let (written, name) = (name, name.to_string());
    let rest =
        ["Vector", "RowVector", "Matrix", "Point"].into_iter().find_map(|kind| name.strip_prefix(kind));
    (name == "SVector" || name == "SMatrix" || rest.is_some_and(|size| size.starts_with(char::is_numeric)))
        && !is_own_type(written)
}

/// Whether it is the name of a matrix or of a complex number, or an alias of one.
pub fn is_matrix_or_complex(name: &Ident) -> bool {
    let target = match meaning(name) {
        Some(Meaning::InstanceAlias(target)) => Ident::new(&target, name.span()),
        _ => name.clone(),
    };
    is_matrix_name(&target) || is_complex(&target)
}

/// Whether a name is likely that of a generic type which device code has without the derive.
pub fn is_foreign_name(name: &Ident) -> bool {
    is_matrix_name(name) || is_known_as(name, &["Option", "Result"])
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

/// Whether a reference stands anywhere in it.
pub fn has_reference(ty: &Type) -> bool {
    struct ReferenceSearch(bool);

    impl Visit<'_> for ReferenceSearch {
        fn visit_type(&mut self, ty: &Type) {
            self.0 |= matches!(ty, Type::Reference(_));
            visit::visit_type(self, ty);
        }
    }

    let mut search = ReferenceSearch(false);
    search.visit_type(ty);
    search.0
}

/// Whether a type's path names a lifetime, as that of a struct of slices may.
pub fn has_lifetime(ty: &Type) -> bool {
    let Type::Path(path) = peel(ty) else { return false };
    path.path.segments.last().is_some_and(|last| match &last.arguments {
        PathArguments::AngleBracketed(list) => {
            list.args.iter().any(|it| matches!(it, GenericArgument::Lifetime(_)))
        }
        _ => false,
    })
}

pub fn with_static_lifetimes(mut ty: Type) -> Type {
    struct Static;

    impl VisitMut for Static {
        fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
            *lifetime = parse_quote!('static);
        }
    }

    Static.visit_type_mut(&mut ty);
    ty
}

/// The type of the items, if it is `impl Iterator<Item = ..>`.
pub fn iterator_item(ty: &Type) -> Option<&Type> {
    let Type::ImplTrait(anonymous) = peel(ty) else { return None };
    anonymous.bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let last =
            bound.path.segments.last().filter(|last| ITERATORS.iter().any(|name| last.ident == name))?;
        match &last.arguments {
            PathArguments::AngleBracketed(list)
                if let Some(GenericArgument::AssocType(item)) = list.args.first() =>
            {
                Some(&item.ty)
            }
            _ => None,
        }
    })
}

/// What a twin asks of an `impl Trait`.
pub fn owned_bound() -> TypeParamBound {
    parse_quote!(::lanework::__private::Owned)
}

/// The generic parameters in scope.
#[derive(Clone, Default)]
pub struct Types {
    params: Vec<Ident>,
    consts: Vec<Ident>,
    /// The type parameters that are bounded by `Fn` or its like.
    closures: Vec<Ident>,
    /// Outside an attribute the parameters are unknown, and a single capital is taken for one.
    guesses: bool,
    /// Whether some type parameter is a `DeviceValue`, so that plain code may call the function with symbolic ones.
    has_values: bool,
    /// Whether an `impl Trait` that is only read keeps its bounds, as such a call needs.
    keeps_anonymous: bool,
}

impl Types {
    pub fn guessing() -> Self {
        Self { guesses: true, ..Self::default() }
    }

    pub fn with(&self, generics: &Generics) -> Self {
        let mut inner = Self { keeps_anonymous: false, ..self.clone() };
        inner.has_values |= type_params(generics).iter().any(|param| is_value(generics, param));
        inner.params.extend(generics.type_params().map(|param| param.ident.clone()));
        inner.consts.extend(generics.const_params().map(|param| param.ident.clone()));
        inner.closures.extend(type_params(generics).into_iter().filter(|param| is_closure(generics, param)));
        inner
    }

    /// The same, for a twin that the function as written calls.
    pub fn for_bridge(self) -> Self {
        Self { keeps_anonymous: self.has_values, ..self }
    }

    /// Whether it is the type of a closure or a function, or of a reference to one.
    pub fn is_closure(&self, ty: &Type) -> bool {
        match peel(ty) {
            Type::Reference(reference) => self.is_closure(&reference.elem),
            Type::ImplTrait(anonymous) => {
                anonymous.bounds.iter().any(|bound| closure_as_pointer(bound).is_some())
            }
            Type::TraitObject(object) => {
                object.bounds.iter().any(|bound| closure_as_pointer(bound).is_some())
            }
            other => {
                matches!(other, Type::BareFn(_))
                    || type_name(other).is_some_and(|it| self.closures.contains(it))
            }
        }
    }

    pub fn has_params(&self) -> bool {
        self.guesses || !self.params.is_empty()
    }

    pub fn is_param(&self, ident: &Ident) -> bool {
        self.params.contains(ident) || self.guesses && ident.to_string().len() == 1
    }

    /// Whether the type depends on a type parameter or on inference.
    pub fn is_generic(&self, ty: &Type) -> bool {
        any_ident(ty, &|ident| self.is_param(ident) || ident == "_")
    }

    /// Whether the type depends on a type parameter or a constant one.
    pub fn has_parameter(&self, ty: &Type) -> bool {
        self.is_generic(ty) || any_ident(ty, &|ident| self.consts.contains(ident))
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

    /// The type of a parameter or a variable. A reference that is all of it may be mutable, and to an array in memory.
    pub fn stage_parameter(&self, ty: &Type) -> syn::Result<Type> {
        match peel(ty) {
            Type::Reference(reference) if let Type::Array(array) = peel(&reference.elem) => {
                let (element, length, mutability) =
                    (self.stage(&array.elem)?, &array.len, reference.mutability);
                Ok(parse_quote!(&#mutability (dyn ::lanework::__private::SizedSlice<#element, { #length }>)))
            }
            _ => self.stage_trait_parameter(ty),
        }
    }

    /// The same for a trait's method, whose `impl` may know an array by another name, and so takes it as a value.
    pub fn stage_trait_parameter(&self, ty: &Type) -> syn::Result<Type> {
        match peel(ty) {
            Type::Reference(reference) if type_name(&reference.elem).is_some_and(|name| name == "str") => {
                Ok(parse_quote!(&str))
            }
            Type::Reference(reference) => {
                // A staged closure changes nothing through `&mut`.
                let mutability = reference.mutability.filter(|_| !self.is_closure(ty));
                let keeps_anonymous = self.keeps_anonymous && mutability.is_none();
                let referent = Self { keeps_anonymous, ..self.clone() }.stage_referent(&reference.elem)?;
                Ok(parse_quote!(&#mutability #referent))
            }
            _ if let Some(item) = iterator_item(ty) => {
                let item = self.stage(item)?;
                Ok(parse_quote!(impl ::lanework::__private::iter::AnySequence<#item>))
            }
            _ => self.stage(ty),
        }
    }

    fn stage_referent(&self, ty: &Type) -> syn::Result<Type> {
        Ok(match peel(ty) {
            Type::Slice(slice) => {
                let element = self.stage(&slice.elem)?;
                parse_quote!((dyn ::lanework::__private::Slice<#element>))
            }
            other @ (Type::TraitObject(_) | Type::ImplTrait(_)) => {
                let staged = self.stage(other)?;
                parse_quote!((#staged))
            }
            other => self.stage(other)?,
        })
    }

    /// The type of a value. What a reference in it points to lasts as long as the trace.
    pub fn stage(&self, ty: &Type) -> syn::Result<Type> {
        let mut staged = peel(ty).clone();
        match &mut staged {
            Type::Array(array) => *array.elem = self.stage(&array.elem)?,
            Type::Tuple(tuple) => {
                for element in &mut tuple.elems {
                    *element = self.stage(element)?;
                }
            }
            Type::Reference(reference) if reference.mutability.is_some() => {
                let message =
                    "device code cannot return `&mut`, or keep it in another value; use an index instead";
                // What follows may be a `Self`, which is spelled out with the span of its `impl`.
                let (and, keyword) = (reference.and_token, reference.mutability);
                return Err(syn::Error::new_spanned(quote::quote!(#and #keyword), message));
            }
            Type::Reference(reference) if type_name(&reference.elem).is_some_and(|name| name == "str") => {
                return Ok(parse_quote!(::lanework::__private::ErrorText));
            }
            Type::Reference(reference) => {
                reference.lifetime = Some(parse_quote!('static));
                *reference.elem = self.stage_referent(&reference.elem)?;
            }
            _ if let Some(item) = iterator_item(ty) => {
                let item = self.stage(item)?;
                return Ok(parse_quote!(::lanework::__private::Iter<'static, #item>));
            }
            Type::ImplTrait(closure) if self.is_closure(ty) => {
                self.stage_bounds(&mut closure.bounds, false)?
            }
            Type::ImplTrait(anonymous) if any_ident(anonymous, &is_number) => {
                let message =
                    "in device code a bound that names a number needs a type parameter: `<T: ..>(x: T)`";
                return Err(syn::Error::new_spanned(ty, message));
            }
            Type::ImplTrait(anonymous) => anonymous.bounds.extend((!self.keeps_anonymous).then(owned_bound)),
            Type::TraitObject(object) if self.is_closure(ty) => {
                self.stage_bounds(&mut object.bounds, false)?
            }
            Type::BareFn(function) => {
                for input in &mut function.inputs {
                    input.ty = self.stage_parameter(&input.ty)?;
                }
                self.stage_result(&mut function.output)?;
            }
            Type::TraitObject(_) => {
                let message =
                    "device code has no `dyn`; use an enum with a variant for each type, or a type parameter";
                return Err(syn::Error::new_spanned(ty, message));
            }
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
        if self.is_param(first) || is_known_as(name, &UNSTAGED) {
            return Ok(ty.clone());
        }
        if let Some((_, remedy)) = REFUSED.iter().find(|(names, _)| is_known_as(name, names)) {
            return Err(syn::Error::new_spanned(ty, format!("device code cannot use `{name}`: {remedy}")));
        }
        if name == "NdSlice" {
            let arguments =
                self.stage_arguments(path)?.segments.pop().map(|last| last.into_value().arguments);
            return Ok(parse_quote!(::lanework::__private::StagedArray #arguments));
        }
        Ok(if is_primitive(name) {
            parse_quote_spanned!(ty.span()=> ::lanework::Val<#ty>)
        } else if self.is_generic(ty) || has_reference(ty) || has_lifetime(ty) {
            let path = self.stage_arguments(path)?;
            parse_quote_spanned!(ty.span()=> ::lanework::__private::Twin<#path>)
        } else {
            let lasting = with_static_lifetimes(ty.clone());
            parse_quote_spanned!(ty.span()=> ::lanework::Staged<#lasting>)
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
                        *input = self.stage_parameter(input)?;
                    }
                    self.stage_result(&mut signature.output)?;
                    // What a staged closure changes lies in the trace.
                    if segment.ident == "FnMut" {
                        segment.ident = Ident::new("Fn", segment.ident.span());
                    }
                }
                PathArguments::None => {}
            }
        }
        Ok(path)
    }

    /// The same for the path of a type's function or of a literal. An alias has arguments that no path shows.
    pub fn stage_owner(&self, path: &Path) -> syn::Result<Path> {
        let is_instance = |segment: &syn::PathSegment| match meaning(&segment.ident) {
            Some(Meaning::InstanceAlias(target)) => is_own_type(&Ident::new(&target, segment.ident.span())),
            _ => false,
        };
        let staged = self.stage_arguments(path)?;
        let segments = Vec::from_iter(&staged.segments);
        let Some(alias) = segments.iter().position(|it| !self.is_param(&it.ident) && is_instance(it)) else {
            return Ok(staged);
        };
        let (alias, rest) = segments.split_at(alias + 1);
        Ok(parse_quote_spanned!(path.span()=> ::lanework::__private::TwinOwner::<#(#alias)::*> #(::#rest)*))
    }

    pub fn stage_list<'a>(
        &self,
        arguments: impl IntoIterator<Item = &'a mut GenericArgument>,
    ) -> syn::Result<()> {
        for argument in arguments {
            match argument {
                GenericArgument::Type(ty) if !self.is_constant(ty) => *ty = self.stage(ty)?,
                GenericArgument::Lifetime(lifetime) => *lifetime = parse_quote!('static),
                _ => {}
            }
        }
        Ok(())
    }

    fn stage_result(&self, result: &mut ReturnType) -> syn::Result<()> {
        if let ReturnType::Type(_, ty) = result {
            **ty = self.stage(ty)?;
        }
        Ok(())
    }

    /// Stages the signatures of closure bounds, and the arguments of the others if those are `all` to be.
    fn stage_bounds<'a>(
        &self,
        bounds: impl IntoIterator<Item = &'a mut TypeParamBound>,
        all: bool,
    ) -> syn::Result<()> {
        for bound in bounds {
            let is_staged = all || closure_as_pointer(bound).is_some();
            if let TypeParamBound::Trait(bound) = bound
                && is_staged
            {
                bound.path = self.stage_arguments(&bound.path)?;
            }
        }
        Ok(())
    }

    /// The type parameters with a bound that names a number, such as `Mul<f64>`. A staged type meets that with a
    /// `Val` in its place, and so only its plain type can stand in the function as written.
    pub fn bound_to_numbers(&self, generics: &Generics) -> Vec<Ident> {
        let names_number = |param: &Ident| {
            let is_staged = |bound: &TypeParamBound| {
                let TypeParamBound::Trait(bound) = bound else { return false };
                any_ident(bound, &|name| !is_primitive(name) && is_number(name))
                    || self.stage_arguments(&bound.path).is_ok_and(|it| any_ident(&it, &|name| name == "Val"))
            };
            bounds(generics).into_iter().any(|(ty, bound)| {
                same(&ty, param) && closure_as_pointer(bound).is_none() && is_staged(bound)
                    || is_on_number(&ty, bound, param) && !is_value(generics, param)
            })
        };
        type_params(generics).into_iter().filter(names_number).collect()
    }

    pub fn stage_generics(&self, generics: &Generics) -> syn::Result<Generics> {
        let (mut staged, of_numbers) = (generics.clone(), self.bound_to_numbers(generics));
        for param in staged.type_params_mut() {
            self.stage_bounds(&mut param.bounds, of_numbers.contains(&param.ident))?;
        }
        for predicate in staged.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates) {
            if let WherePredicate::Type(predicate) = predicate {
                let is_on =
                    |param| predicate.bounds.iter().any(|it| is_on_number(&predicate.bounded_ty, it, param));
                let is_on_number = of_numbers.iter().any(is_on);
                let all = is_on_number || of_numbers.iter().any(|param| same(param, &predicate.bounded_ty));
                if is_on_number {
                    predicate.bounded_ty = self.stage(&predicate.bounded_ty)?;
                }
                self.stage_bounds(&mut predicate.bounds, all)?;
            }
        }
        for (ty, bound) in bounds(generics) {
            for param in of_numbers.iter().filter(|param| same(param, &ty) || is_on_number(&ty, bound, param))
            {
                let restated = substitute(&quote::quote!(#ty: #bound), &of_numbers, plain);
                add_predicates(
                    &mut staged,
                    [parse_quote!(#param: ::lanework::Symbolic), parse_quote!(#restated)],
                );
            }
        }
        Ok(staged)
    }
}

/// Whether it is a bound such as `f64: Mul<Param>`.
fn is_on_number(ty: &Type, bound: &TypeParamBound, param: &Ident) -> bool {
    type_name(ty).is_some_and(is_number) && any_ident(bound, &|name| name == param)
}
