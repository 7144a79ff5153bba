//! Method calls. Most run as written, on a staged receiver; see the handover in `lanework`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ExprMethodCall;
use syn::spanned::Spanned;

use super::place::Located;
use super::syntax::is_sequence;
use super::{ArenaName, Lowered, Lowerer, unsupported};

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

/// Methods of Rust's numbers and arrays that leave their receiver alone, each with its number of arguments.
const READ_ONLY: [(&str, usize); 17] = [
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
];

const ADAPTERS: [&str; 15] = [
    "rev",
    "step_by",
    "take",
    "skip",
    "enumerate",
    "zip",
    "map",
    "copied",
    "cloned",
    "fold",
    "sum",
    "product",
    "any",
    "all",
    "contains",
];

/// What to write in place of a method that device code lacks.
fn refusal(name: &str) -> Option<String> {
    Some(match name {
        "iter_mut" => "in device code `iter_mut` must stand in the head of a `for`".into(),
        "get_mut" | "first_mut" | "last_mut" | "split_at_mut" | "chunks_mut" | "as_mut" | "as_mut_slice" => {
            format!("device code has no `{name}`; index the slice, as `&mut x[a..b]`")
        }
        "chunks" | "chunks_exact" | "windows" => {
            format!("device code has no `{name}`; loop over positions, and take `&x[a..b]` at each")
        }
        _ if name.starts_with("checked_") => {
            format!("`{name}` gives an `Option`, which device code lacks; use `overflowing_add` or its like")
        }
        _ => return None,
    })
}

impl Lowerer {
    /// A call that is made `for_effect`, as a statement, is of none of Rust's methods that only give a value.
    pub fn method_call(&mut self, call: &ExprMethodCall, for_effect: bool) -> Lowered {
        let (method, name, span) = (&call.method, call.method.to_string(), call.method.span());
        let mut turbofish = call.turbofish.clone();
        self.types.stage_list(turbofish.iter_mut().flat_map(|list| &mut list.args))?;
        let callee = quote!(#method #turbofish);
        match &*name {
            _ if let Some(message) = refusal(&name) => return unsupported(method, message),
            _ if name.starts_with("atomic_") => return self.atomic(call),
            "into_iter" => {
                return self
                    .expression(&call.receiver)
                    .map(|source| quote_spanned!(span=> #source.into_sequence(#ArenaName)));
            }
            _ if is_sequence(&call.receiver) => return self.adapter(call, &callee),
            _ if for_effect => {}
            _ if PREDICATES.contains(&&*name) && call.args.is_empty() => {
                let receiver = self.expression(&call.receiver)?;
                return Ok(
                    quote_spanned!(span=> (match #receiver { value => __rt::holds(|| value.#callee()) })),
                );
            }
            _ if BRANCHING.contains(&&*name)
                && call.args.len() == usize::from(name.contains("pow") || name == "expf") =>
            {
                let (receiver, operands) = (self.expression(&call.receiver)?, self.arguments(&call.args)?);
                let operand = call.args.first().map(|_| quote_spanned!(span=> operand));
                return Ok(quote_spanned!(span=> (match (#receiver, #operands) {
                    (value, #operand) => ::lanework::branches(|| value.#callee(#operand))
                })));
            }
            _ => {}
        }
        let mut setup = TokenStream::new();
        let receiver = self.locate_referent(&call.receiver, &mut setup)?;
        let code = match (&*name, call.args.len()) {
            ("iter", 0) => {
                let (slice, place) = self.place_of(receiver, span, &mut setup);
                let holder = slice.holder;
                quote_spanned!(span=> #holder.snapshot(#place.slice()).references(#ArenaName))
            }
            ("len" | "is_empty", 0) if receiver.direct().is_none() && !for_effect => {
                let slice = self.borrow(&receiver, false, std::mem::take(&mut setup), span);
                quote_spanned!(span=> __rt::Lift((#slice).#callee()).lift(#ArenaName))
            }
            // These reach memory element by element, so the receiver is lent as a place.
            ("swap", 2) | ("fill" | "copy_from_slice", 1) if receiver.direct().is_none() => {
                let (operands, slice) =
                    (self.arguments(&call.args)?, self.borrow(&receiver, true, quote!(), span));
                let names: Vec<_> = call.args.iter().map(|_| self.fresh("operand", span)).collect();
                quote_spanned!(span=> match (#operands) { (#(#names,)*) => { (#slice).#callee(#(#names),*); } })
            }
            _ => self.call_on(&receiver, call, &callee, for_effect)?,
        };
        let code = self.settle(code, &call.args);
        Ok(if setup.is_empty() { code } else { quote!(({ #setup #code })) })
    }

    fn call_on(
        &mut self,
        receiver: &Located,
        call: &ExprMethodCall,
        callee: &TokenStream,
        for_effect: bool,
    ) -> Lowered {
        let (name, span) = (call.method.to_string(), call.method.span());
        // A change by a user's method of such a name would be lost, so it must not compile.
        let frozen =
            |value: TokenStream| if receiver.writable { quote_spanned!(span=> (*&#value)) } else { value };
        if (name == "into" || name == "unwrap") && call.args.is_empty() && !for_effect {
            let value = frozen(receiver.read(span));
            return Ok(quote_spanned!(span=> #value.#callee()));
        }
        let (arguments, count) = self.handed_over(1, &call.args)?;
        let announce = |value| quote_spanned!(span=> __rt::Receiver(#value).announce(#name, #count));
        let on_place = |place: &TokenStream| {
            let announcement = announce(quote_spanned!(span=> &#place));
            quote_spanned!(span=> __rt::Lift(({ #announcement; }, #place.#callee(#arguments)).1).returned())
        };
        let may_change = receiver.writable && (for_effect || !READ_ONLY.contains(&(&name, call.args.len())));
        Ok(match receiver.direct() {
            Some((_, true)) | None if may_change => self.modify(receiver, call.receiver.span(), on_place),
            Some((place, true)) => on_place(&frozen(place.clone())),
            _ => {
                let value = frozen(announce(receiver.read(call.receiver.span())));
                quote_spanned!(span=> __rt::Lift(#value.#callee(#arguments)).returned())
            }
        })
    }

    fn adapter(&mut self, call: &ExprMethodCall, callee: &TokenStream) -> Lowered {
        let (method, span) = (&call.method, call.method.span());
        if !ADAPTERS.iter().any(|adapter| method == adapter) {
            return unsupported(
                method,
                format!("an iterator in device code has no `{method}`; write a `for` loop"),
            );
        }
        let (source, mut arguments) = (self.expression(&call.receiver)?, self.arguments(&call.args)?);
        if method == "zip" {
            arguments = quote_spanned!(span=> (#arguments).0.into_sequence(#ArenaName));
        }
        let callee = if method == "cloned" { quote_spanned!(span=> copied) } else { callee.clone() };
        Ok(quote_spanned!(span=> #source.#callee(#arguments)))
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
        let operator = format_ident!("{}", if variant.is_empty() { "_" } else { &variant }, span = span);
        Ok(quote_spanned!(span=> ({ #setup #place.atomic(__rt::Atomic::#operator, #operands) })))
    }
}
