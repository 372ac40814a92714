"""ZIP archives, which are read like directories. Nothing is extracted to disk."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO
from zipfile import ZipFile, ZipInfo

from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

from ..decoding import add_error_location, convert_parser_errors, make_seekable
from ..decompression import check_zip_expansion, wrap_decompressor
from ..discovery import is_ignored_name, is_sidecar_file, select_input_files
from ..documents import read_stream_documents
from ..options import ReadOptions
from ..registry import ZIP, get_input_format


def read_zip(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Document]:
    stream = make_seekable(stream)
    with convert_parser_errors("a readable ZIP archive"):
        archive = ZipFile(stream)
    expansion_limit = check_zip_expansion(archive, stream)
    members: dict[PurePosixPath, ZipInfo] = {}
    for member in archive.infolist():
        path = PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))
        if not member.is_dir() and not any(is_ignored_name(part) for part in path.parts if part != ".."):
            if path in members:
                raise SwaylensError(f"two files in this archive are named {path}")
            members[path] = member

    def open_member(path: PurePosixPath) -> BinaryIO:
        if members[path].flag_bits & 1:
            raise SwaylensError("the file is encrypted; extract it first")
        with convert_parser_errors("a readable member of a ZIP archive"):
            return wrap_decompressor(archive.open(members[path]))

    candidate_paths = [path for path in sorted(members) if not is_sidecar_file(path, members.__contains__)]
    if not (paths := select_input_files(name, candidate_paths, open_member)):
        raise SwaylensError("no input files of a known format in this archive")
    for path in paths:
        member_name = f"{name}/{path}"
        try:
            with add_error_location(member_name):
                if get_input_format(path) is ZIP:
                    raise SwaylensError("nested archives are not supported; extract it first")
                member_stream = open_member(path)
            yield from read_stream_documents(member_stream, member_name, options, expansion_limit=expansion_limit)
        except SwaylensError as error:
            yield Document("", id=member_name, error_message=str(error))
