//! What Lanework is measured against, as source for other compilers.

pub mod by_hand;
pub mod c_source;
pub mod compton_graph;
pub mod store;
