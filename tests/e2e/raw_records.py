"""Reads raw files on its own, by the layout in src/record, to check the merge against."""

import struct

PAGE_BYTES = 4096
HEADER = struct.Struct("<IIQIIIHHII8x")
TEXTS, MODULES, NODES, COSTS = 2, 3, 5, 6


def pages(path, table):
    """(offset in the file, items before it, item size, bytes of its items) for a table's pages."""
    data = path.read_bytes()
    for offset in range(0, len(data), PAGE_BYTES):
        *_, first, own_table, item_bytes, _, count = HEADER.unpack_from(data, offset)
        if own_table == table:
            start = offset + HEADER.size
            yield offset, first, item_bytes, data[start : start + count * item_bytes]


def items(path, table):
    for _, _, size, data in pages(path, table):
        yield from (data[start : start + size] for start in range(0, len(data), size))


def addresses_in(path, binary):
    """The addresses within one binary that the file's only record holds."""
    name = bytes(binary) + b"\0"
    text = next(
        first + data.index(name) for _, first, _, data in pages(path, TEXTS) if name in data
    )
    module = 1 + [struct.unpack_from("<II", item)[1] for item in items(path, MODULES)].index(text)
    frames = (struct.unpack("<IIQ", item)[2] for item in items(path, NODES))
    return {frame & (1 << 48) - 1 for frame in frames if frame >> 48 == module}


def process_files(folder):
    return sorted(path for path in folder.glob("*.raw") if ".agent." not in path.name)
