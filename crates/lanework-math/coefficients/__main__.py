"""Writes the file of each family."""

import sys
from pathlib import Path

from . import elementary, special

SOURCE = Path(__file__).parent.parent / "src"
FILES = {"elementary": (SOURCE / "constants.rs", elementary.constants)} | {
    family.__name__: (SOURCE / f"special/constants/{family.__name__}.rs", family)
    for family in special.FAMILIES
}
HEADER = "//! Written by `python3 -m coefficients`; do not edit. Polynomials list their lowest coefficient first."
LINT = '#![allow(clippy::approx_constant, reason = "the first part of a split constant is that constant")]'

for name in sys.argv[1:] or FILES:
    path, family = FILES[name]
    items = "\n\n".join(family())
    imports = "use crate::float::Series;"
    if "Pieces" in items:
        imports = "use crate::{float::Series, pieces::{Pieces, PolynomialPiece}};"
    path.write_text("\n\n".join([HEADER, LINT, imports, items]) + "\n")
