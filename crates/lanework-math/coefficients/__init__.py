"""Derives the math library's constants. Needs `mpmath`.

In the crate's folder, `python3 -m coefficients && cargo fmt` writes them all. Name families, such
as `gamma`, to write only theirs.
"""

from mpmath import mp

mp.prec = 320
