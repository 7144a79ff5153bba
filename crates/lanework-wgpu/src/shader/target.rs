//! What a shader may use.

use lanework_ir::FloatFormat;

/// The form in which a driver takes shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShaderLanguage {
    Spirv,
    Metal,
    /// A module of naga's, which wgpu translates.
    Naga,
}

/// The abilities and limits of a device, as far as they change a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    pub language: ShaderLanguage,
    pub f64: bool,
    /// Whether `f64` may be replaced by integer arithmetic, where the device has none.
    pub emulate_f64: bool,
    pub atomics_64: bool,
    pub atomic_add_f32: bool,
    /// A power of two that divides every subgroup. It is 1 on a device with no subgroup operations.
    pub warp_size: u32,
    /// Storage buffers in one dispatch.
    pub bindings: u32,
    /// Bytes of immediate data in one dispatch.
    pub immediate_bytes: u32,
    pub shared_bytes: u32,
    /// In the order of [`FloatFormat::ALL`].
    pub floats: [Floats; FloatFormat::ALL.len()],
}

/// What a driver does with floats of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Floats {
    /// Whether it takes SPIR-V's request to keep NaN, infinities and signed zero.
    pub can_keep_specials: bool,
    /// Whether it takes the request to keep subnormal numbers.
    pub can_keep_subnormals: bool,
    /// Whether its `fma` rounds once.
    pub exact_fma: bool,
    /// Whether its division rounds correctly.
    pub exact_division: bool,
    /// Whether its square root rounds correctly.
    pub exact_sqrt: bool,
    /// Whether it rounds to whole numbers correctly, in each of the four ways.
    pub exact_whole_numbers: bool,
}

impl Floats {
    /// Each operation as the driver has it.
    pub const NATIVE: Self = Self {
        can_keep_specials: false,
        can_keep_subnormals: false,
        exact_fma: true,
        exact_division: true,
        exact_sqrt: true,
        exact_whole_numbers: true,
    };
}

impl Abilities {
    /// Apple's GPUs. Of Metal's 31 buffer slots, wgpu takes one for immediate data and one for lengths.
    pub const APPLE: Self = Self {
        language: ShaderLanguage::Metal,
        f64: false,
        emulate_f64: false,
        atomics_64: false,
        atomic_add_f32: true,
        warp_size: 32,
        bindings: 29,
        // Metal takes 4,096, but wgpu passes it four times the length.
        immediate_bytes: 1024,
        shared_bytes: 32 << 10,
        floats: [Floats::NATIVE; 2],
    };

    pub fn floats_of(&self, format: FloatFormat) -> &Floats {
        &self.floats[format as usize]
    }

    /// This target, less whatever Apple's GPUs lack, or may lack.
    pub fn within_apple_limits(self) -> Self {
        Self {
            f64: false,
            atomics_64: false,
            floats: [Floats { exact_division: false, exact_sqrt: false, ..self.floats[0] }, self.floats[1]],
            bindings: self.bindings.min(Self::APPLE.bindings),
            immediate_bytes: self.immediate_bytes.min(Self::APPLE.immediate_bytes),
            shared_bytes: self.shared_bytes.min(Self::APPLE.shared_bytes),
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use lanework_ir::{Address, Builder, Memory, Module, Space, Type};

    use super::*;
    use crate::shader::ShaderProgram;

    fn immediate_bytes(value_bytes: u32) -> u32 {
        let mut module = Module::default();
        let [value, out] = [(Space::Argument, value_bytes), (Space::Buffer { writable: true }, 4)].map(
            |(space, element_size)| {
                module.add_memory(Memory { name: String::new(), space, element_size, align: 4 })
            },
        );
        module.arguments = vec![value, out];
        let mut builder = Builder::new("first_word", &[]);
        let index = builder.constant(0u32);
        let word = builder.load(Address { memory: value, index, stride: 0, offset: 0 }, Type::U32);
        builder.store(Address { memory: out, index, stride: 4, offset: 0 }, word);
        module.add_function(builder.finish(&[]));
        4 * ShaderProgram::new(&Arc::new(module), &Abilities::APPLE).unwrap().interface.immediate_words()
    }

    #[test]
    fn metal_gets_at_most_a_kibibyte_of_immediate_data() {
        assert_eq!((4..4096).step_by(4).map(immediate_bytes).max(), Some(1024));
    }
}
