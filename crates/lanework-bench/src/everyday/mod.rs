//! Everyday kernels, as a new user wrote them, and a problem for each.
//!
//! A [`Case`] makes a [`Problem`] of some [`Size`]. [`Problem::upload`] puts that on any device, where it can be
//! launched and its results read; [`Problem::check`] compares two sets of results.
#![allow(clippy::needless_range_loop, reason = "the kernels stay as their user wrote them")]

pub mod data;
pub mod grids;
pub mod molecules;
mod problems;
pub mod rays;
pub mod rays_with_enums;
pub mod solvers;
pub mod sparse;

pub use data::Problem;
use lanework::Kernel;
pub use problems::Size;

pub struct Case {
    pub name: &'static str,
    pub title: &'static str,
    pub kernel: fn() -> &'static Kernel,
    pub problem: fn(Size) -> Problem,
    /// The name of a file of CUDA C++ that has a kernel of the same name, and its text.
    pub cuda: (&'static str, &'static str),
}

macro_rules! cases {
    ($($file:ident::$name:ident: $title:literal,)*) => {
        pub const CASES: &[Case] = &[$(Case {
            name: stringify!($name),
            title: $title,
            kernel: $file::$name::kernel,
            problem: problems::$name,
            cuda: (stringify!($file), include_str!(concat!("../../baselines/everyday/", stringify!($file), ".cu"))),
        }),*];
    };
}

cases! {
    molecules::lj_forces: "Lennard-Jones forces by cell lists",
    molecules::md_bin: "atoms sorted into cells",
    grids::lbm_d3q19: "lattice Boltzmann step, D3Q19",
    grids::heat3d: "seven-point stencil",
    grids::residual: "sum of squared differences",
    sparse::spmv_row: "sparse product, a thread to a row",
    sparse::spmv_warp: "sparse product, a warp to a row",
    rays::ray_trace: "path tracer with a stack",
    solvers::rk_lorenz: "adaptive Runge-Kutta, Lorenz system",
    solvers::lu6: "pivoted LU solve, 6 by 6",
    solvers::lu12: "pivoted LU solve, 12 by 12",
}
