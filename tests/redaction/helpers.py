import random
import string

from apps.redaction.placeholders import PLACEHOLDER
from apps.redaction.policy import Policy
from apps.redaction.redactor import Field, redact

KEY, OTHER_KEY = bytes(range(32)), bytes(range(1, 33))


def fake(length, alphabet=string.ascii_letters + string.digits, seed=0):
    """Random text made at run time, so that no file holds anything that looks like a key."""
    return "".join(random.Random(f"{seed}/{length}").choices(alphabet, k=length))


def redacted(*values, name="output", key=KEY, known=frozenset(), **policy):
    """The values after redaction as one incident; the value itself if there is only one."""
    result = redact([Field(name, value) for value in values], key=key, known=known, policy=Policy(**policy)).values
    return result if len(values) > 1 else result[0]


def untagged(value):
    """`<PERSON_3fa2c1>` as `<PERSON>`, at any depth."""
    if isinstance(value, dict):
        return {untagged(key): untagged(item) for key, item in value.items()}
    if isinstance(value, list):
        return [untagged(item) for item in value]
    return PLACEHOLDER.sub(r"<\g<type>>", value) if isinstance(value, str) else value


def shown(*values, **options):
    return untagged(redacted(*values, **options))
