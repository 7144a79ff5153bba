//! Builds functions of one point by hand, and runs them with and without a plan.

use lanework_backend::Fault;
use lanework_cpu::Run;
use lanework_ir::{
    Address, Axis, Binary, Builder, Check, CheckId, CheckKind, Compare, Constant, FloatMode, FunctionId,
    Memory, MemoryId, Module, Op, SiteId, Space, Special, Type, Value,
};
use lanework_plan::{
    Plan, PlanOptions, PlannedArgument, PlannedFunction, PointFunction, Port, Target, WaveSettings,
};

/// A function under construction.
pub struct Sketch {
    pub module: Module,
    pub entry: Builder,
}

/// An argument that holds `f64`s.
#[derive(Clone, Copy)]
pub struct Table(MemoryId, CheckId);

impl Table {
    /// A checked load.
    pub fn look_up(self, b: &mut Builder, index: Value) -> Value {
        let Self(memory, check) = self;
        let length = b.push(Op::Length(memory), Some(Type::U64));
        let ok = b.compare(Compare::Lt, index, length);
        b.push(Op::Check { ok, check, details: [index, length], point: None }, None);
        b.load(Address { memory, index, stride: 8, offset: 0 }, Type::F64)
    }
}

fn port(name: &str, types: &[Type]) -> Port {
    let mut size = 0u32;
    let field = |&ty: &Type| {
        size = size.next_multiple_of(ty.size()) + ty.size();
        (size - ty.size(), ty)
    };
    let fields = types.iter().map(field).collect();
    Port { name: name.into(), size: size.next_multiple_of(8), align: 8, fields }
}

impl Sketch {
    /// A function of the given inputs, and their values.
    pub fn new(inputs: &[Type]) -> (Self, Vec<Value>) {
        let module = Module { float_mode: FloatMode::Faithful, ..Module::default() };
        (Self { module, entry: Builder::new("sketch", inputs) }, (0..inputs.len()).map(Value::new).collect())
    }

    pub fn table(&mut self) -> Table {
        let space = Space::Buffer { writable: false };
        let memory =
            self.module.add_memory(Memory { name: "table".into(), space, element_size: 8, align: 8 });
        self.module.arguments.push(memory);
        let kind = CheckKind::Index { name: "table".into() };
        Table(memory, self.module.add_check(Check { kind, site: SiteId::UNKNOWN }))
    }

    /// Adds a callee.
    pub fn unit(
        &mut self,
        params: &[Type],
        body: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
    ) -> FunctionId {
        let mut builder = Builder::new("unit", params);
        let results = body(&mut builder, &(0..params.len()).map(Value::new).collect::<Vec<_>>());
        self.module.add_function(builder.finish(&results))
    }

    pub fn call(&mut self, unit: FunctionId, arguments: &[Value]) -> Vec<Value> {
        self.entry.call(unit, arguments, &self.module[unit].results)
    }

    pub fn sum(&mut self, terms: impl IntoIterator<Item = Value>) -> Value {
        terms
            .into_iter()
            .reduce(|sum, term| self.entry.binary(Binary::Add, sum, term))
            .expect("there is a term")
    }

    pub fn finish(mut self, outputs: &[Value]) -> PointFunction {
        let entry = self.entry.finish(outputs);
        let (inputs, outputs) = (vec![port("in", &entry.params)], vec![port("out", &entry.results)]);
        self.module.add_function(entry);
        PointFunction { module: self.module, inputs, outputs }
    }
}

pub fn forced(plan: Plan) -> PlanOptions {
    PlanOptions { plan: Some(plan), ..PlanOptions::default() }
}

pub fn waves_with(waves: WaveSettings) -> PlanOptions {
    PlanOptions { waves, ..forced(Plan::Waves) }
}

/// A GPU with little shared memory.
pub fn small_target(max_shared_bytes: u32) -> Target {
    Target { max_shared_bytes, multiprocessor_shared_bytes: 64 << 10, ..Target::H100 }
}

/// Seeded inputs for a function, and the bytes of its own arguments.
pub struct Sample<'a> {
    function: &'a PointFunction,
    points: usize,
    input: Vec<u8>,
    pub own: Vec<Vec<u8>>,
}

impl<'a> Sample<'a> {
    /// Floats are between -1 and 1, and integers below 8.
    pub fn new(function: &'a PointFunction, points: usize) -> Self {
        Self::drawn(function, points, |rng| 2.0 * rng.f64() - 1.0)
    }

    /// As [`Self::new`], with floats from `draw`.
    pub fn drawn(
        function: &'a PointFunction,
        points: usize,
        draw: impl Fn(&mut fastrand::Rng) -> f64,
    ) -> Self {
        let (port, mut rng) = (&function.inputs[0], fastrand::Rng::with_seed(points as u64));
        let mut input = vec![0; points * port.size as usize];
        for point in 0..points {
            for &(offset, ty) in &port.fields {
                let value = if ty.is_float() {
                    Constant::float(ty, draw(&mut rng))
                } else {
                    Constant::from_bits(ty, rng.u64(..8))
                };
                let size = ty.size() as usize;
                input[point * port.size as usize + offset as usize..][..size]
                    .copy_from_slice(&value.bits().to_le_bytes()[..size]);
            }
        }
        Self { function, points, input, own: Vec::new() }
    }

    fn blank_output(&self) -> Vec<u8> {
        vec![0x7f; self.points * self.function.outputs[0].size as usize]
    }

    pub fn inputs(&self) -> Vec<Constant> {
        Self::decode(&self.function.inputs[0], &self.input)
    }

    fn decode(port: &Port, output: &[u8]) -> Vec<Constant> {
        let field = |point: &[u8], offset: u32, ty: Type| {
            let bytes = &point[offset as usize..][..ty.size() as usize];
            Constant::from_bits(ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
        };
        let points = output.chunks(port.size.max(1) as usize);
        points
            .flat_map(|point| port.fields.iter().map(move |&(offset, ty)| field(point, offset, ty)))
            .collect()
    }

    /// The outputs of the function as traced, with neither planner nor optimiser.
    pub fn expected(&self) -> Vec<Constant> {
        let mut module = self.function.module.clone();
        let (callee, results) = (FunctionId::new(module.functions.len() - 1), module.entry().results.clone());
        let mut b = Builder::new("reference", &[]);
        let index = b.special(Special::ThreadIndex(Axis::X));
        let mut addresses = |port: &Port, writable| -> Vec<_> {
            let space = Space::Buffer { writable };
            let memory = module.add_memory(Memory {
                name: port.name.clone(),
                space,
                element_size: port.size,
                align: port.align,
            });
            module.arguments.push(memory);
            port.fields
                .iter()
                .map(|&(offset, ty)| (Address { memory, index, stride: port.size, offset }, ty))
                .collect()
        };
        let (inputs, outputs) =
            (addresses(&self.function.inputs[0], false), addresses(&self.function.outputs[0], true));
        let inputs: Vec<_> = inputs.into_iter().map(|(address, ty)| b.load(address, ty)).collect();
        let results = b.call(callee, &inputs, &results);
        outputs.into_iter().zip(results).for_each(|((address, _), result)| b.store(address, result));
        module.add_function(b.finish(&[]));

        let mut arguments = [self.own.clone(), vec![self.input.clone(), self.blank_output()]].concat();
        let outcome =
            Run::new([1, 1, 1], [self.points as u32, 1, 1]).launch(&module, &mut arguments).unwrap();
        assert_eq!(outcome.fault, None);
        Self::decode(&self.function.outputs[0], arguments.last().unwrap())
    }

    /// The outputs of a plan, run under the race checker.
    #[expect(clippy::result_large_err, reason = "tests compare the fault itself")]
    pub fn run(&self, plan: &PlannedFunction) -> Result<Vec<Constant>, Fault> {
        let points = self.points as u64;
        let supply = |argument: &PlannedArgument| match *argument {
            PlannedArgument::Own(index) => self.own[index].clone(),
            PlannedArgument::Input(_) => self.input.clone(),
            PlannedArgument::Output(_) => self.blank_output(),
            PlannedArgument::Scratch => {
                vec![0x7f; plan.scratch_bytes(points.min(plan.batch_points)) as usize]
            }
            PlannedArgument::Batch => Vec::new(),
        };
        let mut arguments: Vec<_> = plan.arguments.iter().map(supply).collect();
        let position = |wanted| plan.arguments.iter().position(|&argument| argument == wanted).unwrap();
        for first in (0..points).step_by(plan.batch_points as usize) {
            let count = plan.batch_points.min(points - first);
            arguments[position(PlannedArgument::Batch)] = [first, count].map(u64::to_le_bytes).concat();
            for kernel in &plan.kernels {
                let run = Run::new([kernel.blocks(count) as u32, 1, 1], [kernel.block_threads, 1, 1]);
                let run = Run { shared_bytes: kernel.shared_bytes, check: true, ..run };
                run.launch(&kernel.module, &mut arguments).unwrap().fault.map_or(Ok(()), Err)?;
            }
        }
        Ok(Self::decode(&self.function.outputs[0], &arguments[position(PlannedArgument::Output(0))]))
    }

    /// Plans the function, and checks every output to within `tolerance`, relative for those above 1.
    #[track_caller]
    pub fn check(&self, target: &Target, options: &PlanOptions, tolerance: f64) -> PlannedFunction {
        let plan = lanework_plan::plan(self.function, target, options).unwrap();
        assert!(plan.kernels.iter().all(|kernel| kernel.shared_bytes <= target.max_shared_bytes));
        for (index, (found, expected)) in
            self.run(&plan).unwrap().into_iter().zip(self.expected()).enumerate()
        {
            let error = (found.to_f64() - expected.to_f64()).abs() / expected.to_f64().abs().max(1.0);
            let agrees = found == expected || (expected.ty().is_float() && error <= tolerance);
            assert!(agrees, "value {index} is {found}, not {expected}, with {:#?}", plan.figures);
        }
        plan
    }
}
