//! Runs NEON code under `qemu-aarch64`, on any Linux host.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use lanework_backend::{Error, FaultRecord, Result};
use lanework_cpu::{Run, RunReport};
use lanework_ir::{Module, Space};
use lanework_native::{FailedCheck, HostRequest, InstructionSet, MemoryRange, NativeLaunch, NativeSource};

/// Where the guest keeps an image: a count of the bytes after its header, an entry, its argument, and those bytes.
const IMAGE: u64 = 0x1000_0000;
const HEADER_WORDS: usize = 3;

/// Reads an image, calls it, and writes it back, until its input ends.
const GUEST: [u32; 28] = [
    0xd2a2_0013, // top: mov x19, #0x10000000
    0xd280_07e8, // mov x8, #63
    0xd280_0017, // mov x23, #0
    0xaa13_03f5, // mov x21, x19
    0xd280_0316, // mov x22, #24
    0x9400_000b, // bl transfer
    0xf940_0276, // ldr x22, [x19]
    0x9400_0009, // bl transfer
    0xa940_8261, // ldp x1, x0, [x19, #8]
    0xd63f_0020, // blr x1
    0xd280_0808, // mov x8, #64
    0xd280_0037, // mov x23, #1
    0x9100_6275, // add x21, x19, #24
    0xf940_0276, // ldr x22, [x19]
    0x9400_0002, // bl transfer
    0x17ff_fff1, // b top
    0xaa17_03e0, // transfer: mov x0, x23
    0xaa15_03e1, // mov x1, x21
    0xaa16_03e2, // mov x2, x22
    0xd400_0001, // svc 0
    0xf100_001f, // cmp x0, 0
    0x5400_00ad, // b.le exit
    0x8b00_02b5, // add x21, x21, x0
    0xeb00_02d6, // subs x22, x22, x0
    0x54ff_ff01, // b.ne transfer
    0xd65f_03c0, // ret
    0xd280_0ba8, // exit: mov x8, #93
    0xd400_0001, // svc 0
];

/// A program for Linux, of the guest's code and room for an image.
fn guest_program() -> Vec<u8> {
    const START: u64 = 0x40_0000;
    const HEADERS: u64 = 64 + 2 * 56;
    let size = HEADERS + size_of_val(&GUEST) as u64;
    let file = [0x0001_0102_464c_457f, 0, 0x1_00b7_0002, START + HEADERS, 64, 0, 0x38_0040_0000_0000, 2];
    let code = [5 << 32 | 1, 0, START, START, size, size, 1 << 12];
    let room = [7 << 32 | 1, 0, IMAGE, IMAGE, 0, 64 << 20, 1 << 12];
    let headers = crate::bytes(file.into_iter().chain(code).chain(room));
    headers.into_iter().chain(GUEST.into_iter().flat_map(u32::to_le_bytes)).collect()
}

pub struct Emulator {
    guest: Child,
    _folder: tempfile::TempDir,
}

/// Appends to an image at the start of a page, and gives the position in words.
fn append(image: &mut Vec<u64>, bytes: &[u8]) -> usize {
    let start = image.len().next_multiple_of(512);
    image.resize(start, 0);
    image.extend(crate::words(&[bytes, &[0; 7]].concat()));
    start
}

impl Emulator {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("guest");
        std::fs::write(&program, guest_program()).unwrap();
        #[cfg(unix)]
        std::fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
        let guest = Command::new("qemu-aarch64")
            .arg(program)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { guest, _folder: folder }
    }

    fn call(&mut self, image: &mut [u64]) {
        image[0] = 8 * (image.len() - HEADER_WORDS) as u64;
        let mut bytes = crate::bytes(image.iter().copied());
        self.guest.stdin.as_mut().unwrap().write_all(&bytes).unwrap();
        self.guest
            .stdout
            .as_mut()
            .unwrap()
            .read_exact(&mut bytes[8 * HEADER_WORDS..])
            .expect("the guest has crashed");
        image.copy_from_slice(&crate::words(&bytes));
    }

    /// As [`Run::launch`].
    pub fn launch(&mut self, run: &Run, module: &Module, arguments: &mut [Vec<u8>]) -> Result<RunReport> {
        let source = NativeSource::new(&Arc::new(module.clone()), InstructionSet::Neon).unwrap();
        let program = source.generate(source.gang_shape(run.block)).unwrap();
        let (mut image, address) = (vec![0; HEADER_WORDS], |position: usize| IMAGE + 8 * position as u64);
        let [x, y, z] = run.block;
        let position = |thread: u32| [thread % x, thread / x % y, thread / x / y];
        let positions = [0, 1, 2].map(|axis| {
            let all: Vec<_> = (0..1024).flat_map(|thread| position(thread)[axis].to_le_bytes()).collect();
            address(append(&mut image, &all))
        });
        let place = |id| {
            let (memory, argument) =
                (&module[id], module.arguments.iter().position(|&argument| argument == id));
            let bytes = match (&memory.space, argument) {
                (_, Some(argument)) => arguments[argument].clone(),
                (Space::Table(bytes), _) => bytes.to_vec(),
                _ => vec![0; memory.fixed_bytes() as usize],
            };
            let (address, bytes) = (address(append(&mut image, &bytes)), bytes.len() as u64);
            MemoryRange { address, bytes, length: bytes / u64::from(memory.element_size) }
        };
        let memories: Vec<_> = module.memory_ids().map(place).collect();
        let workspace = append(&mut image, &vec![0xa5; 8 * program.workspace_words((x * y * z) as usize)]);
        let code = append(&mut image, &program.image);
        (image[1], image[2]) = (address(code), address(workspace));
        let (grid, block, extent, memories) = (run.grid, run.block, run.extent, &memories);
        let launch =
            NativeLaunch { grid, block, extent, image: image[1], workspace: image[2], positions, memories };
        program.prepare(&mut image[workspace..], &launch);
        program.give_blocks(&mut image[workspace..], 0..grid.into_iter().map(u64::from).product(), [0; 3]);

        let mut faults = Vec::new();
        loop {
            self.call(&mut image);
            // The guest keeps the code.
            image.truncate(code);
            match program.request(&image[workspace..]) {
                HostRequest::Blocks => break,
                HostRequest::Pause => {}
                HostRequest::Outside(memory) => {
                    return Err(Error::Invalid(format!("an access outside {memory}")));
                }
                HostRequest::Fault(fault) => faults.push(fault),
            }
            program.refuel(&mut image[workspace..], !faults.is_empty());
        }
        let bytes = crate::bytes(image);
        for (argument, id) in arguments.iter_mut().zip(&module.arguments) {
            let range = memories[id.index()];
            argument.copy_from_slice(&bytes[(range.address - IMAGE) as usize..][..range.bytes as usize]);
        }
        let first = faults.into_iter().min_by_key(|fault| (fault.block, fault.order.clone()));
        let explain = |FailedCheck { position: block, thread, check, details, .. }| {
            let (subject, thread) = (check.index() as u32, position(thread as u32));
            FaultRecord { subject, block, thread, details, ..FaultRecord::default() }.explain(module)
        };
        Ok(RunReport { fault: first.map(explain), printed: String::new() })
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        // This ends its input first.
        self.guest.wait().unwrap();
    }
}
