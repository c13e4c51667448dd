"""The outside of a model file: a header, two sections and a checksum."""

import io
import os
import struct
import zlib
from collections.abc import Sequence
from typing import BinaryIO

from ._stored import FORMAT_VERSION, check_version

MAGIC = b"\x89ENSCORE"
_HEADER = struct.Struct("<8sIQQ")  # the magic, the version, and the lengths of the sections
_CHECKSUM = struct.Struct("<I")
_CHUNK = 1 << 20


def seal(structure: bytes, data: Sequence[bytes], version: int = FORMAT_VERSION) -> bytes:
    """Return the file that has this structure, and these runs of data."""
    header = _HEADER.pack(MAGIC, version, len(structure), sum(map(len, data)))
    pieces, checksum = [header, structure, *data], 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
    return b"".join([*pieces, _CHECKSUM.pack(checksum)])


def next_file(stream: BinaryIO) -> BinaryIO:
    """Copy one file from a stream, which need not seek, and leave whatever follows it.

    Memory grows with the bytes that arrive, whatever length the header claims.
    """
    copied = io.BytesIO()

    def copy_until(size: int) -> None:
        while copied.tell() < size and (chunk := stream.read(min(size - copied.tell(), _CHUNK))):
            copied.write(chunk)

    copy_until(_HEADER.size)
    header = copied.getvalue()
    if len(header) == _HEADER.size and header.startswith(MAGIC):
        copy_until(_HEADER.size + sum(_HEADER.unpack(header)[2:]) + _CHECKSUM.size)
    copied.seek(0)
    return copied


def unseal(file: BinaryIO, subject: str) -> tuple[int, bytes, memoryview]:
    """Return the version and the sections. Nothing is read that the header does not explain."""
    header = file.read(_HEADER.size)
    if not MAGIC.startswith(header[: len(MAGIC)]):
        hint = " It looks like a pickle." if header.startswith(b"\x80") else ""
        raise ValueError(f"{subject} is not a model file that ensemble_core.save wrote.{hint}")
    if len(header) < _HEADER.size:
        raise ValueError(f"{subject} is truncated: it has only {len(header)} bytes.")
    _, version, n_structure, n_data = _HEADER.unpack(header)
    check_version(version, subject)
    expected = _HEADER.size + n_structure + n_data + _CHECKSUM.size
    size = file.seek(0, os.SEEK_END)
    if size != expected:
        raise ValueError(
            f"{subject} is truncated or damaged: it has {size} bytes, and should have {expected}."
        )
    file.seek(_HEADER.size)
    structure, data = file.read(n_structure), file.read(n_data)
    checksum = zlib.crc32(data, zlib.crc32(structure, zlib.crc32(header)))
    if file.read() != _CHECKSUM.pack(checksum):
        raise ValueError(f"{subject} is damaged: its checksum does not match.")
    return version, structure, memoryview(data)
