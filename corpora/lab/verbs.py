"""Lists of verbs to choose from: WLP's commonest, or the user's own."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from corpora.files import read_text
from corpora.lab.cells import plain_text
from corpora.lab.rows import MAX_BYTES
from corpora.lab.sentences import ACTION, Sentence, distinct
from envs.errors import InputError

MOST_VERBS = 1000

_INFLECTED = re.compile(r"[aeiouy].*ing$|[^e]ed$")  # "using" and "stored", but not "bring" or "proceed"


def is_imperative(verb: str) -> bool:
    """Whether a step can open with it. WLP also tags "adding", "stored" and the odd full stop as actions."""
    return bool(re.fullmatch(r"[a-z][a-z -]+", verb)) and not _INFLECTED.search(verb.split()[0])


def commonest_verbs(sentences: Iterable[Sentence], count: int) -> tuple[str, ...]:
    actions = (name.lower() for sentence in sentences for name in sentence.names([ACTION]))
    return tuple(verb for verb, _ in Counter(filter(is_imperative, actions)).most_common(count))


def read_verbs(path: Path) -> list[str]:
    """Verbs parted by lines, commas, semicolons or tabs. `#` starts a comment, and a header `verb` is passed over."""
    text = re.sub("#.*", "", read_text(path, MAX_BYTES).lower())
    cells = (plain_text(cell).strip("\"' ") for cell in re.split("[\n,;\t]", text))
    verbs = distinct(cell for cell in cells if cell not in ("", "verb", "verbs"))
    if not 2 <= len(verbs) <= MOST_VERBS:
        raise InputError(f"{path}: needs from 2 to {MOST_VERBS:,} verbs, one on each line, and has {len(verbs):,}")
    return verbs
