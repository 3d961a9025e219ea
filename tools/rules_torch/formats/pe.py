"""Reads Windows libraries and programs."""

from __future__ import annotations

import mmap
from typing import BinaryIO

import pefile

from rules_torch.formats import fatbin
from rules_torch.formats.binary import Binary

_MACHINES = {0x8664: "x86_64", 0xAA64: "aarch64", 0x14C: "i686"}
_DIRECTORIES = [
    pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{name}"]
    for name in ("IMPORT", "DELAY_IMPORT", "EXPORT")
]


def is_pe(head: bytes) -> bool:
    """Whether a file's first bytes hold the DOS header and the signature that it points at."""
    offset = int.from_bytes(head[0x3C:0x40], "little")
    return head.startswith(b"MZ") and head[offset : offset + 4] == b"PE\0\0"


def read(file: BinaryIO) -> Binary:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            image = pefile.PE(data=data, fast_load=True, max_symbol_exports=1 << 16)
            image.parse_data_directories(_DIRECTORIES, import_dllnames_only=True)
        except pefile.PEFormatError as error:
            raise ValueError(str(error)) from error
    imports = [
        *getattr(image, "DIRECTORY_ENTRY_IMPORT", ()),
        *getattr(image, "DIRECTORY_ENTRY_DELAY_IMPORT", ()),
    ]
    exports = getattr(getattr(image, "DIRECTORY_ENTRY_EXPORT", None), "symbols", ())
    gpu = next((section for section in image.sections if section.Name == b".nv_fatb"), None)
    machine = image.FILE_HEADER.Machine
    return Binary(
        format="pe",
        machine=_MACHINES.get(machine, hex(machine)),
        needed=tuple(entry.dll.decode() for entry in imports),
        exports=tuple(symbol.name.decode() for symbol in exports if symbol.name),
        gpu_codes=fatbin.codes(file, gpu.PointerToRawData, gpu.Misc_VirtualSize) if gpu else {},
    )
