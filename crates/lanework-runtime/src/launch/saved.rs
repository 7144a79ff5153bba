//! Kernels as text, for a program that does not have their source.
//!
//! The first line has the version of the form, and the second the SHA-256 of the lines after it, which are the
//! optimised IR. Line ends and blank lines do not count, so the text survives editors and version control.

use lanework_ir::{Module, verify_kernel};

use super::Kernel;
use crate::cache::{digest, hex};
use crate::text::decode;
use crate::{Error, Result};

const HEADING: &str = "lanework kernel, version ";
/// In the first version the IR is lowered. In the second that is left to the reader, who can then make narrow code too.
const LOWERED: &str = "1";
const VERSION: &str = "2";

fn checksum(code: &str) -> String {
    let lines: Vec<_> =
        code.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::as_bytes).collect();
    format!("sha256 {}", hex(&digest(&lines)))
}

/// The first line that is not blank, and what follows it.
fn first_line(text: &str) -> (&str, &str) {
    let (line, rest) = text.trim_start().split_once('\n').unwrap_or((text.trim_start(), ""));
    (line.trim_end(), rest)
}

impl Kernel {
    /// The kernel as text for any device, with a version and a checksum. [`Kernel::load`] and the C interface
    /// read it.
    pub fn save(&self) -> Result<String> {
        let forms = self.code()?;
        let (version, code) = match &forms.unlowered {
            Some(unlowered) => (VERSION, unlowered.to_string()),
            None => (LOWERED, forms.general.to_string()),
        };
        Ok(format!("{HEADING}{version}\n{}\n{code}", checksum(&code)))
    }

    /// Reads what [`Kernel::save`] wrote. A damaged file, or one of a later version, is an error.
    ///
    /// # Safety
    /// A saved kernel is code, and its checks are part of it: it must come from someone you trust.
    pub unsafe fn load(saved: &[u8]) -> Result<Self> {
        let foreign =
            || Error::invalid(format!("this is not a saved kernel, which starts with `{HEADING}{VERSION}`"));
        let text = decode(saved);
        let (heading, rest) = first_line(&text);
        let (version, (sum, code)) = (heading.strip_prefix(HEADING).ok_or_else(foreign)?, first_line(rest));
        if version != VERSION && version != LOWERED {
            return Err(Error::invalid(format!(
                "the kernel was saved in version {:.20} of the form, and this Lanework reads version {VERSION} and earlier ones",
                version
            )));
        }
        if sum != checksum(code) {
            return Err(Error::invalid(
                "the saved kernel is cut short or changed: its checksum does not match",
            ));
        }
        let broken =
            |cause: &dyn std::fmt::Display| Error::invalid(format!("the saved kernel is not valid: {cause}"));
        // Two empty lines stand for the heading, so that errors have the file's own line numbers.
        let module: Module = format!("\n\n{code}").parse().map_err(|error| broken(&error))?;
        verify_kernel(&module).map_err(|error| broken(&error))?;
        Ok(if version == LOWERED { Self::from_module(module, true) } else { Self::from_unlowered(module) })
    }
}
