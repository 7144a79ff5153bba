//! What a shader may use.

/// The form in which a driver takes shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Spirv,
    Metal,
    /// A module of naga's, which wgpu translates.
    Naga,
}

/// The abilities and limits of a device, as far as they change a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub language: Language,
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
    /// For `f32`, then for `f64`.
    pub floats: [Floats; 2],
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

impl Target {
    /// Apple's GPUs. Of Metal's 31 buffer slots, wgpu takes one for immediate data and one for lengths.
    pub const APPLE: Self = Self {
        language: Language::Metal,
        f64: false,
        emulate_f64: false,
        atomics_64: false,
        atomic_add_f32: true,
        warp_size: 32,
        bindings: 29,
        immediate_bytes: 4096,
        shared_bytes: 32 << 10,
        floats: [Floats::NATIVE; 2],
    };

    /// This target, less whatever Apple's GPUs lack, or may lack.
    pub fn within_apple_limits(self) -> Self {
        Self {
            f64: false,
            atomics_64: false,
            floats: [Floats { exact_division: false, exact_sqrt: false, ..self.floats[0] }, self.floats[1]],
            bindings: self.bindings.min(Self::APPLE.bindings),
            shared_bytes: self.shared_bytes.min(Self::APPLE.shared_bytes),
            ..self
        }
    }
}
