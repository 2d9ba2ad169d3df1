"""A file's bytes, whatever it was compressed with."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, Any

from knobwise.data.labelled.limits import check_limit
from knobwise.data.labelled.table import Account
from knobwise.data.wording import counted, printable

ZIP = b"PK\x03\x04"
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_LOCKED = (RuntimeError, NotImplementedError)
"""What zipfile raises for a password and for a method that it lacks."""


def unpacked(path: Path, account: Account) -> tuple[bytes, str]:
    """The content and the lower-case suffix of the file, or of the one file packed in it."""
    try:
        check_limit("bytes", path.stat().st_size, account.file)
        data = path.read_bytes()
    except OSError as error:
        raise account.refusal(f"cannot be read ({error.strerror}).") from error
    try:
        if data.startswith(ZIP):
            return _from_zip(data, account)
        if stream := _decompressing(data):
            with stream:
                return _read_all(stream, account), Path(path.stem).suffix.lower()
    except _DAMAGED + _LOCKED as error:
        raise account.refusal(
            f"cannot be unpacked ({printable(str(error))}). If it was cut short, copy or save it "
            "again; otherwise unpack it yourself."
        ) from error
    return data, path.suffix.lower()


def _decompressing(data: bytes) -> Any:
    if data.startswith(b"\x1f\x8b"):
        return gzip.open(io.BytesIO(data))
    if re.match(rb"BZh[1-9]1AY&SY", data):
        return bz2.open(io.BytesIO(data))
    if data.startswith(b"\xfd7zXZ\x00"):
        return lzma.open(io.BytesIO(data))
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        import pyarrow

        return pyarrow.input_stream(pyarrow.py_buffer(data), compression="zstd")
    return None


def _read_all(stream: IO[bytes], account: Account) -> bytes:
    content = io.BytesIO()
    while block := stream.read(1 << 24):
        content.write(block)
        check_limit("bytes", content.tell(), f"{account.file}, unpacked,")
    return content.getvalue()


def _from_zip(data: bytes, account: Account) -> tuple[bytes, str]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_limit("bytes", size, f"{account.file}, unpacked,")
        names = archive.namelist()
        if "xl/workbook.xml" in names:
            return data, ".xlsx"
        if "mimetype" in names or "[Content_Types].xml" in names:
            raise account.refusal("this kind of document cannot be read. Save it as xlsx or CSV.")
        files = [name for name in names if not re.search(r"/$|(^|/)(\.[^/]|__MACOSX/)", name)]
        if len(files) != 1:
            raise account.refusal(
                f"this archive holds {counted(len(files), 'file')}. Unpack it, and give the "
                "labelled file, or the folder that has a folder for each class."
            )
        with archive.open(files[0]) as stream:
            return _read_all(stream, account), PurePosixPath(files[0]).suffix.lower()
