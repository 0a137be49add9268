"""Presidio's analyzer, set up with our recognisers and the operator's."""

import threading
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

from django.conf import settings

from apps.core.imports import as_if_missing

with as_if_missing("torch", "transformers"):  # 400 MB, for recognisers that the hub does not use
    from presidio_analyzer import AnalyzerEngine, EntityRecognizer, RecognizerRegistry, RecognizerResult
    from presidio_analyzer.context_aware_enhancers import ContextAwareEnhancer
    from presidio_analyzer.nlp_engine import NlpArtifacts, NoOpNlpEngine

from apps.core import model_files
from apps.redaction.detect.batches import Finder
from apps.redaction.names.bare_names import names_in_identifiers
from apps.redaction.names.prose import NameFinder
from apps.redaction.names.transformer import TransformerNameFinder
from apps.redaction.policy import Profile
from apps.redaction.recognizers import (
    base64_values,
    birth_dates_and_usernames,
    cards,
    commands,
    credentials,
    distant_labels,
    echoed_values,
    email,
    identifiers,
    kubernetes,
    labelled,
    network,
    phones,
    providers,
    tables,
    yaml_registry,
)
from apps.redaction.recognizers.kingfisher import SecretScanner
from apps.redaction.spans import Entity, Span

# Recognisers apply their own thresholds, so a score only tells a rule's finding from a model's.
CERTAIN, GUESSED = 1.0, 0.6

_loading = threading.Lock()


class Recognizer(EntityRecognizer):
    """Runs one of our finders. Presidio's own pattern and model recognisers log a failure and carry on; this raises."""

    def __init__(self, name: str, entities: Iterable[Entity], find: Finder) -> None:
        self._find = find
        super().__init__(supported_entities=list(entities), name=name)

    def load(self) -> None:
        """The finder comes loaded."""

    def analyze(self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts) -> list[RecognizerResult]:
        return [
            RecognizerResult(entity, start, end, GUESSED if guessed else CERTAIN)
            for start, end, entity, guessed in self._find(text)
            if entity in entities and start < end
        ]


class _NoEnhancer(ContextAwareEnhancer):
    """Our recognisers read their own context. The default enhancer would deep-copy every result for nothing."""

    def enhance_using_context(  # type: ignore[override]
        self, raw_results: list[RecognizerResult], **_: Any
    ) -> list[RecognizerResult]:
        return raw_results


def analyzer(profile: Profile) -> Finder:
    """A finder for one redaction. The engine behind it is loaded once a process, and shared between threads."""
    secrets_only = profile is Profile.SECRETS
    with _loading:
        engine = _engine(secrets_only)
        # The models remember what they have read, so their recognisers must not outlive the redaction.
        extra: list[EntityRecognizer] = [
            Recognizer(one.name, [one.entity], one.find) for one in configured_recognizers(profile)
        ]
        if not secrets_only:
            extra.append(Recognizer("tagger", [Entity.PERSON, Entity.ADDRESS], partial(_tagger().find, {})))
        if profile is Profile.STRICT:
            extra.append(Recognizer("transformer", [Entity.PERSON], partial(_transformer().find, {})))
    entities: list[str] = [Entity.SECRET] if secrets_only else list(Entity)

    def find(text: str) -> list[Span]:
        results = engine.analyze(text, language="en", entities=entities, score_threshold=0, ad_hoc_recognizers=extra)
        return [Span(r.start, r.end, Entity(r.entity_type), r.score < CERTAIN) for r in results]

    return find


def configured_recognizers(profile: Profile) -> list[yaml_registry.Configured]:
    listed = _configured(settings.RECOGNIZERS) if settings.RECOGNIZERS else []
    return [one for one in listed if one.entity is Entity.SECRET or profile is not Profile.SECRETS]


@cache
def _configured(path: Path) -> list[yaml_registry.Configured]:
    return yaml_registry.load(path)


@cache
def _engine(secrets_only: bool) -> AnalyzerEngine:
    return AnalyzerEngine(
        registry=RecognizerRegistry(_for_secrets() + ([] if secrets_only else _for_personal_data())),
        nlp_engine=NoOpNlpEngine([{"lang_code": "en", "model_name": "none"}]),
        context_aware_enhancer=_NoEnhancer(0, 0, 0, 0),
    )


@cache
def _for_secrets() -> list[Recognizer]:
    return [
        Recognizer("provider shapes", [Entity.SECRET], providers.find),
        Recognizer("credentials in context", [Entity.SECRET], credentials.find),
        Recognizer("command lines", [Entity.SECRET], commands.find),
        Recognizer("Kingfisher", [Entity.SECRET], SecretScanner(Path(settings.CACHE_DIR, "secret-rules"))),
        Recognizer("labelled values", Entity, labelled.find),
        Recognizer("values named nearby", Entity, distant_labels.find),
        Recognizer("values that errors repeat", Entity, echoed_values.find),
        Recognizer("card details", [Entity.SECRET, Entity.CARD], cards.find),
        Recognizer("tables", Entity, tables.find),
        Recognizer("Kubernetes secrets", [Entity.SECRET], kubernetes.find),
        Recognizer("base64", Entity, base64_values.find),
    ]


def _for_personal_data() -> list[Recognizer]:
    return [
        Recognizer("e-mail", [Entity.EMAIL], email.find),
        Recognizer("phones", [Entity.PHONE], phones.find),
        Recognizer("identifiers", [Entity.CARD, Entity.IBAN, Entity.NATIONAL_ID, Entity.SECRET], identifiers.find),
        Recognizer("network", [Entity.IP], network.find),
        Recognizer("personal", [Entity.BIRTH_DATE, Entity.USERNAME], birth_dates_and_usernames.find),
        Recognizer("names in identifiers", [Entity.PERSON], names_in_identifiers),
    ]


@cache
def _tagger() -> NameFinder:
    return NameFinder()


@cache
def _transformer() -> TransformerNameFinder:
    return TransformerNameFinder(model_files.locate(settings.NAME_TRANSFORMER))
