"""The bytes of a text file as UTF-8."""

import chardet

from .cells import MOST_BYTES

# Left to choose among all that it knows, chardet takes a short Western file for Big5 or EBCDIC.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
]
_EVIDENCE_BYTES = 200_000
_MOST_UNREADABLE = 0.02


def decode(content: bytes, name: str, encoding: str | None) -> tuple[str, list[str]]:
    """The text with one kind of line end, and notes on how it was read.

    `encoding` is the user's word, if given.
    """
    notes = []
    if encoding is None:
        found = chardet.detect(
            _evidence(content), max_bytes=MOST_BYTES, include_encodings=_ENCODINGS
        )
        encoding = found["encoding"] or "utf-8"
        if not encoding.lower().startswith(("utf", "ascii")):
            notes.append(f"read as {encoding}; --encoding names another")
    text = content.decode(encoding, errors="replace").removeprefix("\ufeff")
    damaged = text.count("\ufffd")
    if "\0" in text and damaged + text.count("\0") > _MOST_UNREADABLE * len(text):
        raise ValueError(f"{name} is not a text file. Save the table as CSV in UTF-8.")
    if damaged:
        notes.append(f"read damaged characters as \ufffd, {damaged:,} in all")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text, notes


def _evidence(content: bytes) -> bytes:
    """What to judge the encoding by. To chardet one damaged byte rules UTF-8 out."""
    if content.isascii():
        return content[:_EVIDENCE_BYTES]
    sound_text = content.decode(errors="ignore")
    sound = sound_text.encode()
    mostly_sound = len(content) - len(sound) <= len(sound) - len(sound_text)
    return sound if mostly_sound else content
