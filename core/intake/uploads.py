"""A file's bytes to its tables, whatever it was saved as or packed in."""

import gzip
import io
import zipfile
import zlib
from pathlib import PurePosixPath

from lxml.etree import XMLSyntaxError
from python_calamine import CalamineError

from sitelens.core.errors import InputError
from sitelens.core.files import encoding_of
from sitelens.core.intake.tables import Table, text_table
from sitelens.core.intake.workbooks import workbook_tables

MAX_MEGABYTES = 200
MAX_BYTES = MAX_MEGABYTES * 2**20  # The megabyte by which the dashboard limits an upload.
MAX_ZIP_MEMBERS = 1000

_ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"
_LIST_SUFFIXES = {"", ".csv", ".tsv", ".txt", ".xlsx", ".list", ".hosts"}
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF": "a PDF",
    _GZIP: "an archive inside an archive",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}
_DAMAGE = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    CalamineError,
    XMLSyntaxError,
)


def read_tables(content: bytes | str) -> list[Table]:
    """Every table in a file or in pasted text: one, or one for each sheet of a workbook."""
    check_size(len(content))
    if isinstance(content, str):
        return [text_table(content.encode(errors="replace"), "utf-8-sig")]
    try:
        if content.startswith(_GZIP):
            with gzip.open(io.BytesIO(content)) as file:
                content = file.read(MAX_BYTES + 1)
            check_size(len(content))
        return _archive_tables(content) if content.startswith(_ZIP) else [_file_table(content)]
    except _DAMAGE as error:
        raise InputError("The file is damaged or cut short; save or download it again.") from error


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The list is over the limit of {MAX_MEGABYTES} MB unpacked; split it.")


def _file_table(data: bytes, name: str = "") -> Table:
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"The file is {kind}; save the list as CSV, XLSX or plain text.")
    return text_table(data, encoding_of(data), name)


def _archive_tables(data: bytes, name: str = "") -> list[Table]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if len(members) > MAX_ZIP_MEMBERS:
            raise InputError(f"The ZIP holds over {MAX_ZIP_MEMBERS:,} files; give just the list.")
        if any(
            m.flag_bits & 1 or m.compress_type not in (0, zipfile.ZIP_DEFLATED) for m in members
        ):
            raise InputError("The ZIP has a password or unusual compression; unpack it first.")
        if "xl/workbook.xml" in archive.namelist():
            return workbook_tables(data, archive)
        lists = [member for member in members if _is_list(member)]
        if name or not lists or "mimetype" in archive.namelist():
            raise InputError("The file holds no CSV, XLSX or text list; save the list as one.")
        if len(lists) > 1:
            lists = [m for m in lists if not m.filename.lower().startswith("readme")] or lists
        if len(lists) > 1:
            names = ", ".join(member.filename for member in lists[:3])
            raise InputError(f"The ZIP holds {len(lists)} lists ({names}); give one at a time.")
        # zipfile reads no more than a member declares, so this bounds what is unpacked.
        check_size(lists[0].file_size)
        content = archive.read(lists[0])
    if content.startswith(_ZIP):
        return _archive_tables(content, lists[0].filename)
    return [_file_table(content, lists[0].filename)]


def _is_list(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    # macOS adds `._` twins and `.DS_Store` to the archives that it makes.
    return (
        not (member.is_dir() or path.name.startswith(".")) and path.suffix.lower() in _LIST_SUFFIXES
    )
