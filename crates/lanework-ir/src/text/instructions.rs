//! Reads a function.

use std::collections::HashMap;

use super::line::{find, shown};
use super::{LineCursor, Problem};
use crate::{
    Address, Atomic, Axis, Binary, CheckId, Compare, Constant, FloatFormat, FormatId, Function, FunctionId,
    List, Math, MemoryId, Op, Shuffle, SiteId, Special, Type, Unary, Value, Vote,
};

/// A function that is being read.
pub struct FunctionReader<'a> {
    function: Function,
    /// The standard hasher, since a file chooses the keys.
    labels: HashMap<&'a str, Value>,
}

impl<'a> FunctionReader<'a> {
    /// Reads the signature.
    pub fn begin(line: &mut LineCursor) -> Result<Self, Problem> {
        let mut function = Function::new(line.text()?, &[]);
        function.params = line.list(LineCursor::ty)?;
        function.results = line.expect("-")?.expect(">")?.list(LineCursor::ty)?;
        line.expect("{")?;
        Ok(Self { function, labels: HashMap::new() })
    }

    pub fn finish(self) -> Function {
        self.function
    }

    /// Reads `[label[: type] =] operation [site]`.
    pub fn instruction(&mut self, line: &mut LineCursor<'a>) -> Result<(), Problem> {
        let first = line.word("an instruction or `}`", Some)?;
        let ty = line.eat(":").then(|| line.ty()).transpose()?;
        let labelled = ty.is_some() || line.peek() == "=";
        let name = if labelled { line.expect("=")?.word("an operation", Some)? } else { first };
        let op = self.operation(name, ty, line)?;
        let site = line.peek().starts_with('@').then(|| line.id("@")).transpose()?;
        let value = self.function.push(op, ty, site.map_or(SiteId::UNKNOWN, SiteId::new));
        if labelled && self.labels.insert(first, value).is_some() {
            return Err(format!("{} is defined twice", shown(first)));
        }
        Ok(())
    }

    fn operation(&mut self, name: &str, ty: Option<Type>, line: &mut LineCursor) -> Result<Op, Problem> {
        let axis = |line: &mut LineCursor| line.named("an axis", Axis::ALL, Axis::name);
        Ok(match name {
            "const" => Op::Const(constant(line, ty.ok_or("a constant needs a type")?)?.bits()),
            "param" => Op::Param(line.number()?),
            "thread_index" => Op::Special(Special::ThreadIndex(axis(line)?)),
            "block_index" => Op::Special(Special::BlockIndex(axis(line)?)),
            "block_size" => Op::Special(Special::BlockSize(axis(line)?)),
            "block_count" => Op::Special(Special::BlockCount(axis(line)?)),
            "extent" => Op::Special(Special::Extent(axis(line)?)),
            "lane" => Op::Special(Special::Lane),
            "warp_size" => Op::Special(Special::WarpSize),
            "length" => Op::Length(MemoryId::new(line.id("m")?)),
            "fma" => Op::Fma(self.value(line)?, self.next(line)?, self.next(line)?),
            "select" => Op::Select(self.value(line)?, self.next(line)?, self.next(line)?),
            "cast" => Op::Cast(self.value(line)?),
            "bitcast" => Op::Bitcast(self.value(line)?),
            "load" => Op::Load(self.address(line)?),
            "store" => Op::Store(self.address(line)?, self.next(line)?),
            "atomic" => {
                let operator = line.named("an atomic operation", Atomic::ALL, Atomic::name)?;
                Op::Atomic(operator, self.address(line)?, self.next(line)?)
            }
            "compare_exchange" => {
                Op::CompareExchange(self.address(line)?, self.next(line)?, self.next(line)?)
            }
            "barrier" => Op::Barrier,
            "fence" => Op::Fence,
            "shuffle" => {
                let mode = line.named("a kind of shuffle", Shuffle::ALL, Shuffle::name)?;
                Op::Shuffle(mode, self.value(line)?, self.next(line)?)
            }
            "vote" => Op::Vote(line.named("a kind of vote", Vote::ALL, Vote::name)?, self.value(line)?),
            "check" => Op::Check {
                check: CheckId::new(line.id("c")?),
                ok: self.value(line)?,
                details: [self.next(line)?, self.next(line)?],
                point: line.eat(",").then(|| self.value(line)).transpose()?,
            },
            "stop_if_faulted" => Op::StopIfFaulted,
            "print" => Op::Print(FormatId::new(line.id("p")?), self.list(line)?),
            "call" => Op::Call(FunctionId::new(line.id("fn")?), self.list(line)?),
            "result" => Op::Result { of: self.value(line)?, index: line.expect(",")?.number()? },
            "block" => Op::Block,
            "if" => Op::If(self.value(line)?),
            "else" => Op::Else(self.value(line)?),
            "loop" => Op::Loop(self.list(line)?),
            "end" => Op::End(self.value(line)?),
            "break" => Op::Break(self.value(line)?, self.list(line)?),
            "continue" => Op::Continue(self.value(line)?, self.list(line)?),
            "return" => Op::Return(self.list(line)?),
            "unreachable" => Op::Unreachable,
            _ => self.arithmetic(name, line)?,
        })
    }

    fn arithmetic(&self, name: &str, line: &mut LineCursor) -> Result<Op, Problem> {
        Ok(match () {
            _ if let Some(operator) = find(Binary::ALL, Binary::name, name) => {
                Op::Binary(operator, self.value(line)?, self.next(line)?)
            }
            _ if let Some(operator) = find(Compare::ALL, Compare::name, name) => {
                Op::Compare(operator, self.value(line)?, self.next(line)?)
            }
            _ if let Some(operator) = find(Unary::ALL, Unary::name, name) => {
                Op::Unary(operator, self.value(line)?)
            }
            _ if let Some(function) = find(Math::ALL, Math::name, name) => {
                let mut operands = [self.value(line)?; Math::MAX_ARITY];
                for operand in &mut operands[1..function.arity()] {
                    *operand = self.next(line)?;
                }
                function.of(&operands)
            }
            _ => return Err(format!("{} is not an operation", shown(name))),
        })
    }

    fn value(&self, line: &mut LineCursor) -> Result<Value, Problem> {
        line.word("the label of an earlier instruction", |label| self.labels.get(label).copied())
    }

    /// An operand after the first.
    fn next(&self, line: &mut LineCursor) -> Result<Value, Problem> {
        self.value(line.expect(",")?)
    }

    fn list(&mut self, line: &mut LineCursor) -> Result<List, Problem> {
        let values = line.list(|line| self.value(line))?;
        Ok(self.function.push_list(values))
    }

    fn address(&self, line: &mut LineCursor) -> Result<Address, Problem> {
        let address = Address {
            memory: MemoryId::new(line.id("m")?),
            index: self.value(line.expect("[")?)?,
            stride: line.expect("*")?.number()?,
            offset: line.expect("+")?.number()?,
        };
        line.expect("]").map(|_| address)
    }
}

/// A literal of the type, or its bits in hexadecimal.
fn constant(line: &mut LineCursor, ty: Type) -> Result<Constant, Problem> {
    line.word(&format!("a constant that fits {ty}"), |word| {
        match (word.strip_prefix("0x"), ty.float_format()) {
            (Some(digits), _) => {
                let bits = u64::from_str_radix(digits, 16).ok()?;
                Some(Constant::from_bits(ty, bits)).filter(|constant| constant.bits() == bits)
            }
            (None, None) if ty == Type::Bool => word.parse::<bool>().ok().map(Constant::from),
            (None, Some(FloatFormat::F32)) => word.parse::<f32>().ok().map(Constant::from),
            (None, Some(FloatFormat::F64)) => word.parse::<f64>().ok().map(Constant::from),
            (None, None) => {
                let integer: i128 = word.parse().ok()?;
                Some(Constant::from_bits(ty, integer as u64)).filter(|constant| constant.integer() == integer)
            }
        }
    })
}
