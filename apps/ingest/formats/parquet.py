"""Parquet on standard input to JSON Lines on standard output. `tables` runs this file as a program.

Nothing in a Parquet file bounds what it inflates to: its footer's sizes are not checked, and pyarrow takes no limit.
A process can be bounded, and gives the library's memory back when it ends.
"""

import contextlib
import json
import resource
import sys
from typing import Any

DAMAGED, TOO_LARGE = 3, 4

# A row is held as pages, as arrays, as objects and as JSON.
LIBRARY_BYTES, COPIES = 512 * 1024 * 1024, 8
BATCH_ROWS = 256


def convert(most_bytes: int) -> int:
    import pyarrow
    import pyarrow.parquet

    with contextlib.suppress(ValueError):  # macOS has no such limit, and an operator may have set a lower one
        resource.setrlimit(resource.RLIMIT_DATA, (LIBRARY_BYTES + COPIES * most_bytes,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would put the upload on a disk
    try:
        source = pyarrow.BufferReader(sys.stdin.buffer.read())
        file = pyarrow.parquet.ParquetFile(source, pre_buffer=False, page_checksum_verification=True)
        for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
            if batch.nbytes > most_bytes:
                return TOO_LARGE
            # Python's times have no nanoseconds.
            columns = [c.cast("string") if pyarrow.types.is_timestamp(c.type) else c for c in batch.columns]
            for row in pyarrow.table(columns, batch.schema.names).to_pylist(maps_as_pydicts="strict"):
                line = json.dumps(_plain(row), ensure_ascii=False, default=str).encode() + b"\n"
                if (most_bytes := most_bytes - len(line)) < 0:
                    return TOO_LARGE
                sys.stdout.buffer.write(line)
    except MemoryError:
        return TOO_LARGE
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return DAMAGED
    return 0


def _plain(value: Any) -> Any:
    """A column of objects gives each the fields of all the others, as nulls."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items() if item is not None and item == item}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.hex()
    return value


if __name__ == "__main__":
    sys.exit(convert(int(sys.argv[1])))
