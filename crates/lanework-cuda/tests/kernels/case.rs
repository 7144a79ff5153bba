//! Building, assembling and running a test kernel.

use std::ops::{Deref, DerefMut};
use std::process;
use std::sync::Arc;

use lanework_backend::{
    Command, Device, FaultRecord, Launch, LaunchContext, NoCache, ParameterKind, ParameterLayout, prints,
};
use lanework_ir::{
    Address, Axis, Binary, Builder, Check, CheckKind, Constant, Memory, MemoryId, Module, Op, SiteId, Space,
    Special, Type, Value,
};

/// A kernel of one block, under construction.
pub struct Draft {
    pub module: Module,
    builder: Builder,
    arguments: Vec<Vec<u8>>,
    pub thread: Value,
}

pub struct Case {
    pub module: Module,
    arguments: Vec<Vec<u8>>,
    threads: u32,
    pub shared_bytes: u32,
    judge: Box<dyn Fn(&Outcome)>,
}

pub struct Outcome {
    arguments: Vec<Vec<u8>>,
    pub fault: Option<FaultRecord>,
    pub printed: String,
}

pub fn bytes_of(words: impl IntoIterator<Item = u64>) -> Vec<u8> {
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

fn words_of(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

pub fn at(memory: MemoryId, index: Value, stride: u32, offset: u32) -> Address {
    Address { memory, index, stride, offset }
}

impl Draft {
    pub fn new(name: &str) -> Self {
        let mut builder = Builder::new(name, &[]);
        let thread = builder.special(Special::ThreadIndex(Axis::X));
        Self { module: Module::default(), builder, arguments: Vec::new(), thread }
    }

    pub fn memory(&mut self, space: Space, element_size: u32) -> MemoryId {
        self.module.add_memory(Memory { name: "memory".into(), space, element_size, align: 16 })
    }

    pub fn argument(&mut self, space: Space, element_size: u32, bytes: Vec<u8>) -> MemoryId {
        let memory = self.memory(space, element_size);
        self.module.arguments.push(memory);
        self.arguments.push(bytes);
        memory
    }

    pub fn buffer(&mut self, writable: bool, words: impl IntoIterator<Item = u64>) -> MemoryId {
        self.argument(Space::Buffer { writable }, 8, bytes_of(words))
    }

    /// `a` combined with a constant of its own type.
    pub fn with(&mut self, a: Value, operator: Binary, bits: u64) -> Value {
        let constant = Constant::from_bits(self.function().ty(a), bits);
        let b = self.constant(constant);
        self.binary(operator, a, b)
    }

    pub fn check(&mut self, ok: Value, details: [Value; 2]) {
        let check = self
            .module
            .add_check(Check { kind: CheckKind::Index { name: "x".into() }, site: SiteId::UNKNOWN });
        let details = details.map(|detail| self.cast(detail, Type::U64));
        self.push(Op::Check { ok, check, details, point: None }, None);
    }

    /// Stores a row of words for each thread, as the next argument. An integer is extended first, which shows
    /// whether its register was kept right.
    pub fn output(&mut self, threads: u32, values: &[Value]) {
        let out = self.buffer(true, vec![0; threads as usize * values.len()]);
        for (column, &value) in (0..).zip(values) {
            let ty = self.function().ty(value);
            let value = if ty.is_integer() { self.cast(value, Type::I64) } else { value };
            let address = at(out, self.thread, 8 * values.len() as u32, 8 * column);
            self.store(address, value);
        }
    }

    pub fn into_module(mut self) -> Module {
        self.module.add_function(self.builder.finish(&[]));
        lanework_ir::verify_kernel(&self.module).unwrap();
        self.module
    }

    pub fn finish(mut self, threads: u32, judge: impl Fn(&Outcome) + 'static) -> Case {
        let arguments = std::mem::take(&mut self.arguments);
        Case { module: self.into_module(), arguments, threads, shared_bytes: 0, judge: Box::new(judge) }
    }

    /// Outputs `values`, whose row for each thread must be `expected(thread)`.
    pub fn expect(
        mut self,
        threads: u32,
        values: &[Value],
        expected: impl Fn(u64) -> Vec<u64> + 'static,
    ) -> Case {
        self.output(threads, values);
        let (name, width) = (self.function().name.clone(), values.len());
        self.finish(threads, move |outcome| {
            assert_eq!(outcome.fault, None);
            for (thread, row) in (0..).zip(outcome.output().chunks(width)) {
                assert_eq!(row, expected(thread), "`{name}`, thread {thread}");
            }
        })
    }
}

impl Deref for Draft {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Draft {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl Outcome {
    pub fn words(&self, argument: usize) -> Vec<u64> {
        words_of(&self.arguments[argument])
    }

    pub fn output(&self) -> Vec<u64> {
        self.words(self.arguments.len() - 1)
    }
}

impl Case {
    pub fn run(&self, device: &dyn Device) {
        let kernel = device.compile(&Arc::new(self.module.clone()), &NoCache).unwrap();
        let stream = device.create_stream(0).unwrap();
        let upload = |bytes: &[u8]| {
            let address = device.allocate(bytes.len()).unwrap();
            // SAFETY: both ranges have this length.
            unsafe { stream.upload(address, bytes.as_ptr(), bytes.len()) }.unwrap();
            address
        };
        let take_back = |address, length| {
            let mut bytes = vec![0; length];
            // SAFETY: `upload` allocated this range, and the stream is idle before it is freed.
            unsafe {
                stream
                    .download(bytes.as_mut_ptr(), address, length)
                    .and_then(|()| stream.synchronize())
                    .unwrap();
                device.free(address, length);
            }
            bytes
        };

        let layout = ParameterLayout::of(&self.module);
        let mut parameters = vec![0; layout.size()];
        for (parameter, bytes) in layout.parameters.iter().zip(&self.arguments) {
            let passed = match parameter.kind {
                ParameterKind::Value => bytes.clone(),
                ParameterKind::Buffer { .. } => bytes_of([upload(bytes), bytes.len() as u64 / 8]),
            };
            parameters[parameter.offset..][..parameter.size].copy_from_slice(&passed);
        }
        let [claim, record, area] =
            [8, size_of::<FaultRecord>(), prints::AREA_BYTES].map(|n| upload(&vec![0; n]));
        LaunchContext { extent: [self.threads.into(), 1, 1], claim, record, tag: 7, prints: area }
            .write(&mut parameters);
        let (block, shared_bytes) = ([self.threads, 1, 1], self.shared_bytes);
        let launch = Launch { kernel: &*kernel, grid: [1; 3], block, shared_bytes, parameters: &parameters };
        // SAFETY: every address was allocated above, and is freed only after the stream has finished.
        unsafe { stream.submit(&Command::Launch(launch)) }.unwrap();

        take_back(claim, 8);
        let record = take_back(record, size_of::<FaultRecord>());
        // SAFETY: these are the bytes of a record, which is plain numbers.
        let record = unsafe { record.as_ptr().cast::<FaultRecord>().read_unaligned() };
        let printed = prints::text(&self.module, &words_of(&take_back(area, prints::AREA_BYTES))[1..]);
        let arguments =
            layout.parameters.iter().zip(&self.arguments).map(|(parameter, bytes)| match parameter.kind {
                ParameterKind::Value => Vec::new(),
                ParameterKind::Buffer { .. } => take_back(parameter.buffer(&parameters).0, bytes.len()),
            });
        (self.judge)(&Outcome {
            arguments: arguments.collect(),
            fault: (record.tag == 7).then_some(record),
            printed,
        });
    }
}

/// Assembles a kernel for the oldest target and a recent one, and gives the assembler's report on the latter.
pub fn assemble(module: &Module) -> String {
    assemble_text(&lanework_ptx::write(module).unwrap().text)
}

pub fn assemble_text(text: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let source = directory.path().join("kernel.ptx");
    std::fs::write(&source, text).unwrap();
    let [_, report] = ["-arch=sm_75", "-arch=sm_90"].map(|target| {
        let mut ptxas = process::Command::new(std::env::var_os("LANEWORK_PTXAS").unwrap_or("ptxas".into()));
        ptxas.args([target, "-v", "-lineinfo", "-Werror", "-o"]).arg(directory.path().join("kernel.cubin"));
        let output = ptxas.arg(&source).output().unwrap();
        let report = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(output.status.success(), "{report}\n{}", &text[..text.len().min(2000)]);
        report
    });
    report
}
