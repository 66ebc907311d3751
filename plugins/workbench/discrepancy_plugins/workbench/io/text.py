"""The bytes of a text file as UTF-8."""

import chardet

from .cells import MOST_BYTES

# Left to choose among all that it knows, chardet takes a short Western file for Big5 or EBCDIC.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
]
_EVIDENCE_BYTES = 200_000


def decode(content: bytes, name: str, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and notes on how it was read. `encoding` is the user's word, if given."""
    notes = []
    if encoding is None:
        evidence = _evidence(content)
        found = chardet.detect(evidence, max_bytes=MOST_BYTES, include_encodings=_ENCODINGS)
        encoding = found["encoding"]
        if encoding and not encoding.lower().startswith(("utf", "ascii")):
            notes.append(f"read as {encoding}; --encoding names another")
    text = content.decode(encoding, errors="replace") if encoding else "\0"
    if "\0" in text:
        raise ValueError(f"{name} is not a text file. Save the table as CSV in UTF-8.")
    if damaged := text.count("\ufffd"):
        notes.append(f"read damaged characters as \ufffd, {damaged:,} in all")
    return text.removeprefix("\ufeff"), notes


def _evidence(content: bytes) -> bytes:
    """What to judge the encoding by. To chardet one damaged byte rules UTF-8 out."""
    if content.isascii():
        return content[:_EVIDENCE_BYTES]
    sound_text = content.decode(errors="ignore")
    sound = sound_text.encode()
    mostly_sound = len(content) - len(sound) <= len(sound) - len(sound_text)
    return sound if mostly_sound else content
