"""Reduces ordinary English to a few canonical words."""

import re

SIZES = {"tiny": -1.0, "small": -0.7, "smaller": -0.55, "midsize": 0.0, "bigger": 0.55, "big": 0.7, "huge": 1.0}
SHADES = {"black": -0.85, "dark": -0.6, "darker": -0.5, "midshade": 0.0, "lighter": 0.5, "light": 0.6, "white": 0.85}
SPEEDS = {"motionless": 0.12, "slow": 0.35, "fast": 1.0}
WAYS = {"left": -1, "right": 1, "up": -1j, "top": -1j, "above": -1j, "down": 1j, "bottom": 1j, "below": 1j}

_VIEW = r"(?:(?:of|from) )?(?:my |the |your )?(?:view|circle|screen|sight|frame|area|field|range)"
# Order matters: idioms go first, so that their "left", "right", "up" or "little" is not taken at face value.
_RULES = {
    "": r"no (?:problem|worries)|a (?:little|tiny) bit|a (?:bit|lot|tad|touch)|(?:kind|sort) of"
    r"|a little(?= (?:\w+er|to|up|down|left|right|above|below)\b| ?[,.?!]|$)|slightly|fairly|pretty|rather|quite"
    r"|somewhat|just|right(?= (?:next|beside|by|above|below|under|at|near|on|in|there|now)\b)",
    "enters": rf"(?:comes?|came|coming|moves?|moved|drifts?) (?:in|into|onto)(?: {_VIEW})?"
    rf"|enter\w*|appear\w*|shows? up|(?:start\w*|from) (?:out|off|outside) ?{_VIEW}",
    "gone": rf"(?:left|leav\w+|exit\w*|out|off|outside) {_VIEW}|(?:moved|went|drifted) (?:out|off|away)(?= ?[,.!]|$)"
    r"|not any ?more|(?:(?<=^it )|(?<= it )|(?<=ours )|(?<=mine )|(?<=has ))left"
    r"|(?<=one )left(?= ?[,.!]|$)|lost|lose|disappear\w*|vanish\w*|no longer|any ?more|off-?screen|leaves|exit\w*",
    "ours": r"(?:the |our |that |my |your )?(?:same|last|previous|old|earlier|prior) (?:one|dot|pick|choice)|mine again"
    r"|our (?:dot|one|pick|choice|guy)|(?:one|dot) (?:that )?we \w+|same(?= again| as before| ?\?|$)"
    r"|from (?:before|last \w+)",
    "motionless": r"(?:barely|hardly|scarcely|not|never) (?:even |really )?(?:mov|budg)\w+|stationary|almost still"
    r"|(?:stay|sit|stand|hold|remain)\w* (?:still|put|in place)|(?:moves?|moving) very little",
    "yes": r"y(?:ea+h?|ep|up|a|ess+)|ok(?:ay)?|(?<!not )sure|correct|agreed?|exactly|indeed|all ?right"
    r"|that (?:is )?right"
    r"|(?:got|found) (?:it|that)|sounds good|me too|so do i|i do(?! not)|think so|perfect|great|match(?:es)?|same here",
    "no": r"nope|nah|negative|none|nothing|neither",
    "pick": r"pick\w*|select\w*|choos\w+|chose\w*|click\w*|tak(?:e|ing)|go(?:ing)? (?:with|for)|lock\w*|done|stick\w*",
    "ends": r"(?:end|wind|finish|land|stop|settl|rest)(?:e|s|es|ed|ped|ing|ping)?(?: up)?|sit(?:s|ting)|located",
    "starts": r"(?:start|begin|began)\w*(?: off| out)?",
    "slow": r"slow(?:s|ed|ing) down|slow\w*|crawl\w*|creep\w*|sluggish\w*|gently"
    r"|(?:short|small|little) (?:way|distance|move|hop)s?",
    "fast": r"fast\w+|quick\w*|rapid\w*|swift\w*|speedy|zip\w*|zoom\w*|rac(?:es|ing)|(?:long|big) (?:way|distance)s?",
    "moves down": r"fall\w*|fell|drop\w*|sink\w*|descend\w*",
    "moves up": r"ris(?:e|es|ing)|rose|climb\w*|ascend\w*",
    "curves": r"curv\w+|arc(?:s|ing)?|bend\w*|hook\w*|turn(?:s|ed|ing)|swing\w*|veer\w*|loop\w*",
    "moves": r"mov\w+|go|goes|going|went|head(?:s|ed|ing)?|travel\w*|drift\w*|slid\w*|glid\w+|float\w*"
    r"|com(?:e|es|ing)|came|run(?:s|ning)|fl(?:ies|ying|ew)|shoot\w*|wander\w*|roll\w*",
    "grey": r"gr[ae]y\w*",
    "midshade": r"(?:medium|mid|middle|average|plain|middling) (?:grey|shade\w*|tone\w*|colou?r\w*)",
    "midsize": r"(?:medium|mid|middle|average|normal|regular|moderate\w*) ?size\w*|medium|average|middling",
    "tiny": r"(?:very|really|super) (?:small|little)|smallest|tiniest|teeny|minuscule",
    "huge": r"(?:very|really|super) (?:big|large)|biggest|largest|giant|enormous|massive",
    "black": r"(?:very|really|super) dark|darkest|blackish|blackest",
    "white": r"(?:very|really|super) (?:light|pale|faint)|lightest|palest|faintest|whitish|brightest",
    "small": r"little|smallish|petite",
    "big": r"large|largish|biggish|fat|sizable",
    "bigger": r"larger",
    "dark": r"darkish|charcoal|deep",
    "light": r"pale|faint|lightish|bright|silver\w*|faded",
    "lighter": r"paler|fainter|brighter",
    "up left": r"north ?west\w*",
    "up right": r"north ?east\w*",
    "down left": r"south ?west\w*",
    "down right": r"south ?east\w*",
    "left": r"west(?:wards?|ern)?|leftwards?",
    "right": r"east(?:wards?|ern)?|rightwards?",
    "up": r"north(?:wards?|ern)?|upwards?",
    "down": r"south(?:wards?|ern)?|downwards?",
    "above": r"on top of|atop|higher than|over(?= (?:it|a|an)\b)",
    "below": r"under(?:neath)?|beneath|lower than",
    "top": r"upper|high(?:er|est)?|topmost",
    "bottom": r"low(?:er|est)?",
    "near": r"(?:next|close|closest|nearest|adjacent) to|beside|alongside|touching|by(?= (?:it|a|an)\b)",
    "nearby": r"close by",
    "nearby a dot": r"(?:closest|nearest|neighbou?ring) (?:dot|one)|neighbou?r",
    "dot": r"dots|circles?|balls?|spots?|points?|ones?|blob|guy",
    "a": r"an|two|three|some",
}
_PATTERNS = [(re.compile(rf"\b(?:{rule})\b"), word) for word, rule in _RULES.items()]
_CORE = re.findall(
    r"\w+",
    "small large medium little tiny light dark black pale grey gray left right down moves moving slowly quickly above "
    "below still north south east west upward downward smaller bigger larger darker lighter same gone lost nope yeah",
)
_TYPOS = {w[:i] + w[i + 1] + w[i] + w[i + 2 :]: w for w in _CORE for i in range(len(w) - 1)}
_TYPOS |= {w[:i] + w[i + 1 :]: w for w in _CORE if len(w) > 4 for i in range(2, len(w) - 1)}
_TYPOS |= {w[:i] + w[i] + w[i:]: w for w in _CORE for i in range(len(w))}


def normalise(text: str) -> str:
    text = re.sub(r" - |[\n;:()]", ", ", text.lower().replace("’", "'")).replace("-", " ")
    text = re.sub(r"n't\b|\b(?:(do|does|did|is|ca)nt|(can)not)\b", r"\1\2 not", text)
    text = re.sub(r"'(?:s|ll|ve|m|re|d)\b", "", text)
    text = re.sub(r"[a-z]+", lambda word: _TYPOS.get(word[0], word[0]), text)
    for pattern, word in _PATTERNS:
        text = " ".join(pattern.sub(word, text).split())
    return text
