"""Keeps what is slow to make, or takes a package that a GPU's machine may lack."""

import json
import lzma
import os
from collections.abc import Callable
from pathlib import Path

from . import mechanisms, pendulum


class Prepared:
    """A folder of such things. Each is made when it is first asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def mechanism(self, name: str) -> mechanisms.Mechanism:
        text = self._text(f"{name}.json", lambda: json.dumps(mechanisms.read(name)))
        mechanism: mechanisms.Mechanism = json.loads(text)
        return mechanism

    def pendulum(self, links: int) -> str:
        return self._text(f"pendulum{links}.py", lambda: pendulum.derive(links))

    def _text(self, name: str, make: Callable[[], str]) -> str:
        path = self.folder / f"{name}.xz"
        if not path.exists():
            try:
                text = make()
            except ImportError as error:
                raise ImportError(
                    f"there is no {path}, and making it takes the package {error.name}:"
                    " install that, or run `--prepare` on a machine that has it"
                ) from error
            # Several processes may make it at once.
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(lzma.compress(text.encode()))
            partial.replace(path)
        try:
            return lzma.decompress(path.read_bytes()).decode()
        except lzma.LZMAError as error:
            raise ValueError(f"{path} is damaged: delete it") from error
