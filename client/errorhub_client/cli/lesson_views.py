"""How lessons and pitfalls look in a terminal."""

from rich.text import Text

from errorhub_client.cli import output
from errorhub_client.cli.output import counted, text
from errorhub_client.cli.views import LINE_LENGTH
from errorhub_client.shapes import Fix, Lesson, Pitfall

CAUSE_LENGTH = 600


def lesson(found: Lesson) -> list[Text]:
    marks = found["marks"]
    facts = [
        None if found["score"] is None else f"{found['score']:.0%} likely to be the same fault",
        f"seen {counted(found['seen'], 'time')}",
        found["project"],
        f"{marks['helpful']} found it helpful, {marks['not_helpful']} did not"
        if marks["helpful"] or marks["not_helpful"]
        else None,
    ]
    return [
        text(f"Lesson {found['id']}: {found['sign'] or found['title']}", "bold", LINE_LENGTH),
        text(" · ".join(filter(None, facts)), "dim"),
        *([text(" ".join(found["reasons"]), "dim")] if found["reasons"] else []),
        *_taught(found),
    ]


def pitfall(found: Pitfall) -> list[Text]:
    where = f"ehub problems show {found['problem']}" if found["problem"] else None
    facts = [found["reason"], f"Seen {counted(found['seen'], 'time')} in all.", where]
    heading = [text(found["title"], "bold", LINE_LENGTH), text(" ".join(filter(None, facts)), "dim")]
    return heading + (_taught(found["lesson"]) if found["lesson"] else [])


def _taught(found: Lesson) -> list[Text]:
    lines = []
    if step := found["step"]:
        lines.append(text(f"Step {step['position']}, {step['agent']}: {step['quote']}", "cyan", LINE_LENGTH))
    if diagnosis := found["diagnosis"]:
        lines.append(text(f"Why ({diagnosis['state']}): {diagnosis['explanation']}", length=CAUSE_LENGTH))
    lines += [
        text(f"In another incident: {other['explanation']}", "dim", LINE_LENGTH) for other in found["other_causes"]
    ]
    if found["fix"]:
        lines.append(_fix("Fix", found["fix"]))
    return lines + [_fix("Do not try", fix) for fix in found["do_not_try"]]


def _fix(label: str, fix: Fix) -> Text:
    return Text.assemble(f"{label} (", output.verdict(fix["verdict"]), "): ", text(fix["summary"], "", CAUSE_LENGTH))
