//! The ranks of an `mpi4py` communicator, for the integrator. `_ranks.py` talks to MPI.

use lanework::__private::{Combine, Ranks};
use lanework::{Error, ErrorKind, Result};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::signals;

#[derive(FromPyObject)]
pub struct Communicator {
    rank: usize,
    size: usize,
    all_reduce: Py<PyAny>,
}

impl Ranks for Communicator {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn all_reduce(&self, values: &mut [i64], how: Combine) -> Result<()> {
        let (own, mut is_done) = (Vec::from_iter(values.iter().flat_map(|value| value.to_ne_bytes())), false);
        signals::call_back(|py| {
            let all = self.all_reduce.bind(py).call1((PyBytes::new(py, &own), how == Combine::Sum))?;
            let words = all.extract::<&[u8]>()?.as_chunks().0;
            values.iter_mut().zip(words).for_each(|(value, &word)| *value = i64::from_ne_bytes(word));
            is_done = true;
            Ok(())
        });
        // Python's own exception takes the place of this.
        if is_done { Ok(()) } else { Err(Error::new(ErrorKind::Cluster, "the ranks have stopped")) }
    }

    /// Python tells the others, also of an exception that the integrator never sees.
    fn fail(&self, _: &Error) {}
}
