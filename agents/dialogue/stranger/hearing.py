"""Parses a message into an answer, questions and a description, by keywords."""

import re
from dataclasses import dataclass, field

from agents.dialogue.stranger.lexicon import SHADES, SIZES, SPEEDS, WAYS, normalise

_WAY, _LOOK = "|".join(WAYS), "|".join([*SIZES, *SHADES, "grey", "dot"])
_SLANT = rf"(?:(?:{_WAY}) (?:and )?(?:to )?(?:the )?)?"
_RELATION = rf"{_SLANT}(?:(?:{_WAY}) (?:side )?(?:of|from)|above|below|near|between|past|towards?)"
_OF_OTHER = re.compile(rf"\b({_RELATION}) (?=(?:a|another|ours|{_LOOK}|the (?:{_LOOK}))\b)")
_OF_IT = re.compile(rf"\b{_RELATION} (?:it|that|this)\b|\bits (?:{_WAY})\b|\bnearby\b")
_ANOTHER = re.compile(rf"\b(?:a|another|the other) (?:\w+ )?(?:{_LOOK})\b")
_BREAK = re.compile(
    r"(?<=[,.!?])|(?<=\bgone)\b|\b(?=(?:but|(?:how|what) about|do you|and it|so|i (?:have |got |see )+a)\b)"
)
_LIST_COMMA = re.compile(rf"\b({'|'.join([*SIZES, *SHADES])}) ?,(?= (?:{_LOOK})\b)")
_DENIAL = re.compile(
    r"\bnot (?:\w+ )?(?:see\w*|have|find|yes|there|here|mine|me|it|that|in|sure)\b|(?:see|have) no\b|i do not$"
)
_ASSENT = re.compile(r"\byes\b|\b(?:see|have) (?:it|that|this)\b|\bthat (?:is )?(?:it|the dot)$")
_TOPICS = {
    "look": r"(?:what|which) (?:size|colou?r|shade)|how (?:big|small|dark|light)\b|\b(?:big|small|dark|light) or\b",
    "motion": r"which (?:way|direction)|what direction|how (?:fast|slow)|(?:how|where) (?:does|did|is) \w+ moves",
    "neighbour": r"\bwhere\b(?!.*moves)|\b(?:what|anything)\b.* (?:near|nearby|around)\b",
    "all": r"which dot|more (?:detail|info)|describe|tell me more|what do you mean",
}


@dataclass
class Description:
    size: str = ""
    shade: str = ""
    speed: str = ""
    legs: list[complex] = field(default_factory=list)  # directions are x + yj, with +y down
    place: complex = 0
    enters: bool = False
    neighbour: "Description | None" = None
    side: complex = 0  # of a neighbour: where it lies from the main dot

    def details(self) -> int:
        return sum(map(bool, (self.size, self.shade, self.speed, self.legs, self.place, self.enters, self.neighbour)))


@dataclass
class Heard:
    answer: str = ""  # yes, no, gone or nothing
    ours: bool = False  # speaks of the last pick as still there, or asks whether it is
    pick: bool = False
    fresh: bool = False  # brings in a dot, rather than saying more of the one in hand
    topic: str = ""
    dot: Description = field(default_factory=Description)


def _way(text: str) -> complex:
    return complex(sum({WAYS[word] for word in text.split() if word in WAYS}))


def _read_look(text: str, dot: Description) -> None:
    for word in re.sub(r"\b(?:not|nor) (?:very |too |that |so |as |the )?\w+", "", text).split():
        dot.size = dot.size or (word if word in SIZES else "")
        dot.shade = dot.shade or (word if word in SHADES else "")


def _read_main(text: str, dot: Description, moving: bool) -> None:
    _read_look(text, dot)
    dot.enters |= "enters" in text
    text = re.sub(r"\bfrom (?:the )?(?:(?:" + _WAY + r")\b ?)+|\bnot (?:very |too |that |so )?\w+", " ", text)
    verb = "moves" if moving else "ends"
    for part in re.split(r"\b(?=(?:moves|curves|then|ends|starts|(?:in|on|at|near) (?:the|my))\b)", text):
        words = part.split() or [""]
        dot.speed = next((word for word in words if word in SPEEDS), dot.speed)
        verb = "moves" if words[0] in ("moves", "curves", "then") else verb
        verb = "ends" if words[0] in ("ends", "in", "on", "at", "near") and verb != "starts" else verb
        verb = "starts" if words[0] == "starts" and "moves" not in words else verb
        placed = words[0] not in ("moves", "curves") and re.search(r"\b(?:top|bottom|side|corner|edge)\b", part)
        if _way(part) and verb == "moves" and not placed:
            dot.legs.append(_way(part))
        elif _way(part) and verb != "starts":
            dot.place = _way(part)


def _split_neighbour(clause: str, dot: Description) -> str:
    """Moves what `clause` says of a neighbour into `dot`, and returns what it says of the main dot."""
    anchor, relation = _OF_IT.search(clause), _OF_OTHER.search(clause)
    mentions = [found.start() for found in _ANOTHER.finditer(clause)]
    later = mentions if dot.size or dot.shade else mentions[1:]
    joined = re.search(rf"\b(?:with|has|it have|and(?= another)) (?={_ANOTHER.pattern})", clause)
    if dot.neighbour and not dot.neighbour.side and re.fullmatch(rf"(?:(?:to|on|the|and|{_WAY}) ?)+", clause):
        dot.neighbour.side = _way(clause)
        return ""
    if anchor:
        cut = max((start for start in mentions if start < anchor.start()), default=anchor.start() if mentions else 0)
        side = _way(" ".join(re.split(r"\bmoves\b.*?(?=ends|$)", clause[cut : anchor.start()]) + [anchor[0]]))
    elif relation:
        cut, side = relation.start(), -_way(relation[1])
    elif joined or (later and re.search(r"\b(?:and|there|has|another)\b", clause)):
        cut = joined.end() if joined else later[0]
        side = 0 if "moves" in clause[cut:] else _way(clause[cut:])
    else:
        return clause
    other, *resumed = re.split(r"\band (?=moves|it\b)", clause[cut:], maxsplit=1)
    if dot.neighbour is None and not re.search(r"\b(?:ours|starts|past|towards?)\b", clause):
        dot.neighbour = Description(side=side)
        _read_look(other, dot.neighbour)
    return " ".join([clause[:cut], *resumed])


def hear(message: str, moving: bool) -> Heard:
    # A fallback offered with "if not" would blur the answer to the question before it.
    heard, text = Heard(), _LIST_COMMA.sub(r"\1", normalise(message)).split(" if not")[0]
    for clause in _BREAK.split(text):
        asks = "?" in clause or bool(re.match(r" ?(?:do|did|is|can|are) (?!not)", clause))
        clause = " ".join(re.findall(r"[a-z]+", clause))
        if topic := next((name for name, rule in _TOPICS.items() if re.search(rule, clause)), ""):
            heard.topic = topic
            continue
        if "gone" in clause.split() and not re.search(r"\bnot gone|\bif\b", clause):
            heard.ours = asks and not heard.dot.details()
            heard.answer = heard.answer if asks else "gone"
            # What came before named the lost dot, not a new one.
            heard.dot, heard.fresh = Description(), False
            continue
        if _DENIAL.search(clause):
            heard.answer = "gone" if heard.answer == "gone" else "no"
            continue
        if re.search(r"^no\b|\bno$|\bno (?:luck|such|sorry|yes)\b", clause):
            heard.answer = heard.answer or "no"
        elif clause.startswith("yes") or (not asks and _ASSENT.search(clause)):
            heard.answer = heard.answer or "yes"
        main = _split_neighbour(clause, heard.dot)
        heard.ours |= bool(re.search(r"\b(?:ours|still|again)\b", main)) and heard.answer not in ("no", "gone")
        heard.pick |= "pick" in main.split()
        heard.fresh |= bool(_ANOTHER.search(main)) and not re.search(r"\b(?:it|mine|yours)(?: is)? a\b", main)
        _read_main(main, heard.dot, moving)
    return heard
