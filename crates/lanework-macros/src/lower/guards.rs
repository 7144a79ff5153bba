//! Code that never runs, and compiles only if rustc resolves a name as the lowering took it.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Macro, Path};

use super::syntax::macro_name;
use super::{Lowerer, unsupported};
use crate::tokens::without_arguments;

impl Lowerer {
    /// `path` is the function `meant`, and none of the user's in a module of the same name.
    pub fn expect_function(&mut self, path: &Path, meant: TokenStream) {
        let path = without_arguments(path);
        self.guards.extend(quote_spanned!(path.span()=> __rt::must_be_rusts_own(&#path, &#meant);));
    }

    /// The macro is Rust's or Lanework's, if the lowering replaces it.
    pub fn expect_known_macro(&mut self, call: &Macro) -> syn::Result<()> {
        let arguments = match &*macro_name(call) {
            "assert" | "debug_assert" => quote!(true),
            "debug_assert_eq" | "debug_assert_ne" | "matches" => quote!((), ()),
            "host" | "staged" => quote!(()),
            "print" | "println" | "panic" | "todo" | "unimplemented" | "unreachable" => quote!(""),
            // Other crates' `assert_eq!` differ in their message, or are more lenient.
            _ => return Ok(()),
        };
        let first = &call.path.segments[0].ident;
        if let Some(name) = call.path.get_ident() {
            self.guards.extend(quote!(let _ = || { use __rt::known_macros::*; #name!(#arguments); };));
        } else if !["std", "core", "lanework", "$crate", "crate"].iter().any(|known| first == known) {
            return unsupported(
                &call.path,
                "device code cannot see inside this macro; make it a `#[device]` function",
            );
        }
        Ok(())
    }
}

/// A use of a name means `chosen`, and not a variable that it shadows. They differ if a macro wrote only one.
pub fn same_variable(used: &Ident, chosen: &Ident) -> TokenStream {
    quote_spanned!(used.span()=> {
        let #used = ();
        let #chosen = ::lanework::__private::RenameOneOfTheseVariables;
        let ::lanework::__private::RenameOneOfTheseVariables = #used;
    })
}
