"""Writes the schema inside Blizzard's s2clientprotocol package as a protobuf descriptor set.

Usage: extract_schema.py PACKAGE_FOLDER_OR_WHEEL OUTPUT

The package holds generated Python and no .proto files. It is parsed, never run.
"""

import ast
import sys
import zipfile
from pathlib import Path


def sources(package: Path) -> list[bytes]:
    if package.is_dir():
        return [path.read_bytes() for path in sorted(package.rglob("*_pb2.py"))]
    with zipfile.ZipFile(package) as wheel:
        return [wheel.read(name) for name in sorted(wheel.namelist()) if name.endswith("_pb2.py")]


def descriptor(source: bytes) -> bytes:
    """The serialized descriptor in a generated file, which is always its longest literal."""
    literals = [
        node.value.encode("latin-1") if isinstance(node.value, str) else node.value
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes))
    ]
    return max(literals, key=len)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def main() -> None:
    files = [descriptor(source) for source in sources(Path(sys.argv[1]))]
    if not files:
        sys.exit(f"{sys.argv[1]} is not the s2clientprotocol package")
    Path(sys.argv[2]).write_bytes(b"".join(b"\n" + varint(len(file)) + file for file in files))


if __name__ == "__main__":
    main()
