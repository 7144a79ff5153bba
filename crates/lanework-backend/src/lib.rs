//! The contract that a Lanework device fulfils.
