import re
from pathlib import Path

from apps.core import limits

SOURCE = Path(limits.__file__).parents[2]


def test_every_limit_that_the_source_names_exists():
    """They are looked up by name, so mypy cannot tell."""
    files = [*SOURCE.glob("apps/**/*.py"), *SOURCE.glob("errorhub/**/*.py")]
    named = {name for file in files for name in re.findall(r"\blimits\.([A-Z_]+)", file.read_text())}
    assert named == {"MB", "LARGE_BODY_BYTES", "STRICT_SLOWDOWN", *limits.Limits.model_fields}
