"""The Wet Lab Protocol corpus, in brat form (Kulkarni et al. 2018) or in W-NUT 2020's CoNLL form."""

import bisect
import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from corpora.brat import read_brat
from corpora.files import data_folder, read_text
from corpora.lab.sentences import TOKEN, Entity, Sentence
from envs.errors import InputError

SPLITS = ("train", "dev", "test")

Protocols = dict[str, list[Sentence]]


def default_folder() -> Path:
    """W-NUT's edition in the data folder, or else the brat one."""
    for name in ("wlp-wnut", "wlp"):
        if (data_folder() / name).is_dir():
            return data_folder() / name
    raise InputError(f"{data_folder()} has no wlp-wnut or wlp folder; set COMMONGROUND_DATA or name a WLP folder")


def protocol_files(folder: Path) -> list[Path]:
    return sorted(path for pattern in ("*conll.txt", "*.conll", "*.ann") for path in folder.glob(pattern))


def split_folders(root: Path) -> dict[str, Path]:
    """The folder of each split that is there, as the data folder or W-NUT's repository lays them out."""
    places = ((split, root / name) for split in SPLITS for name in (f"{split}_data/Conll_Format", split))
    return {split: folder for split, folder in places if protocol_files(folder)}


def read_split(root: Path, split: str, across_lines: bool = False) -> Protocols:
    folder = split_folders(root).get(split)
    if folder is None:
        raise InputError(f"{root}: not a WLP folder: it has no {split} folder of .ann or _conll.txt files")
    return {path.stem.removesuffix("_conll"): read_protocol(path, across_lines) for path in protocol_files(folder)}


def sentences_of(protocols: Protocols) -> list[Sentence]:
    return [sentence for sentences in protocols.values() for sentence in sentences]


def unseen(protocols: Protocols, train: Iterable[Sentence]) -> Protocols:
    """`protocols` less the sentences that are also in `train`: WLP's splits share many, and six whole protocols."""
    seen = {sentence.key for sentence in train}
    return {name: [s for s in sentences if s.key not in seen] for name, sentences in protocols.items()}


def read_protocol(path: Path, across_lines: bool = False) -> list[Sentence]:
    """A sentence ends after a "." token, and with its line unless `across_lines`, which is how the paper counts."""
    whole, breaks = _read_brat(path) if path.suffix == ".ann" else _read_conll(path)
    stops = [index + 1 for index, token in enumerate(whole.tokens) if token == "."]
    edges = sorted({0, len(whole.tokens), *stops, *([] if across_lines else breaks)})
    return [whole.cut(start, end) for start, end in pairwise(edges)]


def _read_conll(path: Path) -> tuple[Sentence, list[int]]:
    """The whole protocol as one run of tokens, and where its lines break."""
    tokens: list[str] = []
    entities: list[Entity] = []
    breaks = [0]
    for number, row in enumerate(read_text(path).split("\n"), 1):
        if not row.strip():
            breaks.append(len(tokens))
            continue
        match = re.fullmatch(r"(.+?)[\t ]+(?:O|([BI])-(\S+))\s*", row)
        if match is None:
            raise InputError(f"{path}, line {number}: expected a token, a tab and a tag (O, B-… or I-…), not {row!r}")
        token, place, tag = match.groups()
        adjoins = entities and (entities[-1].tag, entities[-1].end) == (tag, len(tokens)) and breaks[-1] < len(tokens)
        if place == "I" and adjoins:
            entities[-1] = entities[-1]._replace(end=len(tokens) + 1)
        elif place:
            entities.append(Entity(tag, len(tokens), len(tokens) + 1))
        tokens.append(token)
    return Sentence(tuple(tokens), tuple(entities)), breaks


def _read_brat(path: Path) -> tuple[Sentence, list[int]]:
    """A discontinuous span counts by its first piece, and of overlapping spans the first and longest counts."""
    document = read_brat(path)
    text = document.text
    pieces = sorted(((*min(s.pieces), s.label) for s in document.spans.values()), key=lambda p: (p[0], -p[1]))
    # Spans may start or end inside a word, as in "10mlPBS", so the text is cut at their edges before it is tokenised.
    edges = sorted({0, len(text), *(edge for start, end, _ in pieces for edge in (start, end))})
    tokens = [token for start, end in pairwise(edges) for token in TOKEN.finditer(text, start, end)]
    starts = [token.start() for token in tokens]
    entities: list[Entity] = []
    for start, end, tag in pieces:
        entity = Entity(tag, bisect.bisect_left(starts, start), bisect.bisect_left(starts, end))
        if entity.end > entity.start >= (entities[-1].end if entities else 0):
            entities.append(entity)
    breaks = [bisect.bisect_left(starts, match.start()) for match in re.finditer("\n", text)]
    return Sentence(tuple(token[0] for token in tokens), tuple(entities)), breaks
