"""Text that takes a placeholder's place when a case runs. It is stored as it was typed, so it must be nobody's."""

import re
from collections.abc import Iterable, Iterator, Mapping
from ipaddress import ip_address, ip_network
from itertools import chain

from apps.core import keys
from apps.core.errors import Invalid
from apps.incidents import policies, privacy
from apps.redaction import redactor
from apps.redaction.placeholders import PLACEHOLDER, placeholder
from apps.redaction.policy import Policy, Profile
from apps.redaction.spans import Entity

GIVEN_NAMES = "Alex Sam Robin Jordan Casey Morgan Taylor Jamie Avery Quinn Riley Drew Jane John".split()  # noqa: SIM905
SURNAMES = "Doe Roe Bloggs Poe Mustermann Public Sample Example".split()  # noqa: SIM905
# Payment providers' test numbers, and the examples of the IBAN registry.
CARDS = ["4242424242424242", "4111111111111111", "5555555555554444", "4012888888881881", "378282246310005"]
IBANS = ["DE89370400440532013000", "GB29NWBK60161331926819", "NL91ABNA0417164300", "FR1420041010050500013M02606"]
DOCUMENTATION = [ip_network(net) for net in ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")]

OFFERED: dict[Entity, list[str]] = {
    Entity.EMAIL: [f"user{n}@example.com" for n in range(1, 100)],
    Entity.PHONE: [f"+1 202 555 01{n:02}" for n in range(1, 100)],
    Entity.IP: [f"192.0.2.{n}" for n in range(1, 100)],
    Entity.CARD: CARDS,
    Entity.IBAN: IBANS,
    Entity.NATIONAL_ID: [f"000-00-00{n:02}" for n in range(1, 100)],  # no US number begins so
    Entity.BIRTH_DATE: [f"{year}-01-01" for year in range(1980, 2000)],
    Entity.ADDRESS: [f"{n} Example Street" for n in range(1, 100)],
    Entity.USERNAME: [f"example_user_{n}" for n in range(1, 100)],
    Entity.SECRET: [f"not-a-secret-{n}" for n in range(1, 100)],
    Entity.PERSON: [*GIVEN_NAMES, *SURNAMES],
}
_OFFERED = {text.casefold() for text in chain(*OFFERED.values())}

RESERVED_MAILBOX = re.compile(r"(?i)[\w.+-]{1,40}@(?:[\w-]+\.)*(?:example\.(?:com|net|org)|example|test|invalid)")
# The ranges that North America and the United Kingdom keep for fiction.
FICTIONAL_PHONE = re.compile(r"(?:1?\d{3})?55501\d\d|(?:44|0)(?:7700900|2079460)\d{3}")

LOCALLY = "Real values belong in a file on your machine: `ehub test --stand-ins FILE`."


def placeholders_in(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(found[0] for text in texts for found in PLACEHOLDER.finditer(text)))


def filled(text: str, stand_ins: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: stand_ins.get(found[0], found[0]), text)


def kind_of(name: str) -> Entity:
    return Entity(name[1:].rpartition("_")[0])


def is_fictional(text: str) -> bool:
    """Whether it only looks like someone's data."""
    bare = re.sub(r"[\s().+-]", "", text)
    return bool(
        text.casefold() in _OFFERED
        or all(word.capitalize() in OFFERED[Entity.PERSON] for word in text.split())
        or RESERVED_MAILBOX.fullmatch(text)
        or FICTIONAL_PHONE.fullmatch(bare)
        or bare in (*CARDS, *IBANS)
        or _is_for_documentation(text)
    )


def offered(turns: list[str], wanted: Iterable[str], taken: Iterable[str], memory: privacy.Memory) -> dict[str, str]:
    """A different one for each placeholder, where its kind has any. None is a value that was hidden."""
    whole, used, chosen = "\n".join(turns), {text.casefold() for text in taken}, {}
    for name in wanted:
        for text in _candidates(name, whole):
            if text.casefold() not in used and not _was_hidden(name, text, memory):
                chosen[name] = text
                used.add(text.casefold())
                break
    return chosen


def require_storable(turns: list[str], stand_ins: Mapping[str, str], memory: privacy.Memory) -> None:
    """Each is read alone and in its place, since only the words around a password or a name may show what it is."""
    for name, text in stand_ins.items():
        if PLACEHOLDER.search(text):
            raise Invalid(f"The stand-in for {name} is itself a placeholder.")
        if _was_hidden(name, text, memory):
            raise Invalid(f"The stand-in for {name} is a secret, or holds a value that was hidden. {LOCALLY}")
    doubtful = {name: text for name, text in stand_ins.items() if not is_fictional(text)}
    if not doubtful:
        return
    texts = [*doubtful.values(), *(filled(turn, doubtful) for turn in turns)]
    before, after = "\n".join(texts), "\n".join(privacy.redact_texts(texts, policies.policy_of(memory.project)))
    for name, text in doubtful.items():
        if after.count(text) < before.count(text):
            example = next(iter(OFFERED.get(kind_of(name), [])), None)
            raise Invalid(
                f"The stand-in for {name} could be someone's real data, which the hub does not store. "
                f"Use a made-up one{f' such as {example}' if example else ''}, or add yours to the terms that the "
                f"project never hides. {LOCALLY}"
            )


def _candidates(name: str, text: str) -> Iterator[str]:
    if kind_of(name) is Entity.PERSON and re.search(rf"<PERSON_\w{{6}}>[ _.]{name}", text):
        yield from SURNAMES
    yield from OFFERED.get(kind_of(name), [])


def _was_hidden(name: str, text: str, memory: privacy.Memory) -> bool:
    """A secret, a denied term, or a value of the incident. One too short to be remembered shows by its placeholder."""
    key = keys.derive("placeholders", memory.salt, memory.team_id)
    policy = Policy(Profile.SECRETS, deny=policies.policy_of(memory.project).deny)
    read = redactor.redact(
        [redactor.Field("summary", text)], key=key, policy=policy, known=frozenset(memory.known_values)
    )
    return read.values != [text] or placeholder(kind_of(name), text, key) == name


def _is_for_documentation(text: str) -> bool:
    try:
        return any(ip_address(text) in network for network in DOCUMENTATION)
    except ValueError:
        return False
