"""How a model knows the table that it was fitted on, without holding its path."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..io.source import Source


@dataclass(frozen=True)
class Origin:
    """SHA-256 digests of the table's full path and of its bytes, if it had them."""

    path: str | None = None
    content: str | None = None

    @classmethod
    def of(cls, source: Source) -> Self:
        """That of a file or a folder. A frame or a pipe has none."""
        if not isinstance(source, str | os.PathLike):
            return cls()
        path = Path(source)
        if path.is_file():
            return cls(_path_digest(path), _content_digest(path))
        return cls(_path_digest(path) if path.is_dir() else None)

    def includes(self, path: Path) -> bool:
        """Whether `path` is the table, even moved or edited since, or lies in its folder."""
        if self.content is None:
            return any(self.path == _path_digest(each) for each in path.resolve().parents)
        return path.is_file() and (
            self.path == _path_digest(path) or self.content == _content_digest(path)
        )


def _path_digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def _content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
