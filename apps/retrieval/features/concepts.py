"""The many ways of saying that an agent failed in one way.

Small embedding models do not know this jargon: they put "made up" no nearer to "fabricated" than to an unrelated
sentence. So a diagnosis and a query each get a term for every concept that their words name. English only.
"""

import re
from collections.abc import Iterable

# Each alternative matches from the start of a word.
WORDINGS = {
    "invented": r"ma(?:de|kes?|king)[ -](?:\w+ )?up\b|fabricat|hallucinat|confabulat|invent(?!or)|fak(?:e|ing)|fictit"
    r"|simulated|dummy|placeholder|non-?existent|out of thin air",
    "assumed": r"assum|guess|presum|suppos(?:es|ing)|speculat|for granted",
    "unchecked": r"(?:without|not|never|n't|no|fail\w* to|skip\w*) (?:\w+ )?(?:verif|check|validat|confirm|test)"
    r"|un(?:verified|checked|tested)",
    "unread": r"(?:without|not|never|n't|instead of|fail\w* to) (?:\w+ )?(?:read|open|load|consult|view|look)",
    "disobeyed": r"ignor|disregard|disobe|violat|against (?:the |its )?\w* ?(?:rule|polic|instruc)|forbid|prohibit"
    r"|not (?:allowed|permitted|follow|comply|adhere)|n't (?:follow|comply)",
    "misread": r"mis(?:read|interpret|underst|pars|t[ao]+ke?s? \w+ for)|confus|mix(?:ed|es) up|overlook"
    r"|(?:wrong|incorrect)ly (?:read|interpret|underst|conclud)",
    "incomplete": r"incomplete|partial|unfinished|omit|le(?:ft|aves) out|only (?:some|part|half|the first)",
    "stopped early": r"premature|too (?:early|soon)|g(?:ave|ives?|iving) up|stop\w* (?:early|before|short)|abandon",
    "looped": r"loop|repeat|stuck|again and again|over and over|in circles|endless|forever|keeps? \w+ing|kept \w+ing",
    "miscalculated": r"miscalc|miscount|arithmetic|calculat|comput(?:ation|ed)|math|rounding|off.by.one",
    "wrong call": r"(?:wrong|incorrect|invalid|missing|bad) (?:\w+ )?(?:tool|function|argument|param|endpoint)",
    "malformed": r"malformed|unpars|invalid (?:json|xml|yaml|syntax|format)|(?:wrong|bad) format|schema",
    "blocked": r"block(?:ed|s\b)|captcha|paywall|guardrail|refus|den(?:ied|ies)|unauthori|(?:content|safety) filter"
    r"|moderation|jailbreak",
    "throttled": r"rate.?limit|throttl|quota|too many requests|429\b",
    "out of context": r"context (?:window|length|limit)|token limit|max.?tokens|too long for|truncat|overflow",
    "timed out": r"time[ds]?.?out|timing out|h[au]ng(?:s|ing)?\b|unresponsive|deadline",
    "forgot": r"forg[eo]t|los(?:t|es) (?:track|the context)|not (?:recall|remember)",
    "outdated": r"stale|outdated|out of date|obsolete|deprecated|expired",
    "unclear request": r"ambigu|vague|unclear|underspecif|clarif",
    "off topic": r"irrelevant|unrelated|off.(?:topic|track)|sidetrack|distract",
    "unable": r"unsupported|not support|impossible|incapable|no (?:tool|access|way) (?:to|for)",
}
_PATTERNS = {concept: re.compile(rf"(?:\b|(?=n't))(?:{wording})") for concept, wording in WORDINGS.items()}


def named_in(text: str, among: Iterable[str] = tuple(WORDINGS)) -> list[str]:
    text = text.lower().replace("’", "'").replace("_", " ")
    return [concept for concept in among if _PATTERNS[concept].search(text)]
