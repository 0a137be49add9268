"""Whether a value in a credential's place is a credential, or only talks about one."""

import re
from itertools import pairwise

from apps.redaction.detect.package_versions import is_range
from apps.redaction.names.lexicon import Trait, traits
from apps.redaction.normalize.words import key_words

MIN_RANDOM_LENGTH = 16
# A random string changes between digits, capitals and small letters at about half its characters. `getUserById` at a
# third, which is why its words are looked up as well.
MIN_CHANGE_RATE = 0.2
MAX_SHARE_IN_WORDS = 0.6

_STAND_IN = re.compile(
    r"""(?x)
      \$\{.* | \$\(.* | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | %\w+% | %\(?\w*\)?s | \{\{.* | \{[\w.\[\]'"()]*\}?  # templates
    | <[\w\ .:'-]*>? | \[[A-Za-z_\ -]*\]? | [\w-]{0,12}(?:\*{3,}|\.{3}|…|•{3,}|[xX]{5,})[\w-]{0,4}         # masks
    | [a-z][a-z\d_]{1,20}\$(?:\.{3}|…) | (?:pbkdf2|bcrypt)_sha\d+\$                                        # no hash
    | (?i:(?:sk-)?(?:your|insert|enter|replace|put)[\ _-].* | your[a-z]* | .*[\ _-]here)                   # samples
    | [A-Z_]*_(?:KEY|TOKEN|SECRET|PASSWORD|PASS|PWD)                                                       # variables
    | (?i:none|null|nil|undefined|true|false|yes|no|n/a|unset|empty|redacted|hidden|masked|required|optional
        |missing|invalid|expired|str|string|bytes|int|integer|bool|boolean|text|any|secretstr|include|same-origin|omit
        |oauth2?)
    """
)
_LOCATION = re.compile(
    r"(?:~|\.{1,2})?/(?:[a-z.][a-z0-9._-]*|[A-Z][a-z]{2,})(?:/[\w .@\ufffc-]*)*|https?://.*"
    r"|[A-Za-z]:(?:[\\/\t\r\n][\s\S]*)?"  # the `\t` of `C:\temp` was read as a tab
)
_CODE = re.compile(
    r"[A-Za-z_][\w.]*[(\[](?:$|['\"\\)\]]|[A-Za-z_][\w.]*(?:$|[,)\](\[=]))"  # a call or a lookup
    r"|[a-z]+(?:[._][a-z]+)+[(\[]|os\.environ|.*\$\("
    r"|[A-Za-z_]+(?:[?!]?\.[A-Za-z_]+)+$|[A-Za-z_]+(?:\?\.[A-Za-z_]+)+[.(\[]"
    r"|[a-z_][A-Za-z_.]*\[-?\d{0,2}(?::-?\d{0,2})?\](?:$|[.\[,;)])"  # an index or a slice
    r"|(?i:(?:[a-z]+_)*(?:password|passwd|pwd|pass|secret|token|key|apikey|credentials?|auth)(?:_[a-z]+)*$)"
    r"|[a-z]+(?:[A-Z][a-z]+)*(?:Password|Secret|Token|Key)$"
)
OPAQUE_ID = re.compile(r"(?:call|toolu|req|msg|run|chatcmpl|resp|trace|span|evt|asst|thread|file)[_-]")
_CLASS_NAME = re.compile(r"(?:[A-Z][a-z]{3,20}){2,8}")
_TOKEN = re.compile(r"[\w.~+/=:|!*$%@#-]+", re.ASCII)


def is_stand_in(value: str) -> bool:
    """`${DB_PASSWORD}`, `<your key>`, `****`, `null`: often the very reason that a run failed."""
    if not any(map(str.isalnum, value)):
        return True
    return bool(_STAND_IN.fullmatch(value[:200])) or is_location(value) or is_range(value[:200])


def is_location(value: str) -> bool:
    """A folder, a file or a page: where a secret is kept, or the shell's `PWD`."""
    return bool(_LOCATION.fullmatch(value[:200]))


def is_code(value: str) -> bool:
    """`os.environ[`, `self.token`, `api_key`: what stands unquoted after `=` in a program."""
    return bool(_CODE.match(value[:200]))


def is_wording(value: str) -> bool:
    """Whether it is mostly dictionary words, like `task-management-service` or `IncorrectPassword`."""
    letters = sum(len(w) for w in key_words(value[:200]) if len(w) > 2 and traits(w) & (Trait.ORDINARY | Trait.PRODUCT))
    return letters > MAX_SHARE_IN_WORDS * len(value[:200])


def is_plain_word(value: str) -> bool:
    return len(value) < 4 or (value.replace("-", "").isalpha() and is_wording(value))


def is_field(value: str) -> bool:
    """Like `email` in ["password", "email"], which is a list of fields and not a field with its value."""
    return is_plain_word(value) or is_code(value) or (is_wording(value) and not any(map(str.isdigit, value)))


def looks_random(value: str, min_length: int = MIN_RANDOM_LENGTH) -> bool:
    if len(value) < min_length or not _TOKEN.fullmatch(value) or is_stand_in(value) or is_wording(value):
        return False
    if _CLASS_NAME.fullmatch(value):
        return False
    kinds = [c.isdigit() + 2 * c.isupper() for c in value[:200] if c.isalnum()]
    changes = sum(a != b for a, b in pairwise(kinds))
    return changes >= MIN_CHANGE_RATE * len(kinds) or (value.isalnum() and not value.isdigit())
