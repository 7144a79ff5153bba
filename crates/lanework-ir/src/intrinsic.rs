//! Functions that a pass or a back end may know by name, and replace with something better. Their code means the same.

use crate::{Builder, Compare, Constant, Function, Op, Type, Value};

/// A warp of 32 lanes adds the product of a 16 × 8 and an 8 × 8 matrix of `f64` to one of 16 × 8, term by term, each
/// with one rounding. With `g` and `t` the quotient and the remainder of its lane by 4, a thread passes:
///
/// - of the first factor, (`g`, `t`), (`g` + 8, `t`), (`g`, `t` + 4) and (`g` + 8, `t` + 4);
/// - of the second, (`t`, `g`) and (`t` + 4, `g`);
/// - of the sums, (`g`, 2`t`), (`g`, 2`t` + 1), (`g` + 8, 2`t`) and (`g` + 8, 2`t` + 1), which it gets back.
pub const MATRIX_STEP: &str = "lanework.matrix_step";

impl Function {
    /// Whether it has the name and the signature of [`MATRIX_STEP`].
    pub fn is_matrix_step(&self) -> bool {
        self.name == MATRIX_STEP && self.params == [Type::F64; 10] && self.results == [Type::F64; 4]
    }
}

/// Reads or replaces one element of an array of values, at an index known only at run time. Its code is a chain of
/// selects, and it tells a pass where the values lie in their variable, so that the pass may use memory instead.
///
/// The function takes three `U64`s, then for a write the new element, and then the elements. The three are the index,
/// and the constants `first` and `step`. Scalar `s` of the element for index `i` is scalar `first + i * step + s` of
/// the variable. It gives the element that was read, or all of them after the write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElementAccess {
    /// Whether it replaces the element.
    pub writes: bool,
    /// The scalars in an element; never none.
    pub element: Vec<Type>,
    /// The index of each element, in rising order from 0. The caller passes one of them.
    pub indices: Vec<u64>,
}

impl ElementAccess {
    /// The parameters that come before any element.
    pub const HEADER: usize = 3;
    const NAMES: [&str; 2] = ["lanework.read_element", "lanework.write_element"];

    /// The function.
    pub fn function(&self) -> Function {
        let elements = self.element.repeat(self.indices.len() + usize::from(self.writes));
        let params = [&[Type::U64; Self::HEADER][..], &elements].concat();
        let mut out = Builder::new(Self::NAMES[usize::from(self.writes)], &params);
        let scalars = Vec::from_iter(out.function().parameters().skip(Self::HEADER));
        let results = self.select(&mut out, Value::new(0), &scalars, |_| true);
        out.finish(&results)
    }

    /// What a function does, if it is one of these.
    pub fn of(function: &Function) -> Option<Self> {
        let writes = Self::NAMES.iter().position(|&name| name == function.name)? == 1;
        let compared = function.ops().filter_map(|op| match op {
            Op::Compare(Compare::Eq, _, index) => function.constant(index).map(Constant::bits),
            _ => None,
        });
        let indices: Vec<_> = (!writes).then_some(0).into_iter().chain(compared).collect();
        let scalars = function.params.get(Self::HEADER..)?;
        let element = scalars[..scalars.len().checked_div(indices.len() + usize::from(writes))?].to_vec();
        let access = Self { writes, element, indices };
        (!access.element.is_empty() && access.function() == *function).then_some(access)
    }

    /// Writes the selects among the elements whose index `is_possible`. `scalars` follow the header.
    pub fn select(
        &self,
        out: &mut Builder,
        index: Value,
        scalars: &[Value],
        is_possible: impl Fn(u64) -> bool,
    ) -> Vec<Value> {
        let width = self.element.len();
        let (new, old) = scalars.split_at(if self.writes { width } else { 0 });
        let mut results = if self.writes { old.to_vec() } else { Vec::new() };
        for (position, &own) in self.indices.iter().enumerate().filter(|&(_, &own)| is_possible(own)) {
            let element = &old[position * width..][..width];
            if results.is_empty() {
                results.extend(element);
                continue;
            }
            let own = out.constant(own);
            let is_chosen = out.compare(Compare::Eq, index, own);
            let (changed, chosen) = if self.writes { (position * width, new) } else { (0, element) };
            for (result, &scalar) in results[changed..].iter_mut().zip(chosen) {
                *result = out.select(is_chosen, scalar, *result);
            }
        }
        // No thread gets past the check of an index that cannot be any of them.
        if results.is_empty() { old[..width].to_vec() } else { results }
    }
}
