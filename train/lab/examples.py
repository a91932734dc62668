"""WLP's sentences as pairs of a source and the words to write from it."""

from collections.abc import Iterable
from typing import NamedTuple

from agents.lab.settings import Method
from agents.lab.sources import Source
from corpora.lab.quantities import BLANK, BLANK_FOR_TAG, states_quantity
from corpora.lab.sentences import ACTION, TAG_FILTERS, Sentence, TagFilter, distinct
from corpora.lab.verbs import is_imperative


class Example(NamedTuple):
    source: Source
    words: list[str]  # in the careful method, a whole name is one word


def make_examples(sentences: Iterable[Sentence], method: Method, tags: TagFilter) -> list[Example]:
    make = _careful if method == "careful" else _as_written
    return [example for sentence in sentences if (example := make(_without_stop(sentence), TAG_FILTERS[tags]))]


def _without_stop(sentence: Sentence) -> Sentence:
    return sentence.cut(0, len(sentence.tokens) - (sentence.tokens[-1] in (".", ":", "!", ";", ",")))


def _as_written(sentence: Sentence, tags: tuple[str, ...] | None) -> Example | None:
    names = tuple(distinct(sentence.names(tags)))
    return Example(Source(names, sentence.verb), [token.lower() for token in sentence.tokens]) if names else None


def _careful(sentence: Sentence, tags: tuple[str, ...] | None) -> Example | None:
    """An order that opens with its verb and names each object once, with blanks for quantities.

    What a track cannot show is dropped: asides in brackets, and modifiers such as "sterile" and "gently".
    """
    start = next((entity.start for entity in sentence.entities if entity.tag == ACTION), len(sentence.tokens))
    sentence = sentence.cut(start, len(sentence.tokens))
    entities = {entity.start: entity for entity in sentence.entities}
    words: list[str] = []
    names: list[str] = []
    place = depth = 0
    while place < len(sentence.tokens):
        tag, _, end = entities.get(place, ("", place, place + 1))
        text = " ".join(sentence.tokens[place:end]).lower()
        place = end
        depth = max(0, depth + (text == "(") - (text == ")"))
        if depth or text == ")" or tag == "Modifier":
            continue
        if not words:
            words.append(text)
        elif tags is None or tag in tags:
            names.append(text)
            words.append(text)
        elif tag in BLANK_FOR_TAG or any(map(states_quantity, text.split())):
            blank = BLANK_FOR_TAG.get(tag, BLANK_FOR_TAG["Generic-Measure"])
            # An untagged unit belongs to the measure before it.
            if words[-1] != blank and (tag in BLANK_FOR_TAG or not BLANK.fullmatch(words[-1])):
                words.append(blank)
        else:
            words += text.split()
    if not names or not is_imperative(words[0]) or any(words.count(name) > 1 for name in [words[0], *names]):
        return None
    return Example(Source(tuple(names), words[0]), words)
