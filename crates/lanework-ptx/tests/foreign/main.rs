//! Tests of reading and guarding others' PTX.

mod fuzz;
mod guard;
mod read;

const NVCC: &str = include_str!("samples/nvcc.ptx");
const NVCC_DEBUG: &str = include_str!("samples/nvcc_debug.ptx");
const TRITON: &str = include_str!("samples/triton.ptx");
const BY_HAND: &str = include_str!("samples/by_hand.ptx");
const SAMPLES: [&str; 4] = [NVCC, NVCC_DEBUG, TRITON, BY_HAND];

fn module(declarations: &str) -> String {
    format!(".version 8.0\n.target sm_80\n.address_size 64\n{declarations}")
}
