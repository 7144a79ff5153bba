//! Lanework's attributes and derive. They know syntax only: each keeps the item as written, and adds a *twin*
//! that records IR when it runs. Use them through the `lanework` crate.

mod derive;
mod generics;
mod item;
mod lower;
mod tokens;
mod types;

use proc_macro::TokenStream;
use quote::quote;

/// The expansion, or else the error with the item as written, so that its users still compile.
fn or_error(expansion: syn::Result<proc_macro2::TokenStream>, item: &syn::Item) -> TokenStream {
    let recover = |error: syn::Error| {
        let error = item::report(item, error);
        quote!(#error #[allow(unused)] #item)
    };
    expansion.unwrap_or_else(recover).into()
}

/// Makes a function a kernel: `name::launch(&device, threads, arguments..)` runs it once on each thread.
///
/// Its parameters are values, `&[T]` and `&mut [T]`. `#[kernel(block = (16, 16))]` fixes the block size, and
/// `#[kernel(fuse = false)]` keeps multiplications and additions apart.
#[proc_macro_attribute]
pub fn kernel(attributes: TokenStream, item: TokenStream) -> TokenStream {
    let item = syn::parse_macro_input!(item as syn::Item);
    or_error(item::kernel(attributes.into(), &item), &item)
}

/// Lets kernels call a function, or the functions of an `impl` block or a trait, which stay callable on the host.
///
/// Called from a function of one point, it is a unit that the compiler may inline, or run many of at once.
#[proc_macro_attribute]
pub fn device(attributes: TokenStream, item: TokenStream) -> TokenStream {
    let item = syn::parse_macro_input!(item as syn::Item);
    or_error(item::device(attributes.into(), &item), &item)
}

/// Lets a struct, or an enum without fields, be a kernel's argument and a buffer's element.
#[proc_macro_derive(DeviceValue)]
pub fn derive_device_value(item: TokenStream) -> TokenStream {
    let item = syn::parse_macro_input!(item as syn::DeriveInput);
    derive::expand(&item).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// A closure, or an expression, that branches and loops on symbolic values as `#[device]` code does.
#[proc_macro]
pub fn staged(expression: TokenStream) -> TokenStream {
    let expression = syn::parse_macro_input!(expression as syn::Expr);
    lower::free_expression(&expression).unwrap_or_else(syn::Error::into_compile_error).into()
}
