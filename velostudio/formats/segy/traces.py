"""The byte layout of a SEG-Y file. Byte positions count from 1, as in the standard."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import segyio._segyio  # segyio.tools.native calls it without importing it.
import segyio.tools
from numpy.typing import NDArray

from velostudio.survey.errors import InputError
from velostudio.survey.scratch import mapped, slabs
from velostudio.survey.volume import Samples

TEXT_BYTES, FILE_HEADER_BYTES, TRACE_HEADER_BYTES = 3200, 3600, 240
_IBM, _IEEE = 1, 5
_BYTES_AT_A_TIME = 250_000_000
_SAMPLE_TYPES = {1: "u4", 2: "i4", 3: "i2", 5: "u4", 6: "f8", 8: "i1", 9: "i8", 10: "u4", 11: "u2", 12: "u8", 16: "u1"}


class Traces:
    """Headers and samples as views of the file; nothing is read until it is asked for."""

    def __init__(self, path: Path, sample_format: str | None = None) -> None:
        self.bytes = mapped(path, np.uint8)
        if len(self.bytes) < FILE_HEADER_BYTES + TRACE_HEADER_BYTES:
            raise InputError(f"at {len(self.bytes):,} bytes it is too short to be SEG-Y")
        self.text = text_header(bytes(self.bytes[:TEXT_BYTES]))
        self.order: Literal["<", ">"] = ">" if self.bytes[3224] == 0 else "<"
        self.format = int(self.binary(3225, "u2"))
        if self.format not in _SAMPLE_TYPES:
            raise InputError(f"it is not SEG-Y that can be read: the sample format code at byte 3225 is {self.format}")
        self.revision = int(max(self.bytes[3500:3502]))
        self.start = FILE_HEADER_BYTES + TEXT_BYTES * self._extended_text_count()
        extensions = int(self.binary(3507, "u2") or self.binary(3509, "u2")) if self.revision == 2 else 0
        header_bytes = TRACE_HEADER_BYTES * (1 + extensions)
        sample_type = np.dtype(self.order + _SAMPLE_TYPES[self.format])
        rows = self._sample_count(header_bytes, sample_type.itemsize)
        self.stride = header_bytes + rows * sample_type.itemsize
        self.count = (len(self.bytes) - self.start) // self.stride
        self.samples: NDArray[Any] = np.ndarray(
            (self.count, rows), sample_type, self.bytes, self.start + header_bytes, (self.stride, sample_type.itemsize)
        )
        self.notes: list[str] = []
        self._fields: dict[tuple[int, str], NDArray[Any]] = {}
        if self.format in (_IBM, _IEEE):
            self.format = {"ibm": _IBM, "ieee": _IEEE}[sample_format] if sample_format else self._true_float_format()

    @property
    def format_name(self) -> str:
        return {_IBM: "ibm", _IEEE: "ieee"}.get(self.format, self.samples.dtype.name)

    def binary(self, byte: int, kind: str) -> float:
        return np.frombuffer(self.bytes, self.order + kind, 1, byte - 1)[0].item()

    def header(self, byte: int, kind: str = "i4") -> NDArray[Any]:
        """One field of every trace header."""
        if (byte, kind) not in self._fields:
            field = np.ndarray(self.count, self.order + kind, self.bytes, self.start + byte - 1, self.stride)
            parts = slabs((self.count, self.stride), values=_BYTES_AT_A_TIME)
            self._fields[byte, kind] = np.concatenate([field[:0], *(field[part].copy() for part in parts)])
        return self._fields[byte, kind]

    def decode(self, raw: NDArray[Any], as_format: int | None = None) -> Samples:
        """From a copy of part of `samples`, which this may overwrite."""
        code = as_format or self.format
        if code == _IBM:
            words = np.ascontiguousarray(raw, ">u4").view(np.float32)
            return segyio.tools.native(words, format=_IBM, copy=False)
        if code == _IEEE:
            return (raw if raw.dtype.isnative else raw.byteswap(inplace=True)).view(np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            return raw.astype(np.float32)

    def _extended_text_count(self) -> int:
        declared = int(self.binary(3505, "i2"))
        fitting = (len(self.bytes) - FILE_HEADER_BYTES - TRACE_HEADER_BYTES) // TEXT_BYTES
        if declared == -1:
            for block in range(min(fitting, 1000)):
                offset = FILE_HEADER_BYTES + block * TEXT_BYTES
                if "endtext" in text_header(bytes(self.bytes[offset : offset + TEXT_BYTES])).lower():
                    return block + 1
        # Revision 0 left these bytes free, so a count that cannot fit is taken for litter.
        return declared if 0 <= declared <= fitting else 0

    def _sample_count(self, header_bytes: int, sample_bytes: int) -> int:
        extended = self.binary(3269, "u4") if self.revision == 2 else 0
        claims = [int(n) for n in (extended, self.binary(3221, "u2"), self.binary(self.start + 115, "u2")) if n]
        if not claims:
            raise InputError("neither the binary header nor the first trace gives a sample count")
        body = len(self.bytes) - self.start
        for rows in claims:
            if body % (header_bytes + rows * sample_bytes) == 0:
                return rows
        whole, rest = divmod(body, header_bytes + claims[0] * sample_bytes)
        raise InputError(
            f"the file is truncated, or its traces differ in length: after {whole:,} traces of {claims[0]:,} samples, "
            f"{rest:,} bytes are left over"
        )

    def _true_float_format(self) -> int:
        """IBM and IEEE floats are often flagged as each other."""
        words = self.samples[:: 1 + self.count // 64].flatten()
        # Distinct values, so that nulls and fillers have no say.
        words = np.unique(words[words & 0x7FFFFFFF != 0]).astype(words.dtype)
        if len(words) == 0 or "WRITTEN BY VELOSTUDIO" in self.text:
            return self.format
        other = _IBM + _IEEE - self.format
        # An IBM fraction never starts with a zero hex digit; about one IEEE number in twelve reads as if it did.
        unnormalised = float(np.mean(words & 0x00F00000 == 0))
        if np.count_nonzero(words >> 31) <= 2:
            fits = {code: _is_rock_velocity(self.decode(words.copy(), code)) for code in (_IBM, _IEEE)}
            wrong = fits[other] and not fits[self.format] and (other == _IEEE or unnormalised == 0)
        else:
            wrong = len(words) > 500 and (unnormalised == 0 if other == _IBM else 0.03 < unnormalised < 0.15)
        if wrong:
            self.notes.append(
                f"its samples are {'IBM' if other == _IBM else 'IEEE'} floats, though the header says otherwise"
            )
        return other if wrong else self.format


def _is_rock_velocity(values: Samples) -> bool:
    if not np.isfinite(values).all():
        return False
    middle, high = np.quantile(values, [0.5, 0.99])
    return bool((middle >= 1000 and high <= 25_000) or (middle >= 1 and high <= 8))


def text_header(block: bytes) -> str:
    """The standard allows EBCDIC or ASCII, and each has its own byte for a space."""
    text = block.decode("cp037" if block.count(0x40) > block.count(0x20) else "latin-1")
    text = "".join(character if character.isprintable() else " " for character in text)
    return "\n".join(text[start : start + 80].rstrip() for start in range(0, len(text), 80))
