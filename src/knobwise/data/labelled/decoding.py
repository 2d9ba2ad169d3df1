"""Bytes to text, and text to lines."""

import codecs
import re

from knobwise.data.labelled.table import Account
from knobwise.data.wording import counted, quoted

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WINDOWS_1252 = "".join(
    bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256)
)
"""With the five bytes that Python leaves undefined read as Windows reads them."""
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SAMPLE = 1 << 20


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only CR and LF end a line."""
    return _LINE.findall(text)


def is_binary(data: bytes) -> bool:
    head = data[:4096]
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", head))
    return controls > max(4, len(head) // 25) and not _wide_encoding(data)


def decoded(data: bytes, encoding: str | None, account: Account) -> str:
    """The text, without a byte-order mark. The encoding that was used goes in the account."""
    if encoding := encoding or _wide_encoding(data):
        text = _as_told(data, encoding, account)
    else:
        try:
            text, encoding = data.decode(), "utf-8"
        except UnicodeDecodeError:
            text, encoding = _as_western(data, account)
    account.encoding = encoding
    return text.removeprefix("\ufeff")


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[0:4096:2].count(0), data[1:4096:2].count(0)
    if 20 * max(even, odd) > len(data[:4096]) and 10 * min(even, odd) < max(even, odd):
        encoding = "utf-16-le" if odd > even else "utf-16-be"
        return encoding if max(even, odd) > 3 else None
    return None


def _as_told(data: bytes, encoding: str, account: Account) -> str:
    try:
        return data.decode(encoding)
    except LookupError as error:
        raise account.refusal(
            f"there is no encoding called {quoted(encoding)}. Common ones are utf-8, utf-16, "
            "cp1252, cp1251, gb18030 and shift_jis."
        ) from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise account.refusal(
            f"line {line} is not {encoding} text. Name the right encoding with --encoding, or "
            "save the file again as UTF-8."
        ) from error


def _as_western(data: bytes, account: Account) -> tuple[str, str]:
    """Text that is not all UTF-8: either a few of its bytes are Windows-1252, or all are."""
    text = data.decode(errors="surrogateescape")
    stray = len(data) - len(text.encode(errors="ignore"))
    if len(text) - len(text.encode("ascii", "ignore")) >= 2 * stray:
        line = data.count(b"\n", 0, len(_NOT_UTF8.split(text, maxsplit=1)[0].encode())) + 1
        account.warnings.append(
            f"Read as UTF-8, except for {counted(stray, 'byte')} read as Windows-1252, the first "
            f"on line {line}."
        )
        return _NOT_UTF8.sub(lambda byte: _WINDOWS_1252[ord(byte[0]) - 0xDC00], text), "utf-8"

    # In Western languages accented letters stand alone. In other scripts they make whole words.
    sample = data[:_SAMPLE]
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    if sum(run for run in runs if run > 2) > max(10, min(0.8 * sum(runs), len(sample) / 20)):
        raise account.refusal(
            "this is not UTF-8, UTF-16 or Western European text. Name its encoding with "
            "--encoding (`encoding:` in a study file), such as cp1251, cp1256, gb18030, shift_jis "
            "or euc-kr, or save it again as UTF-8."
        )
    account.notes.append("It is not UTF-8. If its accents look wrong, name its --encoding.")
    encoding = "cp1252" if re.search(rb"[\x80-\x9f]", data) else "latin-1"
    return data.decode("latin-1").translate(_WINDOWS_1252), encoding
