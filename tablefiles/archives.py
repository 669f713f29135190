"""Zip archives, including those compressed with zstd."""

import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import IO, Any, cast

from tablefiles import limits
from tablefiles.errors import InputError
from tablefiles.table import Content, copied, open_content, read_file

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTANDARD = 93
# RuntimeError stands for a password, or an unknown kind of compression.
_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)


class Archive:
    """A zip file whose members are unpacked one at a time, within the limits."""

    def __init__(self, content: Content, filename: str) -> None:
        self._stream, self._filename = open_content(content), filename
        with self._unpacking():
            self._zip = zipfile.ZipFile(self._stream)
        # Of several members with one name, the last is the current one.
        self.members = {each.filename: each for each in self._zip.infolist() if not each.is_dir()}
        unpacked = sum(each.file_size for each in self.members.values())
        limits.check_unpacked(unpacked, self._stream.seek(0, io.SEEK_END), filename)

    def open(self, name: str) -> IO[bytes]:
        """No more is unpacked than the member's stated size, which has been checked."""
        member, place = self.members[name], f"{name} in {self._filename}"
        limits.check_file_size(member.file_size, place)
        with self._unpacking(), self._unpacked(member) as stream:
            return copied(stream, place)

    def _unpacked(self, member: zipfile.ZipInfo) -> IO[bytes]:
        if member.compress_type != _ZSTANDARD:
            return self._zip.open(member)
        # Inspect writes a long member as several frames, of which `zipfile` would read only one.
        # So the packed bytes go through a zstd stream, and `zipfile` checks their size and sum.
        packed, unpacked = zipfile.ZipInfo(member.orig_filename), copy(member)
        packed.header_offset, packed.flag_bits = member.header_offset, member.flag_bits
        packed.compress_size = packed.file_size = member.compress_size
        unpacked.compress_type, unpacked.compress_size = zipfile.ZIP_STORED, member.file_size
        frames: Any = zstd.ZstdFile(self._zip.open(packed))
        return cast(IO[bytes], zipfile.ZipExtFile(frames, "r", unpacked))

    def read(self, name: str) -> bytes:
        return read_file(self.open(name))

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS:
            raise InputError(
                f"{self._filename} cannot be unpacked: it is damaged, cut short, still being "
                "written or has a password. Copy it again from where it was made."
            ) from None
