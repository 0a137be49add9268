"""The SQL that scans sketches."""

from typing import NamedTuple

from apps.retrieval.index import cells
from apps.retrieval.models import BaseSketch, CauseSketch, Cell, Embedding, Sketch

QUERY = """
    SELECT incident_id, entry_id, {estimate} AS estimate, {kept} AS kept FROM ({rows}) AS sketch
    WHERE {{only}} AND ({near}) ORDER BY estimate DESC LIMIT %(scanned)s
"""
SECOND_LOOK = f"""
    SELECT incident_id, {{closer}} AS closer FROM ({{scan}}) AS scanned, LATERAL (
        SELECT main, task FROM {Embedding._meta.db_table}
        WHERE entry_id = scanned.entry_id AND space_id = %(space)s LIMIT 1
    ) AS vectors ORDER BY closer DESC LIMIT %(limit)s
"""

# This is checked for every row, and `= ANY` or a narrower integer would take a tenth longer.
VISIBLE = "(audience = %(own)s::bigint OR audience = %(shared)s::bigint) AND space_id = %(space)s::bigint"
NEAREST_CELLS = f"""
    SELECT id FROM (
        SELECT id, percent_rank() OVER (PARTITION BY audience ORDER BY centre <#> %({{name}}_vector)s::halfvec)
        FROM {Cell._meta.db_table} WHERE {VISIBLE} AND is_cause = {{is_cause}} AND "column" = '{{column}}'
    ) AS ranked WHERE percent_rank < %({{name}}_share)s
"""


class Scan(NamedTuple):
    """Ranking a row costs more than reading it, so only those that are `near` are ranked, unless they are too few."""

    rows: str
    estimate: str
    near: str = "true"
    closer: str = ""  # a better estimate, from the vectors
    kept: str = "0"  # what that needs from the sketch

    @property
    def sql(self) -> str:
        scan = QUERY.format(**self._asdict())
        return SECOND_LOOK.format(scan=scan, closer=self.closer) if self.closer else scan

    def filtered_after(self, count: int) -> "Scan":
        """A filter that leaves many is slow to apply to all. One that leaves few will leave too few of these."""
        best = f"WHERE {self.near} ORDER BY {self.estimate} DESC LIMIT {count}"
        return self._replace(rows=f"SELECT * FROM ({self.rows}) AS sketch {best}", near="true")


def _all_rows(table: type[BaseSketch]) -> str:
    return f"SELECT * FROM {table._meta.db_table} WHERE {VISIBLE}"


def _rows_in_cells(table: type[BaseSketch], name: str, *more: str) -> str:
    """Those in no cell, and those in the cells nearest to the named vector. These bring only that cell's column."""
    columns = cells.COLUMNS[table]

    def select(*read: str) -> str:
        listed = [column if column in read else "NULL::varbit" for column in columns]
        return f"SELECT {', '.join(['incident_id, entry_id', *listed, *more])} FROM {table._meta.db_table}"

    nearest = {c: NEAREST_CELLS.format(name=name, is_cause=table is CauseSketch, column=c) for c in columns}
    placed = [f"{select(c)} WHERE {c}_cell IS NOT NULL AND {c}_cell = ANY(ARRAY({ids}))" for c, ids in nearest.items()]
    return " UNION ALL ".join([f"{select(*columns)} WHERE main_cell IS NULL AND {VISIBLE}", *placed])


CAUSES_FOR_TEXT = Scan(
    _all_rows(CauseSketch),
    "%(cause_top)s - %(cause_slope)s * (main <~> %(cause)s) - (words <#> %(words)s)",
    near="main <~> %(cause)s < %(cause_near)s",
    closer="1 - (1 + %(cause_worth)s * (main <#> %(cause_vector)s::halfvec)) * (1 + (kept <#> %(words)s))",
    kept="words",
)
RUNS_FOR_TEXT = Scan(
    _all_rows(Sketch),
    "%(text_top)s - %(text_slope)s * least(main <~> %(text)s, task <~> %(text)s)",
    near="main <~> %(text)s < %(text_near)s OR task <~> %(text)s < %(text_near)s",
    closer="""-%(text_worth)s
    * (%(text_floor)s + least(main <#> %(text_vector)s::halfvec, task <#> %(text_vector)s::halfvec))""",
)
CAUSES_IN_CELLS = CAUSES_FOR_TEXT._replace(rows=_rows_in_cells(CauseSketch, "cause", "words"))
RUNS_IN_CELLS = RUNS_FOR_TEXT._replace(rows=_rows_in_cells(Sketch, "text"))
FOR_RUN = Scan(
    _all_rows(Sketch),
    """-%(symptom_slope)s * (main <~> %(symptom)s) - %(task_slope)s * (task <~> %(task)s)
    - %(behaviour_slope)s * (behaviour <~> %(behaviour)s)""",
)
