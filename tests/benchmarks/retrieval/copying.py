"""Rows sent with binary COPY. Through Django's models, a million incidents would take hours."""

import struct

import numpy as np
from django.db import connection

from apps.retrieval.features.words import TERM_SPACE

# The caller packs these.
PACKED = {"sparsevec", "halfvec", "varbit", "integer[]"}
INT4 = 23


def copy(template, columns, rows):
    """Each row has values for `columns`. Its other columns are the template's, or for the id, the next."""
    meta, named = template._meta, [template._meta.get_field(name) for name in columns.split()]
    others = [field for field in meta.concrete_fields if field not in named and not field.primary_key]
    constants = [field.get_db_prep_save(field.pre_save(template, add=True), connection) for field in others]
    packed = [field.db_type(connection) in PACKED for field in named] + [value is None for value in constants]
    types = [field.db_type(connection).partition("(")[0] for field in named + others]
    names = ", ".join(f'"{field.column}"' for field in named + others)
    with connection.cursor().copy(f"COPY {meta.db_table} ({names}) FROM STDIN (FORMAT BINARY)") as stream:
        stream.set_types(["bytea" if is_packed else name for name, is_packed in zip(types, packed, strict=True)])
        for row in rows:
            stream.write_row([*row, *constants])


def new_ids(model, count):
    with connection.cursor() as cursor:
        sequence = "pg_get_serial_sequence(%s, 'id')"
        cursor.execute(f"SELECT nextval({sequence}) FROM generate_series(1, %s)", [model._meta.db_table, count])
        return [pk for (pk,) in cursor.fetchall()]


def sparsevec(terms, weights=1.0):
    """The terms are sorted."""
    values = np.full(len(terms), weights, ">f4")
    return struct.pack(">3i", TERM_SPACE, len(terms), 0) + np.asarray(terms, ">i4").tobytes() + values.tobytes()


def halfvec(vector):
    return struct.pack(">2h", len(vector), 0) + vector.astype(">f2").tobytes()


def varbit(bits):
    return struct.pack(">i", len(bits)) + np.packbits(bits).tobytes()


def integers(values):
    sized = np.full((len(values), 2), 4, ">i4")
    sized[:, 1] = values
    return struct.pack(">5i", 1, 0, INT4, len(values), 1) + sized.tobytes()
