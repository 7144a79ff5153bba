//! Method calls. The receiver's type decides the way to the callee; see `route` in `lanework-stage`.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, ExprMethodCall, ExprPath, Pat, Type, parse_quote_spanned};

use super::mutable::{MUTABLE_SOURCES, OPTIONAL_ELEMENTS, lends_elements, optional_element};
use super::namesakes::trait_before;
use super::place::Located;
use super::syntax::{indices_of, is_sequence, peel, single_name};
use super::{Lowered, Lowerer, unsupported};
use crate::names::marker;
use crate::surroundings::{functions_named, is_own_method};
use crate::tokens::{any_ident, is_capitalised};

/// Rust's traits answer these with a plain value, so every way that they can go is explored.
pub const COMPARISONS: [&str; 8] = ["cmp", "partial_cmp", "eq", "ne", "lt", "le", "gt", "ge"];

/// The operations of the trait `Atomic`, each after `atomic_`.
const ATOMICS: [&str; 8] = ["add", "min", "max", "and", "or", "xor", "swap", "compare_exchange"];

/// The methods that take an iterator by value, and so use it up only through a `&mut`.
const CONSUMING: &str = "chain cloned copied count cycle enumerate filter filter_map flat_map flatten fold for_each \
    inspect last map map_while max max_by max_by_key min min_by min_by_key peekable product reduce rev scan skip \
    skip_while step_by sum take take_while zip";

/// Generic code gets a plain `bool` from these, so every way that they can go is explored.
const PREDICATES: [&str; 9] = [
    "is_nan",
    "is_finite",
    "is_infinite",
    "is_normal",
    "is_subnormal",
    "is_sign_negative",
    "is_sign_positive",
    "is_zero",
    "is_one",
];

/// `num-complex` branches inside these.
const BRANCHING: [&str; 14] = [
    "exp", "exp2", "sqrt", "cbrt", "asin", "acos", "atan", "asinh", "acosh", "atanh", "powf", "powc", "expf",
    "ln",
];

/// Methods of Rust's and `nalgebra`'s that leave their receiver alone, each with its number of arguments.
const READ_ONLY: [(&str, usize); 30] = [
    ("len", 0),
    ("is_empty", 0),
    ("abs", 0),
    ("min", 1),
    ("max", 1),
    ("clamp", 2),
    ("sin", 0),
    ("cos", 0),
    ("floor", 0),
    ("powi", 1),
    ("pow", 1),
    ("mul_add", 2),
    ("map", 1),
    ("clone", 0),
    ("wrapping_add", 1),
    ("wrapping_mul", 1),
    ("to_bits", 0),
    ("iter", 0),
    ("shape", 0),
    ("is_some", 0),
    ("is_none", 0),
    ("unwrap", 0),
    ("unwrap_or", 1),
    ("dot", 1),
    ("cross", 1),
    ("norm", 0),
    ("norm_squared", 0),
    ("fixed_rows", 1),
    ("fixed_columns", 1),
    ("fixed_view", 2),
];

/// Methods of slices. An array that they are called on stays where it lies.
const OF_SLICES: &str = "len is_empty as_slice iter get first last first_chunk last_chunk split_at split_at_checked \
    split_first split_last windows chunks chunks_exact rchunks contains starts_with ends_with strip_prefix strip_suffix \
    is_sorted is_sorted_by is_sorted_by_key binary_search binary_search_by binary_search_by_key partition_point swap \
    swap_with_slice fill fill_with copy_within copy_from_slice clone_from_slice reverse rotate_left rotate_right sort \
    sort_by sort_by_key";

/// The first words of the methods of slices, options and matrices that take `&mut self`.
const CHANGING: &str = "swap fill copy_from copy_within clone_from sort take replace";

/// Methods of iterators that device code lacks, and that other types have too.
const OF_HOST_ITERATORS: &str =
    "unzip by_ref is_sorted_by is_sorted_by_key cmp partial_cmp lt le gt ge as_slice";

/// Those that only iterators have.
const ONLY_OF_HOST_ITERATORS: &str =
    "partition fuse nth_back size_hint peek_mut next_if_map try_rfold remainder into_remainder";

/// Methods of iterators that device code has only at the end of a chain.
const OF_TEMPORARIES: [&str; 5] = ["rposition", "rfind", "next_back", "try_fold", "try_for_each"];

/// Methods of slices that device code lacks, and that an array of symbolic numbers would otherwise get from Rust.
const OF_HOST_SLICES: &str = "as_flattened as_flattened_mut as_chunks as_chunks_mut as_rchunks as_rchunks_mut as_array \
    as_mut_array array_windows chunk_by chunk_by_mut each_mut first_chunk_mut last_chunk_mut split_first_chunk \
    split_first_chunk_mut split_last_chunk split_last_chunk_mut split_first_mut split_last_mut split_at_mut_checked \
    split_mut split_inclusive split_inclusive_mut split_off split_off_first split_off_last rchunks_exact rchunks_mut \
    rchunks_exact_mut get_disjoint_mut sort_by_cached_key trim_ascii trim_ascii_start trim_ascii_end";

fn is_in(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|it| it == name)
}

/// Methods whose last argument is a function, each with the number of that function's parameters.
const TAKING_FUNCTIONS: [(&[&str], usize); 2] = [
    (
        &[
            "map",
            "map_err",
            "map_or",
            "flat_map",
            "filter_map",
            "and_then",
            "for_each",
            "any",
            "all",
            "position",
            "filter",
            "find",
            "is_some_and",
            "min_by_key",
            "max_by_key",
            "sort_by_key",
        ],
        1,
    ),
    (&["fold", "rfold", "reduce", "min_by", "max_by", "sort_by", "sort_unstable_by"], 2),
];

/// Whether a closure's parameter is written `&[T; N]`.
fn is_array_reference(parameter: &Pat) -> bool {
    matches!(parameter, Pat::Type(typed) if matches!(&*typed.ty, Type::Reference(it) if matches!(*it.elem, Type::Array(_))))
}

/// Whether a reference has such a method itself, beside what it points to.
fn is_of_references(method: &Ident) -> bool {
    functions_named(method).iter().any(|it| it.is_for_reference && it.is_marked)
}

/// Whether one of Rust's methods of this name gives a `&mut`.
fn lends(name: &str) -> bool {
    name.contains("_mut")
}

/// What makes the place of a receiver the one behind `&mut`, if a method of this name may take `&mut self`.
fn mutable_step(method: &Ident, Located { holder, .. }: &Located) -> Option<TokenStream> {
    let (name, own) = (method.to_string(), functions_named(method));
    let owners = Vec::from_iter(own.iter().filter(|it| it.takes_mutable).map(|it| &it.owner));
    let is_changing = lends(&name)
        || name.ends_with("_assign")
        || CHANGING
            .split(' ')
            .any(|it| name.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with('_')));
    // Integers and orderings have these too, and take a value.
    if own.is_empty() && ["reverse", "rotate_left", "rotate_right"].contains(&&*name) || name == "swap_bytes"
    {
        return Some(quote!(mutably_in(#holder.to_read(), &["[]"])));
    }
    if is_changing && owners.len() == own.len() {
        return Some(quote!(mutably(#holder.to_read())));
    }
    (!owners.is_empty()).then(|| quote!(mutably_in(#holder.to_read(), &[#(#owners),*])))
}

/// What to write in place of a method that device code lacks.
fn refusal(call: &ExprMethodCall) -> Option<String> {
    let name = call.method.to_string();
    Some(match &*name {
        name if MUTABLE_SOURCES.contains(&name) => {
            format!(
                "in device code `{name}` must stand in the head of a `for`, or before `for_each`, `map`, `fold` or `find`"
            )
        }
        name if OPTIONAL_ELEMENTS.contains(&name) => {
            format!("in device code `{name}` must be matched, or unwrapped, where it is called")
        }
        "find" | "min_by_key" | "max_by_key"
            if optional_element(&Expr::MethodCall(call.clone())).is_some() =>
        {
            format!("in device code this `{name}` must be matched, or unwrapped, where it is called")
        }
        "split_at_mut" => "in device code `split_at_mut` must be the right side of a `let (a, b)`".into(),
        "as_mut_slice" => "device code has no `as_mut_slice`; write `&mut x[..]`".into(),
        "to_vec" | "to_string" | "into_boxed_slice" | "concat" => {
            format!("device code cannot use `{name}`: it has no heap; use an array")
        }
        "collect" => {
            "device code cannot `collect`: it has no heap; use `std::array::from_fn`, or a `for` loop".into()
        }
        name if is_in(OF_HOST_ITERATORS, name) && is_sequence(&call.receiver)
            || is_in(ONLY_OF_HOST_ITERATORS, name) =>
        {
            format!("an iterator in device code has no `{name}`; write a `for` loop")
        }
        name if OF_TEMPORARIES.contains(&name)
            && !matches!(peel(&call.receiver), Expr::MethodCall(_) | Expr::Range(_)) =>
        {
            format!("in device code `{name}` must end a chain of calls; clone the iterator")
        }
        name if is_in(OF_HOST_SLICES, name)
            || name.contains("split")
                && matches!(call.args.last(), Some(Expr::Closure(_)))
                && !name.contains('_') =>
        {
            format!("a slice in device code has no `{name}`; use indices")
        }
        "sum" | "product" if any_ident(&call.turbofish, &|word| word == "Option" || word == "Result") => {
            format!("in device code `{name}` does not stop at a failure; use `try_fold`")
        }
        _ => return None,
    })
}

/// A statement that stops the trace if the type of the variable `value` has an unmarked `method` of its own.
fn expect_unhidden(method: &Ident, route: &TokenStream) -> TokenStream {
    let name = method.to_string();
    quote_spanned! {method.span()=>
        __rt::Receiver(&value).peel().peel().announce(#name, 0).route(|mut probe| #route).0.result(()).returned();
    }
}

impl Lowerer {
    /// A call that is made `for_effect`, as a statement, is of none of Rust's methods that only give a value.
    pub fn method_call(&mut self, call: &ExprMethodCall, for_effect: bool) -> Lowered {
        let (method, name, span) = (&call.method, call.method.to_string(), call.method.span());
        let mut turbofish = call.turbofish.clone();
        self.types.stage_list(turbofish.iter_mut().flat_map(|list| &mut list.args))?;
        let callee = quote!(#method #turbofish);
        self.fallbacks.expect_method(method);
        match &*name {
            _ if let Some(call) = self.with_closure(call) => return self.method_call(&call, for_effect),
            _ if let Some(message) = refusal(call)
                .filter(|_| !is_own_method(method) || is_sequence(&call.receiver) || lends(&name)) =>
            {
                return unsupported(method, message);
            }
            _ if name.strip_prefix("atomic_").is_some_and(|it| ATOMICS.contains(&it)) => {
                return self.atomic(call);
            }
            _ if let Some(lent) = self.lent_to_closure(call)? => return Ok(lent),
            "by_ref"
                if indices_of(&call.receiver).is_empty()
                    && !matches!(peel(&call.receiver), Expr::MethodCall(_) | Expr::Call(_)) =>
            {
                let iterator = &call.receiver;
                return self
                    .expression(&parse_quote_spanned!(span=> ::core::iter::from_fn(|| #iterator.next())));
            }
            "eq" | "ne"
                if call.args.len() == 1
                    && is_sequence(&call.receiver)
                    && !matches!(peel(&call.receiver), Expr::Range(_)) =>
            {
                let (own, other) = (self.expression(&call.receiver)?, self.argument(&call.args[0], true)?);
                let negation = (name == "ne").then(|| quote!(!));
                return Ok(quote_spanned!(span=> (#negation __rt::iter::have_same_items(#own, #other))));
            }
            "for_each" if let Some(rounds) = super::mutable::as_loop(call)? => {
                return self.expression(&rounds);
            }
            "into_iter" | "try_into" if call.args.is_empty() => {
                let function = if name == "try_into" {
                    quote!(TryConvert::try_convert)
                } else {
                    quote!(IntoSequence::into_sequence)
                };
                let receiver = &*call.receiver;
                let is_slice = matches!(peel(receiver), Expr::Index(_)) && self.has_elements(receiver);
                let source = self.expression(&if is_slice {
                    syn::parse_quote!(&#receiver)
                } else {
                    receiver.clone()
                })?;
                // Even a marked method of this name is passed over.
                let check = expect_unhidden(method, &quote!(__rt::HandedOver));
                return Ok(
                    quote_spanned!(span=> (match (#source) { value => { #check __rt::#function(value) } })),
                );
            }
            _ if for_effect => {}
            // Only its use may tell the type of the result, which is staged already.
            "to_real" if functions_named(method).iter().all(|it| !it.is_inherent) => {
                return self
                    .expression(&call.receiver)
                    .map(|number| quote_spanned!(span=> #number.#callee()));
            }
            "as_bytes" if !is_own_method(method) => {
                let bytes = self.expression(&call.receiver)?;
                return Ok(quote_spanned!(span=> __rt::Lift(#bytes.#callee()).lift()));
            }
            // A change by a user's method of this name would be lost, so it must not compile.
            "into" if call.args.is_empty() => {
                let receiver = self.expression(&call.receiver)?;
                let (route, converted) =
                    if functions_named(method).iter().any(|it| it.is_inherent && it.is_marked) {
                        (self.route_of(method), quote_spanned!(span=> value.#callee()))
                    } else {
                        (quote!(__rt::HandedOver), quote_spanned!(span=> __rt::Converts::convert(value)))
                    };
                let check = expect_unhidden(method, &route);
                return Ok(quote_spanned!(span=> (match (#receiver) { value => { #check #converted } })));
            }
            _ if PREDICATES.contains(&&*name) && call.args.is_empty() => {
                return self.explored(call, &callee, quote_spanned!(span=> holds));
            }
            _ if COMPARISONS.contains(&&*name) && call.args.len() == 1 => {
                let (receiver, operand) = (self.expression(&call.receiver)?, self.expression(&call.args[0])?);
                let check = expect_unhidden(method, &self.route_of(method));
                return Ok(quote_spanned!(span=> (match (#receiver, #operand) {
                    (value, operand) => { #check __rt::compared(|| __rt::Lift(value.#callee(operand)).lift()) }
                })));
            }
            _ if BRANCHING.contains(&&*name)
                && call.args.len() == usize::from(name.contains("pow") || name == "expf") =>
            {
                return self.explored(call, &callee, quote_spanned!(span=> on_each_path));
            }
            _ => {}
        }
        let mut setup = TokenStream::new();
        let receiver = if is_of_references(method) && self.known_reference(&call.receiver) == Some(false) {
            self.locate(&call.receiver, &mut setup)?
        } else {
            self.locate_referent(&call.receiver, &mut setup)?
        };
        let receiver = match mutable_step(method, &receiver) {
            Some(step) => self.reindexed(receiver, &call.receiver, &step, &mut setup),
            None => receiver,
        };
        let code = self.call_on(&receiver, call, &callee, for_effect)?;
        let code = self.settle(code, &call.args);
        Ok(if setup.is_empty() { code } else { quote!(({ #setup #code })) })
    }

    /// An expression for the route of `method`, given a reference `probe` to the receiver.
    fn route_of(&mut self, method: &Ident) -> TokenStream {
        let marker = marker(method);
        self.fallbacks.route(&marker, quote_spanned!(method.span()=> probe.#marker()))
    }

    /// A call that `explorer` makes once for each way that plain code inside it can go.
    fn explored(&mut self, call: &ExprMethodCall, callee: &TokenStream, explorer: TokenStream) -> Lowered {
        let (receiver, operands) = (self.expression(&call.receiver)?, self.arguments(&call.args)?);
        let (span, mut call) = (call.method.span(), call.clone());
        let (value, operand) =
            (self.fresh("value", span), call.args.first().map(|_| quote_spanned!(span=> __operand)));
        call.args = operand.iter().cloned().map(Expr::Verbatim).collect();
        let once = self.call_on(&Located::variable(&value), &call, callee, false)?;
        Ok(
            quote_spanned!(span=> (match (#receiver, #operands) { (#value, #operand) => __rt::#explorer(|| #once) })),
        )
    }

    /// The same call with a closure around a function that cannot be passed as it is.
    fn with_closure(&mut self, call: &ExprMethodCall) -> Option<ExprMethodCall> {
        let takes = |(names, _): &&(&[&str], usize)| names.iter().any(|name| call.method == name);
        let (&(_, count), function) = (TAKING_FUNCTIONS.iter().find(takes)?, peel(call.args.last()?));
        let is_needed = match function {
            Expr::Path(path)
                if path.qself.is_some()
                    || path.path.segments.len() > 1
                    || is_capitalised(&path.path.segments[0].ident) =>
            {
                self.lacks_twin(path, &call.method)
            }
            // A twin's `&[T; N]` may lie in memory, and only a call makes an item into that.
            Expr::Path(_) => is_sequence(&call.receiver) && !self.captures,
            Expr::Closure(closure) => {
                is_sequence(&call.receiver) && closure.inputs.iter().any(is_array_reference)
            }
            _ => false,
        };
        if !is_needed || lends_elements(&call.receiver) {
            return None;
        }
        let (span, mut call) = (call.method.span(), call.clone());
        let parameters: Vec<_> = (0..count).map(|_| self.fresh("item", span)).collect();
        *call.args.last_mut()? = match function {
            Expr::Closure(syn::ExprClosure { capture, inputs, output, body, .. }) => {
                parse_quote_spanned! {span=>
                    #capture |#(#parameters),*| (|#inputs| #output #body)(#(#parameters),*)
                }
            }
            _ => parse_quote_spanned!(span=> move |#(#parameters),*| #function(#(#parameters),*)),
        };
        Some(call)
    }

    /// Whether `path` names a constructor or a trait's function, where it is the argument of `method`.
    fn lacks_twin(&self, path: &ExprPath, method: &Ident) -> bool {
        let segments = &path.path.segments;
        let (first, name) = (&segments[0].ident, &segments[segments.len() - 1].ident);
        if is_capitalised(name) {
            return name.to_string().contains(char::is_lowercase) && method.to_string().starts_with("map");
        }
        path.qself.is_some()
            || self.types.is_param(first)
            || self.names_method(path)
            || trait_before(path).is_some()
    }

    fn call_on(
        &mut self,
        receiver: &Located,
        call: &ExprMethodCall,
        callee: &TokenStream,
        for_effect: bool,
    ) -> Lowered {
        let (name, span) = (call.method.to_string(), call.method.span());
        let [route, target] = ["route", "callee"].map(|role| self.fresh(role, span));
        let (arguments, count) = match (&*name, call.args.first()) {
            // Their parameters are generic, so nothing would tell a plain one from a staged one.
            ("then_some", Some(value)) => (self.expression(value)?, 0),
            ("fold", Some(_)) if call.args.len() == 2 => (self.arguments(&call.args)?, 0),
            ("ok_or", Some(error)) => (self.error_value(error)?, 0),
            _ => self.handed_over(&quote!(#route), 1, &call.args)?,
        };
        let question = self.route_of(&call.method);
        let is_lent = self.known_reference(&call.receiver) == Some(true) && is_in(CONSUMING, &name);
        let unless_lent = is_lent.then(|| quote_spanned!(span=> .unless_lent(#name, |mut probe| #question)));
        // On the host, a trait of arrays comes before the methods of slices.
        let is_of_arrays = functions_named(&call.method).iter().any(|it| it.is_for_array);
        let view = match (&*name, call.args.len()) {
            _ if is_of_references(&call.method) => quote!(),
            ("get", _) if !is_of_arrays => quote_spanned!(span=> .peel().peel().as_slice()),
            ("map", 1) => quote_spanned!(span=> .peel().peel().as_array()),
            ("min" | "max", 1) => quote_spanned!(span=> .as_ordered().peel().peel().as_compound()),
            ("clamp", 2) => quote_spanned!(span=> .peel().peel().as_compound()),
            _ => quote_spanned!(span=> .peel().peel()),
        };
        // The numbers in `staged!` are written as `Val`s, so their own methods hide nothing.
        let name_on_host = if self.captures && (name == "cast" || name == "constant") { "" } else { &name };
        // The result of such a method may borrow from what it is called on.
        let lasting = if name.ends_with("_mut") {
            quote_spanned!(span=> *__rt::keep(#target))
        } else {
            quote!(#target)
        };
        let call_through = |pointer: TokenStream| {
            quote_spanned!(span=> (match __rt::Receiver(#pointer) #view #unless_lent.announce(#name_on_host, #count).route(|mut probe| #question) {
                (#route, mut #target) => #route.result((*#lasting).#callee(#arguments)).returned()
            }))
        };

        // A method that may change its receiver works on a copy, so that its arguments can read the original.
        let is_read_only = READ_ONLY.contains(&(&name, call.args.len()))
            && !functions_named(&call.method).iter().any(|it| it.takes_mutable && it.is_marked);
        let may_change = receiver.writable && (for_effect || !is_read_only);
        let as_value = is_of_arrays || !is_in(OF_SLICES, &name) && !name.contains("_unstable");
        let (holder, copy, result) = (&receiver.holder, self.fresh("copy", span), self.fresh("result", span));
        let (copied, put_back) = match (receiver.direct(), receiver.typed_place()) {
            (Some((value, false)), _) => return Ok(call_through(quote_spanned!(span=> __rt::keep(#value)))),
            (Some((place, _)), _) if self.is_untyped(receiver) && single_name(&call.receiver).is_some() => {
                return Ok(call_through(quote_spanned!(span=> __rt::Untyped(&mut #place).receiver())));
            }
            (Some((place, _)), _)
                if may_change && name.ends_with("_mut") || for_effect && self.is_untyped(receiver) =>
            {
                self.note_change(receiver);
                return Ok(call_through(quote_spanned!(span=> &mut #place)));
            }
            (Some((place, _)), _) if !may_change => return Ok(call_through(quote_spanned!(span=> &#place))),
            (_, Some(place)) if may_change => {
                let copy_out = format_ident!("copy_out{}", if as_value { "_value" } else { "" }, span = span);
                (
                    quote_spanned!(span=> #place.#copy_out(#holder.to_read())),
                    quote_spanned!(span=> put_back_at(&#place, #holder.storage_mut())),
                )
            }
            (Some((place, _)), _) => (
                quote_spanned!(span=> __rt::ValueCopy::of(&#place)),
                quote_spanned!(span=> put_back(&mut #place)),
            ),
            (None, _) => return Ok(call_through(self.share(receiver, as_value, &TokenStream::new(), span))),
        };
        self.note_change(receiver);
        let call = call_through(quote_spanned!(span=> &mut *#copy));
        Ok(
            quote_spanned!(span=> ({ let mut #copy = #copied; let #result = #call; #copy.#put_back; #result })),
        )
    }

    fn atomic(&mut self, call: &ExprMethodCall) -> Lowered {
        let (span, name, mut setup) = (call.method.span(), call.method.to_string(), TokenStream::new());
        let target = self.locate_referent(&call.receiver, &mut setup)?;
        if target.direct().is_some() {
            let message = "an atomic operation needs an element, as in `counts[k].atomic_add(1)`; pass the slice and the index";
            return unsupported(&call.receiver, message);
        }
        let ((_, place), operands) = (self.place_of(target, span, &mut setup), self.arguments(&call.args)?);
        let operation = &name["atomic_".len()..];
        if operation == "compare_exchange" {
            return Ok(quote_spanned!(span=> ({ #setup #place.compare_exchange(#operands) })));
        }
        let mut letters = operation.chars();
        let variant: String =
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        let operator = Ident::new(&variant, span);
        Ok(quote_spanned!(span=> ({ #setup #place.atomic(__rt::Atomic::#operator, #operands) })))
    }
}
