"""Each stranger's sentence frames, words and thresholds. Alternatives are separated by bars."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    frames: dict[str, str]
    sizes: tuple[str, ...]  # from smallest to largest
    shades: tuple[str, ...]  # from darkest to lightest
    size_cuts: tuple[float, ...]
    shade_cuts: tuple[float, ...]
    speed_cuts: tuple[float, ...]
    tolerance: float  # misfit allowed for each detail heard
    margin: float  # lead over the next dot that needs no checking
    neighbour_rate: float
    compass_rate: float
    typo_rate: float


VALIDATION = Style(
    frames={
        "offer": "do you have {a_dot} that {moves}?|i'm looking at {a_dot}, it {moves}.|{look} dot {moving}?"
        "|there's {a_dot} {moving} on mine.|how about {a_dot} which {moves}?",
        "offer_static": "do you have {a_dot}?|i'm looking at {a_dot}.|{look} dot?|how about {a_dot}?",
        "neighbour": "it has {other} {side} it.|it's {opposite} {other}.|there is {other} just {side} it.",
        "check": "does it have {other} {side} it?|is yours {opposite} {other}?",
        "look": "mine is {look}.|i'd call it {look}.",
        "motion": "it {moves}.|mine {moves}.",
        "ask_last": "still got our dot?|is the last one still there for you?|i still have ours, do you?"
        "|same one again?",
        "kept": "yep still here, picking it|yes i still have it. same again|still there, taking it",
        "lost": "ours left my view.|lost our dot.|the old one is gone for me.",
        "left": "that one goes out of my view.|saw it but it's gone now.",
        "yes": "yes i see it.|yep, got it.|yeah i have that.",
        "no": "no, don't see that.|nope.|i can't find that one.|not here, sorry.",
        "pick": "let's pick it|picking that one|ok, selecting it now",
        "wait": "i picked it, go ahead|ok, your turn to click it",
    },
    sizes=("tiny|very small", "small|little", "medium size|mid sized", "large|big", "very large|really big"),
    shades=("black|very dark", "dark|dark grey", "medium grey", "light|light grey", "very light|very pale"),
    size_cuts=(-0.85, -0.3, 0.3, 0.85),
    shade_cuts=(-0.72, -0.27, 0.27, 0.75),
    speed_cuts=(0.17, 0.45, 0.92),
    tolerance=1.25,
    margin=2.5,
    neighbour_rate=0.45,
    compass_rate=0.12,
    typo_rate=0.06,
)

FINAL = Style(
    frames={
        "offer": "can you see {a_dot} {moving}?|i've got {a_dot} here that {moves}.|{look} one, {moves}."
        "|any chance you see {a_dot} {moving}?|try this: {a_dot}, {moving}.|what about the {look} one that {moves}?",
        "offer_static": "can you see {a_dot}?|i've got {a_dot} here.|{look} one.|try this: {a_dot}.",
        "neighbour": "{other} sits {side} it.|you'll find it {opposite} {other}.|look for {other} {side} it.",
        "check": "with {other} {side} it?|to check, is it {opposite} {other}?",
        "look": "it looks {look} to me.|{look}, i would say.",
        "motion": "for me it {moves}.|it's {moving}.",
        "ask_last": "can you still see the one we picked?|previous dot still visible?|our pick stayed with me. you?",
        "kept": "yup, it stayed. clicking it again|sure, still in view. going with it|i do! choosing it again",
        "lost": "the previous dot disappeared on me.|our pick went off screen.|can't see our last one anymore.",
        "left": "that dot leaves my circle.|it vanished on my side.",
        "yes": "yup, found it.|yes, that matches.|i think so, yeah.",
        "no": "nah, nothing like that.|no luck.|hmm, i don't have it.|not seeing that.",
        "pick": "going with that|great, clicking it|alright, choose that dot",
        "wait": "done, select it when ready|i've chosen it already",
    },
    sizes=("teeny|really small", "smallish|small", "average sized|medium sized", "largish|big", "huge|very big"),
    shades=("almost black|really dark", "darkish|charcoal", "mid gray", "pale|light gray", "really light|very faint"),
    size_cuts=(-0.75, -0.2, 0.2, 0.75),
    shade_cuts=(-0.78, -0.22, 0.33, 0.7),
    speed_cuts=(0.2, 0.5, 0.85),
    tolerance=1.15,
    margin=3.0,
    neighbour_rate=0.35,
    compass_rate=0.22,
    typo_rate=0.1,
)
