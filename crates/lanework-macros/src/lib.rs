//! Lanework's attributes and derive.
