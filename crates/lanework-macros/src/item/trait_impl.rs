//! `#[device] impl Trait for Type { .. }`: each method gets a twin, and the trait is implemented for the staged type too.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::visit_mut::VisitMut;
use syn::{
    Error, Expr, ImplItem, ImplItemConst, ImplItemFn, ItemImpl, ItemTrait, Lit, Path, Signature, Type,
    parse_quote,
};

use super::bridge;
use super::inherent::referent;
use super::protocols::Protocol;
use super::restage::{DeclaredMethod, Restage, variants};
use super::self_type::{self, DerivedType, associated_types, spell_out};
use super::shadowing::{self, ImplSubject};
use super::trait_definition::{self, local_alias};
use super::twin::Twin;
use super::unbounded::Helper;
use crate::choices::for_results;
use crate::generics::{self, add_predicates, are_bounded, for_twin, without_lifetimes};
use crate::names::{constant_reader, sibling_name, twin_name};
use crate::signatures::{self, parameter_types, result_of};
use crate::surroundings::has_plain_operands;
use crate::tokens::{allow_lints, any_ident, cfg_attributes, without_arguments};
use crate::types::{Types, has_lifetime, is_matrix_or_complex, is_number, peel, type_arguments, type_name};

/// Traits whose methods only name a part of the value, which needs no staging.
const PROJECTIONS: [&str; 4] = ["Index", "IndexMut", "Deref", "DerefMut"];

/// Traits that the derive gives to a staged type, through the `impl` as written.
const DERIVED: [&str; 7] = ["PartialEq", "Eq", "PartialOrd", "Ord", "Default", "Clone", "Copy"];

/// Traits whose function takes an iterator.
const FOLDS: [&str; 2] = ["Sum", "Product"];

/// Operators that may take a number, also with `Assign`.
const OPERATORS: [&str; 7] = ["Add", "Sub", "Mul", "Div", "Rem", "Shl", "Shr"];

/// Traits that device code never calls.
const OF_THE_HOST: [&str; 9] =
    ["Debug", "Display", "Hash", "Drop", "FromStr", "FromIterator", "Extend", "IntoIterator", "Error"];

/// Passes the block through the trait's macro, if it has one, to [`implement`].
///
/// A `use` that finds only a type leaves the outer macro in force, which goes on to try the trait's path.
pub fn expand(block: &ItemImpl) -> syn::Result<TokenStream> {
    let Some((_, written, _)) = &block.trait_ else { unreachable!("the caller saw a trait") };
    let (trait_path, allow) = (without_arguments(written), allow_lints());
    let alias = trait_path.get_ident().map(local_alias).into_iter();
    Ok(quote! {
        const _: () = {
            #allow
            use ::lanework::__implement as __Writer;
            const _: () = {
                #(#allow enum #alias {} #allow use #alias as __Writer;)*
                const _: () = { __Writer! { [#trait_path] #block } };
            };
        };
    })
}

/// An `impl`, after the signatures of its trait in brackets. Those are empty if the trait has no `#[device]`.
pub struct TraitImpl {
    pub declared: Option<ItemTrait>,
    pub block: ItemImpl,
}

impl Parse for TraitImpl {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let summary;
        syn::bracketed!(summary in input);
        Ok(Self {
            declared: if summary.is_empty() { None } else { Some(summary.parse()?) },
            block: input.parse()?,
        })
    }
}

/// A function of the block.
struct ImplMethod<'a> {
    written: &'a ImplItemFn,
    twin: Twin,
    declared: Option<DeclaredMethod<'a>>,
    is_routed: bool,
}

struct Writer<'a> {
    block: &'a ItemImpl,
    definition: Option<&'a ItemTrait>,
    trait_path: Path,
    types: Types,
    subject: ImplSubject,
    methods: Vec<ImplMethod<'a>>,
}

pub fn implement(block: &ItemImpl, definition: Option<&ItemTrait>) -> syn::Result<TokenStream> {
    let Some((_, written, _)) = &block.trait_ else { unreachable!("the attribute saw a trait") };
    let (trait_path, types): (Path, _) = (spell_out(written, block)?, Types::default().with(&block.generics));
    let is_one_of = |names: &[&str]| {
        definition.is_none()
            && trait_path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
    };
    let of_itself = type_arguments(written)
        .all(|ty| crate::tokens::same(ty, &block.self_ty) || crate::tokens::same(ty, &quote!(Self)));
    let (projects, is_derived) = (is_one_of(&PROJECTIONS), is_one_of(&DERIVED) && of_itself);
    if is_one_of(&OF_THE_HOST) {
        return Err(Error::new_spanned(
            written,
            "device code cannot call this trait; remove `#[device]` from its `impl`",
        ));
    }
    expect_stageable_supertraits(block, definition)?;
    let protocol =
        |name, function| if is_one_of(&[name]) { Protocol::new(block, function) } else { Ok(None) };
    let mut indexing = None;
    if let Some(protocol) = protocol("Iterator", "next")? {
        return protocol.iterator().map(|twin| quote!(#block #twin));
    } else if let Some(protocol) = protocol("TryFrom", "try_from")? {
        return protocol.try_from().map(|twin| quote!(#block #twin));
    } else if let Some(protocol) = protocol("Index", "index")?.or(protocol("IndexMut", "index_mut")?) {
        indexing = if is_one_of(&["Index"]) { protocol.index() } else { protocol.index_mut() }?;
        if !protocol.only_projects() {
            return Ok(quote!(#block #indexing));
        }
    }
    let functions = block
        .items
        .iter()
        .filter_map(|item| if let ImplItem::Fn(function) = item { Some(function) } else { None });
    let methods =
        functions.filter(|_| !projects).map(|function| ImplMethod::new(function, block, definition));
    let (subject, methods) = (ImplSubject::of(block, &types)?, methods.collect::<syn::Result<_>>()?);
    let writer = Writer { block, definition, trait_path, types, subject, methods };

    let twins = writer
        .methods
        .iter()
        .map(|method| method.configured(&method.twin.define_apart(&method.name(), &block.generics)));
    let (original, helper) = writer.as_written(is_derived)?;
    let mut added = TokenStream::new();
    if !is_derived {
        for restage in variants(block, &writer.trait_path, &writer.types, projects)? {
            added.extend(writer.staged(restage)?);
        }
        added.extend(writer.siblings()?);
    }
    let allow = allow_lints();
    // The twins stand outside the `impl`, where its trait is in scope only if its name is.
    let in_scope = Some(without_arguments(written)).filter(|path| path.get_ident().is_none()).into_iter();
    let twins = twins.map(|twin| quote!(#allow #twin));
    Ok(
        quote!(#original #(#allow use #in_scope as _;)* #allow pub enum __Here {} #(#twins)* #helper #added #indexing),
    )
}

/// Refuses an `impl` whose trait asks an operator with a plain number of another crate's type: nobody may give that
/// to the staged type.
fn expect_stageable_supertraits(block: &ItemImpl, definition: Option<&ItemTrait>) -> syn::Result<()> {
    let takes_number = |bound: &&syn::TypeParamBound| {
        matches!(bound, syn::TypeParamBound::Trait(it)
            if type_arguments(&it.path).any(|operand| type_name(operand).is_some_and(is_number)))
    };
    match definition.and_then(|definition| definition.supertraits.iter().find(takes_number)) {
        Some(bound) if type_name(&block.self_ty).is_some_and(is_matrix_or_complex) => {
            let message = format!(
                "in device code a matrix or a `Complex` cannot meet the supertrait `{}`; put that bound on the type \
                 parameters of the functions, or wrap this type in a struct",
                quote!(#bound).to_string().replace(' ', "").replace(',', ", ").replace('=', " = ")
            );
            Err(Error::new_spanned(&block.self_ty, message))
        }
        _ => Ok(()),
    }
}

/// Makes a result such as `&0.0` a reference to a staged number.
fn stage_literal(result: &mut Expr) {
    if let Expr::Reference(syn::ExprReference { expr: number, .. }) = result
        && let Expr::Lit(syn::ExprLit { lit: Lit::Int(_) | Lit::Float(_) | Lit::Bool(_), .. }) = **number
    {
        *result = parse_quote!(&*::lanework::__private::keep(::lanework::__private::literal(#number)));
    }
}

impl<'a> ImplMethod<'a> {
    fn new(
        written: &'a ImplItemFn,
        block: &'a ItemImpl,
        definition: Option<&'a ItemTrait>,
    ) -> syn::Result<Self> {
        let is_slice =
            |ty: &&Type| matches!((peel(ty), peel(referent(ty))), (Type::Reference(_), Type::Slice(_)));
        let names_types =
            block.trait_.as_ref().is_some_and(|(_, path, _)| type_arguments(path).next().is_some());
        if let Some(slice) =
            parameter_types(&written.sig).find(is_slice).filter(|_| definition.is_none() && !names_types)
        {
            return Err(Error::new_spanned(
                slice,
                "for a trait's method to take a slice, mark the trait with `#[device]` too",
            ));
        }
        let found = definition.and_then(|definition| {
            signatures::functions(definition)
                .find(|it| it.sig.ident == written.sig.ident)
                .map(|it| (definition, it))
        });
        Ok(Self {
            written,
            twin: self_type::twin(written, block)?,
            declared: found.map(|(definition, it)| DeclaredMethod {
                block,
                definition,
                declared: &it.sig,
                written: &written.sig,
            }),
            is_routed: found
                .is_some_and(|(definition, declared)| signatures::is_routed(definition, declared)),
        })
    }

    /// The name of the twin, a free function beside the `impl`.
    fn name(&self) -> Ident {
        format_ident!("__twin_{}", self.written.sig.ident)
    }

    /// An item, under the `#[cfg]`s of the function.
    fn configured(&self, item: &TokenStream) -> TokenStream {
        let conditions = cfg_attributes(&self.written.attrs);
        quote!(#(#conditions)* #item)
    }
}

impl Writer<'_> {
    fn call_twin(&self, method: &ImplMethod, arguments: &[TokenStream]) -> TokenStream {
        let generics = generics::merged(&self.block.generics, &method.twin.signature.generics);
        let (name, turbofish) = (method.name(), generics::arguments(&generics, &[], generics::staged));
        quote!(#name::<#turbofish>(#(#arguments),*))
    }

    /// An expression that claims the pending call, unless a function of the type's own would get it on the host.
    fn claim(&self, method: &ImplMethod, owner: &TokenStream) -> TokenStream {
        let (claim, is_blanket) =
            (bridge::claim(&method.twin, owner), shadowing::is_blanket(self.block, &self.types));
        let is_shadowed = self.subject.hides_written(&method.twin.signature, method.is_routed);
        let guard = if method.is_routed { quote!(unless_passed_over) } else { quote!(unless_shadowed) };
        quote!(#claim.#guard(#is_shadowed).unless_unseen(#is_blanket))
    }

    /// The same for a derivable trait, whose `impl` may be asked which methods it has.
    fn surveyed_claim(&self, method: &ImplMethod) -> TokenStream {
        let claim = bridge::claim(&method.twin, &quote!(Self));
        let names =
            self.methods.iter().map(|it| it.configured(&it.written.sig.ident.to_string().to_token_stream()));
        quote!({
            let callee = #claim.unless_shadowed(false);
            if callee.answers_survey(&[#(#names),*]) {
                return __rt::blank();
            }
            callee
        })
    }

    fn is_fold(&self) -> bool {
        self.definition.is_none()
            && self.trait_path.segments.last().is_some_and(|last| FOLDS.iter().any(|name| last.ident == name))
    }

    /// The call of the twin of a `sum` or a `product`.
    fn call_fold(&self, method: &ImplMethod, given: &[Ident]) -> TokenStream {
        let call = self
            .call_twin(method, &[quote!(::lanework::__private::iter::of_terms::<Self, _, _>(#(#given)*))]);
        quote!(::lanework::__private::same_type(#call))
    }

    /// The signature and the body with which an `impl` of `trait_path` for `owner` overrides a routed method's twin.
    fn routed(
        &self,
        method: &ImplMethod,
        trait_path: &Path,
        owner: &TokenStream,
    ) -> syn::Result<Option<(Signature, TokenStream)>> {
        let Some(declared) = method.declared.as_ref().filter(|_| method.is_routed) else { return Ok(None) };
        let own =
            declared.placeholders().into_iter().chain([Ident::new("Self", proc_macro2::Span::call_site())]);
        let params = own.map(|name| syn::GenericParam::Type(name.into())).collect();
        let types = method.twin.types.with(&syn::Generics { params, ..Default::default() });
        let stage = |ty: &Type, is_parameter| {
            if is_parameter { types.stage_trait_parameter(ty) } else { types.stage(ty) }
        };
        let mut inputs = declared.types(trait_path, stage)?;
        let (result, mut arguments) = (inputs.pop(), Vec::new());
        let names: Vec<_> = method.twin.parameters.iter().map(|parameter| &parameter.name).collect();
        for ((name, parameter), own) in
            names.iter().zip(&method.twin.parameters).zip(parameter_types(declared.declared))
        {
            let ty = method.twin.types.stage_trait_parameter(&parameter.written)?;
            let is_converted = declared.varies(own) && !any_ident(&ty, &|word| word == "impl");
            arguments.push(if is_converted {
                quote!(::lanework::__private::same_type::<_, #ty>(#name))
            } else {
                quote!(#name)
            });
        }
        let (claim, mut call) = (self.claim(method, owner), self.call_twin(method, &arguments));
        if declared.varies(&result_of(declared.declared)) {
            call = quote!(::lanework::__private::same_type(#call));
        }
        let generics = without_lifetimes(&for_twin(&types.stage_generics(&method.written.sig.generics)?));
        let (name, where_clause) = (twin_name(&method.written.sig.ident), &generics.where_clause);
        let signature = parse_quote!(fn #name #generics(#(#names: #inputs),*) -> #result #where_clause);
        Ok(Some((signature, quote!({ #claim; #call }))))
    }

    /// What the provided methods of the trait ask of an `impl`.
    fn answers(&self) -> Option<TokenStream> {
        let definition = self.definition?;
        let provided: Vec<_> = signatures::functions(definition).filter(|it| it.default.is_some()).collect();
        let is_kept = |name: &Ident| self.methods.iter().all(|method| method.written.sig.ident != *name);
        let kept = provided.iter().filter(|function| is_kept(&function.sig.ident));
        let (names, tests): (Vec<_>, Vec<_>) = kept
            .map(|function| {
                let is_generic =
                    signatures::is_generic(&function.sig) || !definition.generics.params.is_empty();
                let (name, is_routed) = (&function.sig.ident, signatures::is_routed(definition, function));
                (name.to_string(), self.subject.hides_provided(name, is_generic, is_routed))
            })
            .unzip();
        let (is_blanket, allow) = (shadowing::is_blanket(self.block, &self.types), allow_lints());
        (!provided.is_empty()).then(|| {
            quote! {
                #allow fn __is_shadowed(method: &str) -> bool { false #(|| method == #names && #tests)* }
                #allow fn __keeps_provided(method: &str) -> bool { false #(|| method == #names)* }
                #allow fn __is_blanket() -> bool { #is_blanket }
            }
        })
    }

    /// The block as written, which serves a type that is its own twin, and what that needs beside it.
    fn as_written(&self, is_always_called: bool) -> syn::Result<(ItemImpl, Option<TokenStream>)> {
        let (block, allow) = (self.block, allow_lints());
        let (mut original, self_ty) = (block.clone(), &block.self_ty);
        let may_be_own_twin = DerivedType::new(self_ty, &self.types)?.is_some() && !has_lifetime(self_ty)
            || matches!(peel(self_ty), Type::Array(_) | Type::Tuple(_));
        let is_bounded = are_bounded(&block.generics);
        let mut own_types = type_arguments(&self.trait_path).chain(associated_types(block).map(|(_, ty)| ty));
        let fixes_type = own_types.any(|ty| {
            !self.types.is_generic(ty)
                && !self.types.is_constant(ty)
                && !any_ident(ty, &|word| word == "Self")
                && !crate::tokens::same(ty, self_ty)
        });
        let mut helper =
            (!is_bounded && may_be_own_twin && self.definition.is_some()).then(|| Helper::new(block));
        let owner = if helper.is_some() { quote!(#self_ty) } else { quote!(Self) };
        let functions = original
            .items
            .iter_mut()
            .filter_map(|item| if let ImplItem::Fn(function) = item { Some(function) } else { None });
        let mut added = Vec::from_iter(self.answers());
        for (function, method) in functions.zip(&self.methods) {
            let (twin, callee) =
                (&method.twin, |arguments: &[TokenStream]| self.call_twin(method, arguments));
            // rustc has found this function as it does on the host, unless the `impl` is for any type.
            let claim = &if shadowing::is_blanket(block, &self.types) {
                self.claim(method, &owner)
            } else if is_always_called {
                self.surveyed_claim(method)
            } else {
                let claim = bridge::claim(twin, &owner);
                quote!(#claim.unless_shadowed(false))
            };
            let conditions = cfg_attributes(&method.written.attrs);
            match &mut helper {
                Some(helper) if !method.is_routed && bridge::may_have_prologue(twin)? => {
                    helper.add_prologue(function, (twin, &conditions), |given| {
                        bridge::call(twin, given, claim, &callee)
                    })?;
                }
                _ if self.is_fold() && is_bounded && self.types.is_generic(self_ty) => {
                    let (given, _) = bridge::name_parameters(&mut function.sig.clone());
                    let is_staged =
                        quote!(::lanework::__private::iter::are_staged_terms::<Self, _>(#(&#given)*));
                    let call = |given: &[Ident]| Ok(self.call_fold(method, given));
                    bridge::return_early(&mut function.sig, &mut function.block, &is_staged, call)?;
                }
                _ => {
                    let outer = Some(bridge::Outer { generics: &block.generics, claim, is_always_called });
                    bridge::add_prologue(&mut function.sig, &mut function.block, twin, outer, &callee)?;
                }
            }
            let Some((signature, mut body)) = self.routed(method, &self.trait_path, &owner)? else {
                continue;
            };
            if fixes_type || has_lifetime(self_ty) || !is_bounded && helper.is_none() {
                continue;
            }
            if let Some(helper) = &mut helper {
                body = helper.forward((twin, &conditions), &signature, &body)?;
            }
            added.push(method.configured(&quote!(#[track_caller] #allow #signature { #body })));
        }
        original.items.extend(added.into_iter().map(ImplItem::Verbatim));
        let helper = helper.filter(|helper| !helper.functions.is_empty());
        if let Some(helper) = &helper {
            add_predicates(&mut original.generics, [helper.predicate()]);
            original.attrs.push(parse_quote!(#[allow(private_bounds)]));
        }
        Ok((original, helper.map(|helper| helper.define())))
    }

    /// The `impl` for the staged type.
    fn staged(&self, mut restage: Restage) -> syn::Result<TokenStream> {
        let (mut trait_path, mut self_ty) = (self.trait_path.clone(), (*self.block.self_ty).clone());
        restage.visit_path_mut(&mut trait_path);
        restage.visit_type_mut(&mut self_ty);
        let (mut items, mut added) = (self.block.items.clone(), Vec::from_iter(self.answers()));
        let mut methods = self.methods.iter();
        for item in &mut items {
            match item {
                ImplItem::Type(definition) => restage.visit_type_mut(&mut definition.ty),
                ImplItem::Const(constant) => added.extend(self.stage_constant(constant, &mut restage)),
                ImplItem::Fn(function) => {
                    let method = methods.next();
                    match method.and_then(|method| method.declared.as_ref()) {
                        Some(declared) => function.sig = declared.restaged(&trait_path)?,
                        None => restage.signature(&mut function.sig),
                    }
                    let Some(method) = method else {
                        // The type that these point to is named in another `impl`.
                        match &*function.sig.ident.to_string() {
                            "index" => for_results(&mut function.block, &stage_literal),
                            "index_mut" => function.sig.output = parse_quote!(-> &mut Self::Output),
                            "deref_mut" => function.sig.output = parse_quote!(-> &mut Self::Target),
                            _ => {}
                        }
                        continue;
                    };
                    self.hand_over(function, method)?;
                    let routed = self.routed(method, &trait_path, &quote!(Self))?;
                    added.extend(routed.map(|(signature, body)| {
                        method.configured(&quote!(#[track_caller] #signature #body))
                    }));
                }
                _ => {}
            }
        }
        let (generics, allow) = (for_twin(&self.block.generics), allow_lints());
        let where_clause = &generics.where_clause;
        let plain = self.with_plain_operand(&self_ty, &items).map(|items| {
            let trait_path = &self.trait_path;
            quote!(#allow impl #generics #trait_path for #self_ty #where_clause { #items })
        });
        Ok(
            quote!(#allow impl #generics #trait_path for #self_ty #where_clause { #(#items)* #(#added)* } #plain),
        )
    }

    /// The items of an operator's `impl` for `staged` whose operand stays a plain number, if a trait's bound needs that.
    /// They take the number from the handover, and pass it on to `staged_items`.
    fn with_plain_operand(&self, staged: &Type, staged_items: &[ImplItem]) -> Option<TokenStream> {
        let (operator, number) =
            (&self.trait_path.segments.last()?.ident, type_arguments(&self.trait_path).next()?);
        let is_as_written =
            self.types.is_generic(staged) && !any_ident(staged, &|it| it.to_string().ends_with("Staged"));
        let is_operator = OPERATORS.contains(&operator.to_string().trim_end_matches("Assign"));
        let is_needed =
            is_operator && type_name(number).is_some_and(is_number) && has_plain_operands(operator);
        if !is_needed || is_as_written {
            return None;
        }
        let (signature, path) = (&self.methods.first()?.written.sig, without_arguments(&self.trait_path));
        let (name, spelled) = (&signature.ident, signature.ident.to_string());
        let output = staged_items.iter().find(|item| matches!(item, ImplItem::Type(_)));
        let (receiver, result) =
            if output.is_some() { (quote!(), quote!(Self::Output)) } else { (quote!(&mut), quote!(())) };
        Some(quote! {
            #output
            #[track_caller]
            fn #name(#receiver self, number: #number) -> #result {
                let number: ::lanework::Val<#number> =
                    ::lanework::__private::CalleeSide::claim::<Self>(#spelled).argument(1, number);
                #path::#name(self, number)
            }
        })
    }

    /// Makes a constant that of the `impl` as written. One of a staged type is read through a function.
    fn stage_constant(&self, constant: &mut ImplItemConst, restage: &mut Restage) -> Option<TokenStream> {
        let (self_ty, trait_path, name) = (&self.block.self_ty, &self.trait_path, constant.ident.clone());
        let written = quote!(<#self_ty as #trait_path>::#name);
        constant.expr = parse_quote!(#written);
        trait_definition::staged_constants(self.definition?).find(|declared| declared.ident == name)?;
        restage.visit_type_mut(&mut constant.ty);
        constant.expr = parse_quote!(::lanework::__private::unreadable());
        let (reader, ty) = (constant_reader(&name), &constant.ty);
        Some(
            quote!(fn #reader(_: impl ::core::ops::FnOnce() -> #ty) -> #ty { ::lanework::__private::convert(#written) }),
        )
    }

    /// Makes a function of the staged `impl` call its twin.
    fn hand_over(&self, function: &mut ImplItemFn, method: &ImplMethod) -> syn::Result<()> {
        let (given, _) = bridge::name_parameters(&mut function.sig);
        let (twin, name) = (&method.twin, function.sig.ident.to_string());
        let call = if bridge::can_cross(twin)? && are_bounded(&twin.signature.generics) {
            bridge::call(twin, &given, &self.claim(method, &quote!(Self)), &|arguments| {
                self.call_twin(method, arguments)
            })?
        } else if self.is_fold() {
            self.call_fold(method, &given)
        } else if any_ident(&function.sig.output, &|word| word == "impl") {
            // Only the body as written has a type for the result.
            let (self_ty, trait_path, function) =
                (&self.block.self_ty, &self.trait_path, &function.sig.ident);
            let blanks = given.iter().map(|_| quote!(::lanework::__private::needs_route(#name)));
            quote!(<#self_ty as #trait_path>::#function(#(#blanks),*))
        } else {
            quote!(::lanework::__private::needs_route(#name))
        };
        function.attrs.push(parse_quote!(#[track_caller]));
        function.block = parse_quote!({ ::lanework::__private::note_caller(); #call });
        Ok(())
    }

    /// The twins of the functions without a receiver, where a call by the type's name finds them.
    fn siblings(&self) -> syn::Result<Option<TokenStream>> {
        let methods = self.methods.iter().filter(|method| !method.twin.has_receiver());
        let sibling = |method: &ImplMethod| {
            let (twin, name) = (&method.twin, method.written.sig.ident.to_string());
            let arguments: Vec<_> = twin.parameters.iter().map(|it| it.name.to_token_stream()).collect();
            let (is_shadowed, call) =
                (self.subject.hides_written(&twin.signature, false), self.call_twin(method, &arguments));
            let body = quote!(if #is_shadowed { ::lanework::__private::refuse_shadowed(#name) } #call);
            method.configured(&twin.with_body(
                &parse_quote!(pub),
                &sibling_name(&twin.signature.ident),
                &twin.generics,
                &body,
            ))
        };
        let siblings: Vec<_> =
            methods.filter(|_| type_arguments(&self.trait_path).next().is_none()).map(sibling).collect();
        let (generics, allow) = (for_twin(&self.block.generics), allow_lints());
        let (where_clause, owner) =
            (&generics.where_clause, DerivedType::new(&self.block.self_ty, &self.types)?);
        let owner = owner.filter(|_| !siblings.is_empty()).map(|derived| derived.own);
        Ok(owner.map(|own| quote!(#allow impl #generics #own #where_clause { #(#siblings)* })))
    }
}
