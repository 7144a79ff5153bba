//! Lanework's math library, written on its IR.
