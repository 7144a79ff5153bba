//! Sorting, by way of unsigned keys that are in the order of the elements.

use lanework_ir::{Binary, Compare, Constant, Type, Unary};
use lanework_stage::trace::{Compute, Node};
use lanework_stage::value::Numeric;

use super::radix::{Sorted, sort_narrow, sort_wide};
use super::{Array, Expression, Lazy, Order};
use crate::{Buffer, Error, Result, Stream, Val};

type Sort<Key> = fn(&Stream, Buffer<Key>, Buffer<usize>, u32) -> Result<Sorted<Key>>;

/// The bits to flip between an element and its key: the sign, and for a negative float all the others too.
fn flips(ty: Type, is_negative: Node) -> Node {
    let bits = |bits| Node::of(Constant::from_bits(ty.unsigned(), bits));
    let sign = bits(u64::from(ty.is_float() || ty.is_signed()) << (ty.bits() - 1));
    if ty.is_float() { is_negative.select(bits(u64::MAX), sign) } else { sign }
}

fn has_top_bit(bits: Node) -> Node {
    Node::of(Constant::from_bits(bits.ty(), 1 << (bits.ty().bits() - 1))).compare(Compare::Le, bits)
}

fn to_key(mut element: Node, key: Type) -> Node {
    let ty = element.ty();
    if ty.is_float() {
        element = element
            .compare(Compare::Ne, element)
            .select(Node::of(Constant::float(ty, f64::NAN.abs())), element);
    }
    let bits = element.bitcast(ty.unsigned());
    bits.binary(Binary::Xor, flips(ty, has_top_bit(bits))).cast(key)
}

fn from_key(key: Node, ty: Type) -> Node {
    let bits = key.cast(ty.unsigned());
    bits.binary(Binary::Xor, flips(ty, has_top_bit(bits).unary(Unary::Not))).bitcast(ty)
}

impl<T: Numeric, const N: usize> Lazy<'_, T, N> {
    #[track_caller]
    pub(super) fn sorted(self) -> Result<Array<T, 1>> {
        if T::TYPE.size() == 8 { self.sorted_by(sort_wide) } else { self.sorted_by(sort_narrow) }
    }

    #[track_caller]
    fn sorted_by<Key: Numeric>(self, sort: Sort<Key>) -> Result<Array<T, 1>> {
        let stream = self.source.as_ref().map_err(Error::clone)?.stream.clone();
        let (keys, _) = sort(&stream, self.keys()?, stream.allocate(0)?, T::TYPE.bits())?;
        flat(keys)?.lazy().on(&stream).map_as(|key: Val<Key>| Val::<T>::new(from_key(key.0, T::TYPE))).eval()
    }

    #[track_caller]
    pub(super) fn sorting_positions(self) -> Result<Array<usize, 1>> {
        let source = self.source.as_ref().map_err(Error::clone)?;
        let (stream, bits) = (source.stream.clone(), T::TYPE.bits());
        let positions = Lazy::positions(stream.device(), [source.shape.iter().product()])
            .on(&stream)
            .eval()?
            .into_buffer();
        flat(match T::TYPE.size() {
            8 => sort_wide(&stream, self.keys()?, positions, bits)?.1,
            _ => sort_narrow(&stream, self.keys()?, positions, bits)?.1,
        })
    }

    #[track_caller]
    fn keys<Key: Numeric>(self) -> Result<Buffer<Key>> {
        Ok(self
            .map_as(|element: Val<T>| Val::<Key>::new(to_key(element.0, Key::TYPE)))
            .eval_as(Order::RowMajor)?
            .into_buffer())
    }
}

fn flat<T: Numeric>(buffer: Buffer<T>) -> Result<Array<T, 1>> {
    let len = buffer.len();
    Array::from_buffer(buffer, [len], Order::RowMajor)
}
