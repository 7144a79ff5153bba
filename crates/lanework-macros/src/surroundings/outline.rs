//! What one file defines and imports. It holds no tokens, which last only as long as one macro's call.

use std::collections::HashSet;

use proc_macro2::Ident;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{
    Attribute, Block, File, ImplItem, Item, ItemImpl, ItemMacro, ItemMod, ItemTrait, Macro, PathArguments,
    ReturnType, Signature, Stmt, TraitItem, Type, UseTree,
};

use super::templates::{VARIABLE, impls_in};
use crate::tokens::{any_ident, is_primitive, same, words};

/// Crates whose globs bring no staged struct.
const KNOWN_CRATES: [&str; 3] = ["std", "core", "lanework"];

#[derive(Clone, PartialEq)]
pub enum Meaning {
    Struct,
    Enum,
    /// A struct or an enum that surely lacks `DeviceValue`.
    Underived,
    /// With its text, if it has `#[device]`.
    Trait(Option<String>),
    NumberAlias,
    /// An alias of the type of this name, with all of its arguments.
    InstanceAlias(String),
    OtherAlias,
    PlainFunction,
    MarkedFunction,
    /// It is imported from another crate.
    Foreign,
}

/// A function of an `impl` or of a trait.
#[derive(Clone)]
pub struct OutlinedFunction {
    /// Its type or its trait. If a macro's caller chooses that, it is the macro's name with a `!`.
    pub owner: String,
    pub name: String,
    pub is_inherent: bool,
    pub is_marked: bool,
    pub is_generic: bool,
    pub has_receiver: bool,
    /// Whether that is `&mut self`.
    pub takes_mutable: bool,
    /// Whether it is all of an `impl`, and gives `*self`.
    pub only_copies: bool,
    /// Whether its `impl` gives the type a number as an argument.
    pub is_for_numbers: bool,
    /// Whether its `impl` is for a reference.
    pub is_for_reference: bool,
    pub is_for_array: bool,
    pub is_of_iterator: bool,
    pub gives_mutable: bool,
}

#[derive(Default)]
pub struct FileOutline {
    meanings: Vec<(String, Meaning)>,
    /// The names that it imports from its own crate.
    pub imported: HashSet<String>,
    pub functions: Vec<OutlinedFunction>,
    /// The macros that it calls, each with the names that it gives to one.
    pub macro_calls: Vec<(String, HashSet<String>)>,
    /// The types that it may make `Copy`.
    pub copied: HashSet<String>,
    /// The traits that a trait of the file asks for with a number as their argument.
    pub plain_operators: HashSet<String>,
    /// The [`fingerprint`] of each marked `impl`, with the paths of the staged structs that it lacks.
    pub missing_imports: Vec<(String, Vec<String>)>,
}

/// A module or a block.
#[derive(Default)]
struct ItemScope {
    is_module: bool,
    defined: Vec<String>,
    /// Each imported name, or `*`, with the path that it has there.
    imports: Vec<(String, Vec<String>)>,
}

#[derive(Default)]
struct OutlineReader {
    outline: FileOutline,
    scopes: Vec<ItemScope>,
    modules: HashSet<String>,
    imports: Vec<(String, Vec<String>)>,
    is_in_device_code: bool,
}

impl FileOutline {
    pub fn of(file: &File) -> Self {
        let mut reader = OutlineReader::default();
        reader.inside(true, &file.items, |reader| visit::visit_file(reader, file));
        let OutlineReader { mut outline, modules, imports, .. } = reader;
        for (name, path) in imports {
            if ["crate", "self", "super"].contains(&&*path[0]) || modules.contains(&path[0]) {
                // Under another name it is not what other files define by that one.
                if path.last() == Some(&name) {
                    outline.imported.insert(name);
                    continue;
                }
            }
            let renamed = path.last().filter(|&original| *original != name).and_then(|it| complex_alias(it));
            outline.meanings.push((name, renamed.unwrap_or(Meaning::Foreign)));
        }
        outline
    }

    pub fn meanings_of(&self, name: &str) -> impl Iterator<Item = &Meaning> {
        self.meanings.iter().filter(move |(own, _)| own == name).map(|(_, meaning)| meaning)
    }
}

/// What tells an `impl` from the others of its file.
pub fn fingerprint(block: &ItemImpl) -> String {
    let (ty, trait_path) = (&block.self_ty, block.trait_.as_ref().map(|(_, path, _)| path));
    let names = signatures(block).map(|signature| &signature.ident);
    quote!(#trait_path for #ty #(, #names)*).to_string().replace(char::is_whitespace, "")
}

fn signatures(block: &ItemImpl) -> impl Iterator<Item = &Signature> {
    block
        .items
        .iter()
        .filter_map(|item| if let ImplItem::Fn(function) = item { Some(&function.sig) } else { None })
}

fn is_marked(attributes: &[Attribute]) -> bool {
    let is_mark = |it: &Attribute| {
        !it.path().is_ident("cfg") && any_ident(it, &|word| word == "device" || word == "kernel")
    };
    attributes.iter().any(is_mark)
}

/// Whether it is one of Rust's attributes, but for some `others` among its words, and so adds nothing unseen.
fn is_of_rust(attribute: &Attribute, others: &[&str]) -> bool {
    const DERIVED: &str = "derive Clone Copy Debug Default PartialEq Eq PartialOrd Ord Hash";
    ["doc", "repr", "allow"].iter().any(|name| attribute.path().is_ident(name))
        || !any_ident(attribute, &|word| {
            !DERIVED.split(' ').chain(others.iter().copied()).any(|name| word == name)
        })
}

fn last_segment(ty: &Type) -> Option<&syn::PathSegment> {
    match ty {
        Type::Path(path) if path.qself.is_none() => path.path.segments.last(),
        Type::Reference(reference) => last_segment(&reference.elem),
        _ => None,
    }
}

fn flatten(tree: &UseTree, mut path: Vec<String>, imports: &mut Vec<(String, Vec<String>)>) {
    let (name, original) = match tree {
        UseTree::Path(step) => {
            path.push(step.ident.to_string());
            return flatten(&step.tree, path, imports);
        }
        UseTree::Group(group) => {
            return group.items.iter().for_each(|tree| flatten(tree, path.clone(), imports));
        }
        UseTree::Name(name) => (name.ident.to_string(), name.ident.to_string()),
        UseTree::Rename(renamed) => (renamed.rename.to_string(), renamed.ident.to_string()),
        UseTree::Glob(_) => ("*".into(), "*".into()),
    };
    path.push(original);
    imports.push((name, path));
}

fn function(owner: &impl ToString, signature: &Signature, is_marked: bool) -> OutlinedFunction {
    let gives_mutable = matches!(
        &signature.output,
        ReturnType::Type(_, ty) if matches!(&**ty, Type::Reference(it) if it.mutability.is_some())
    );
    OutlinedFunction {
        owner: owner.to_string(),
        name: signature.ident.to_string(),
        is_inherent: false,
        is_marked,
        is_generic: !signature.generics.params.is_empty()
            || signature.generics.where_clause.is_some()
            || any_ident(&signature.inputs, &|word| word == "impl"),
        has_receiver: signature.receiver().is_some(),
        takes_mutable: signature
            .receiver()
            .is_some_and(|it| matches!(&*it.ty, Type::Reference(it) if it.mutability.is_some())),
        only_copies: false,
        is_for_numbers: false,
        is_for_reference: false,
        is_for_array: false,
        is_of_iterator: false,
        gives_mutable,
    }
}

impl OutlineReader {
    fn inside<'a>(
        &mut self,
        is_module: bool,
        items: impl IntoIterator<Item = &'a Item>,
        visit: impl FnOnce(&mut Self),
    ) {
        let mut scope = ItemScope { is_module, ..ItemScope::default() };
        for item in items {
            match item {
                Item::Use(import) => flatten(&import.tree, Vec::new(), &mut scope.imports),
                Item::Struct(syn::ItemStruct { ident, .. }) | Item::Enum(syn::ItemEnum { ident, .. }) => {
                    scope.defined.push(ident.to_string());
                }
                _ => {}
            }
        }
        self.imports.extend(scope.imports.iter().cloned());
        self.scopes.push(scope);
        visit(self);
        self.scopes.pop();
    }

    /// The path of the staged struct of `name`, if the scope imports the one and surely lacks the other.
    fn missing_import(&self, name: &Ident) -> Option<String> {
        let (name, staged) = (name.to_string(), format!("{name}Staged"));
        let module = &self.scopes[self.scopes.iter().rposition(|scope| scope.is_module)?..];
        let imports = || module.iter().rev().flat_map(|scope| &scope.imports);
        let may_have_it = |(own, path): &(String, Vec<String>)| {
            *own == staged || own == "*" && !KNOWN_CRATES.contains(&&*path[0])
        };
        if module.iter().any(|scope| scope.defined.contains(&name)) || imports().any(may_have_it) {
            return None;
        }
        let (_, path) = imports().find(|(own, path)| *own == name && path.last() == Some(own))?;
        Some(path.join("::") + "Staged")
    }

    /// Notes the functions of an `impl`, which may stand in the macro `template`.
    fn read_functions(&mut self, block: &ItemImpl, is_marked: bool, template: Option<&Ident>) {
        if let Some(owner) = last_segment(&block.self_ty) {
            let is_open = template.is_some() && any_ident(owner, &|word| word == VARIABLE);
            let is_for_numbers = any_ident(&owner.arguments, &is_primitive)
                || is_open && block.generics.type_params().next().is_none();
            let name = match template {
                Some(template) if owner.ident == VARIABLE => format!("{template}!"),
                _ => owner.ident.to_string(),
            };
            let only_copies =
                matches!(&block.items[..], [ImplItem::Fn(it)] if same(&it.block, &quote!({ *self })));
            self.outline.functions.extend(signatures(block).map(|signature| {
                OutlinedFunction {
                    is_inherent: block.trait_.is_none(),
                    only_copies,
                    // A macro may be given the attribute.
                    is_of_iterator: template.is_none()
                        && block
                            .trait_
                            .as_ref()
                            .is_some_and(|(_, path, _)| any_ident(path, &|word| word == "Iterator")),
                    is_for_numbers,
                    is_for_reference: matches!(*block.self_ty, Type::Reference(_)),
                    ..function(&name, signature, is_marked)
                }
            }));
        }
        if matches!(*block.self_ty, Type::Array(_)) {
            let of_array =
                |it: &Signature| OutlinedFunction { is_for_array: true, ..function(&"[]", it, is_marked) };
            self.outline.functions.extend(signatures(block).map(of_array));
        }
    }

    fn read_impl(&mut self, block: &ItemImpl) {
        self.read_functions(block, self.is_in_device_code, None);
        if block.trait_.as_ref().is_some_and(|(_, path, _)| any_ident(path, &|word| word == "Copy")) {
            self.outline.copied.extend(last_segment(&block.self_ty).map(|owner| owner.ident.to_string()));
        }
        if self.is_in_device_code {
            let operands =
                block.trait_.iter().filter_map(|(_, path, _)| match &path.segments.last()?.arguments {
                    PathArguments::AngleBracketed(list)
                        if let Some(syn::GenericArgument::Type(ty)) = list.args.first() =>
                    {
                        Some(ty)
                    }
                    _ => None,
                });
            let names = [&*block.self_ty].into_iter().chain(operands).filter_map(last_segment);
            let mut missing: Vec<_> = names.filter_map(|name| self.missing_import(&name.ident)).collect();
            missing.dedup();
            self.outline.missing_imports.push((fingerprint(block), missing));
        }
    }

    fn read_trait(&mut self, definition: &ItemTrait) -> Meaning {
        let (is_marked, mut bounds) = (is_marked(&definition.attrs), Vec::from_iter(&definition.supertraits));
        for item in &definition.items {
            match item {
                TraitItem::Fn(method) => {
                    self.outline.functions.push(function(&definition.ident, &method.sig, is_marked))
                }
                TraitItem::Type(associated) => bounds.extend(&associated.bounds),
                _ => {}
            }
        }
        for bound in bounds {
            if let syn::TypeParamBound::Trait(bound) = bound
                && let Some(last) = bound.path.segments.last()
                && let PathArguments::AngleBracketed(list) = &last.arguments
                && let Some(syn::GenericArgument::Type(operand)) = list.args.first()
                && !any_ident(operand, &|word| word == "Self")
            {
                self.outline.plain_operators.insert(last.ident.to_string());
            }
        }
        Meaning::Trait(is_marked.then(|| definition.to_token_stream().to_string()))
    }
}

fn complex_alias(original: &str) -> Option<Meaning> {
    matches!(original, "Complex32" | "Complex64").then(|| Meaning::InstanceAlias("Complex".into()))
}

fn alias_of(alias: &syn::ItemType) -> Meaning {
    match (&*alias.ty, last_segment(&alias.ty)) {
        (Type::Path(_), Some(last)) if is_primitive(&last.ident) => Meaning::NumberAlias,
        (Type::Path(_), Some(last)) if alias.generics.params.is_empty() && !last.arguments.is_none() => {
            Meaning::InstanceAlias(last.ident.to_string())
        }
        (Type::Path(_), Some(last)) if let Some(alias) = complex_alias(&last.ident.to_string()) => alias,
        _ => Meaning::OtherAlias,
    }
}

impl Visit<'_> for OutlineReader {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        self.modules.insert(module.ident.to_string());
        let items = module.content.iter().flat_map(|(_, items)| items);
        self.inside(true, items, |reader| visit::visit_item_mod(reader, module));
    }

    fn visit_item_macro(&mut self, item: &ItemMacro) {
        let Some(name) = &item.ident else { return self.visit_macro(&item.mac) };
        for (block, is_marked) in impls_in(&item.mac.tokens) {
            self.read_functions(&block, is_marked, Some(name));
        }
    }

    fn visit_macro(&mut self, call: &Macro) {
        let name = &call.path.segments[call.path.segments.len() - 1].ident;
        self.outline
            .macro_calls
            .push((name.to_string(), words(&call.tokens.to_string()).map(Into::into).collect()));
        for (block, is_marked) in impls_in(&call.tokens) {
            self.read_functions(&block, is_marked, Some(name));
        }
    }

    fn visit_block(&mut self, block: &Block) {
        let items =
            block.stmts.iter().filter_map(|it| if let Stmt::Item(item) = it { Some(item) } else { None });
        self.inside(false, items, |reader| visit::visit_block(reader, block));
    }

    fn visit_item(&mut self, item: &Item) {
        let outer = self.is_in_device_code;
        if let Item::Fn(syn::ItemFn { attrs, .. })
        | Item::Impl(ItemImpl { attrs, .. })
        | Item::Trait(ItemTrait { attrs, .. }) = item
        {
            self.is_in_device_code |= is_marked(attrs);
        }
        if let Item::Struct(syn::ItemStruct { attrs, ident, .. }) = item {
            let is_known = |it: &Attribute| {
                is_of_rust(it, &["lanework", "DeviceValue"]) && !any_ident(it, &|word| word == "Copy")
            };
            self.outline.copied.extend((!attrs.iter().all(is_known)).then(|| ident.to_string()));
        }
        let defined = match item {
            Item::Struct(syn::ItemStruct { attrs, ident, .. })
            | Item::Enum(syn::ItemEnum { attrs, ident, .. })
                if !self.is_in_device_code && attrs.iter().all(|it| is_of_rust(it, &[])) =>
            {
                Some((ident, Meaning::Underived))
            }
            Item::Struct(definition) => Some((&definition.ident, Meaning::Struct)),
            Item::Enum(definition) => Some((&definition.ident, Meaning::Enum)),
            Item::Trait(definition) => Some((&definition.ident, self.read_trait(definition))),
            Item::Type(alias) => Some((&alias.ident, alias_of(alias))),
            Item::Fn(function) if self.is_in_device_code => {
                Some((&function.sig.ident, Meaning::MarkedFunction))
            }
            Item::Fn(function) => Some((&function.sig.ident, Meaning::PlainFunction)),
            Item::Impl(block) => {
                self.read_impl(block);
                None
            }
            _ => None,
        };
        self.outline.meanings.extend(defined.map(|(name, meaning)| (name.to_string(), meaning)));
        visit::visit_item(self, item);
        self.is_in_device_code = outer;
    }
}
