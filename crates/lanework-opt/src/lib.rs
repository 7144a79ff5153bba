//! Lanework's optimisation passes.
