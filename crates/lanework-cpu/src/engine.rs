//! The ways in which this processor can run a kernel.

use std::fmt;

use lanework_backend::{Error, Result};

use crate::lanes::isa::Isa;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Engine {
    pub isa: Isa,
    /// Whether it generates machine code, for the kernels that can have some.
    pub is_native: bool,
}

impl Engine {
    /// From worst to best; never none.
    pub fn available() -> Vec<Self> {
        let sets = Isa::available();
        let native = sets
            .iter()
            .filter(|isa| isa.for_native_code().is_some())
            .map(|&isa| Self { isa, is_native: true });
        sets.iter().map(|&isa| Self { isa, is_native: false }).chain(native).collect()
    }

    /// The best that a value of `LANEWORK_CPU` allows.
    pub fn named(name: &str) -> Result<Self> {
        let short_name = |engine: &Self| if engine.is_native { engine.isa.name() } else { "interpreter" };
        let engines = Self::available();
        engines.iter().copied().rfind(|engine| name.is_empty() || name == short_name(engine)).ok_or_else(
            || {
                let mut names: Vec<_> = engines.iter().map(short_name).collect();
                names.dedup();
                Error::Invalid(format!(
                    "LANEWORK_CPU is `{name}`, and on this processor it can be: {}",
                    names.join(", ")
                ))
            },
        )
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.is_native { "native" } else { "interpreted" }, self.isa.name())
    }
}

#[cfg(test)]
mod tests {
    use super::Engine;

    #[test]
    fn a_name_picks_an_engine_or_lists_those_that_there_are() {
        assert!(!Engine::named("interpreter").unwrap().is_native);
        let best = Engine::named("").unwrap();
        assert_eq!(best.to_string(), Engine::available().pop().unwrap().to_string());
        let error = Engine::named("mmx").unwrap_err().to_string();
        assert!(
            error.starts_with("LANEWORK_CPU is `mmx`, and on this processor it can be: interpreter"),
            "{error}"
        );
    }
}
