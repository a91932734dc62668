"""The scripted player's words, for speaking and for hearing. The plainest comes first in each list."""


def _options(text: str) -> list[str]:
    return text.split(", ")


SIZES = {
    -2: _options(
        "tiny, very small, really small, teeny, super small, very little, minuscule, itty bitty, very tiny, extra small"
    ),
    -1: _options(
        "small, small, little, smallish, fairly small, pretty small, smaller, rather small, kinda small, petite, wee"
    ),
    0: _options(
        "medium-sized, medium sized, medium size, mid-sized, average sized, mid size, midsize, normal sized, "
        "med sized, regular sized, moderately sized, middling, average"
    ),
    1: _options(
        "large, big, big, biggish, largish, fairly large, pretty big, bigger, larger, good sized, sizable, fat, chunky"
    ),
    2: _options(
        "very large, very big, huge, really big, giant, really large, massive, enormous, super big, extra large"
    ),
}
SHADES = {
    -2: _options(
        "very dark, black, almost black, really dark, nearly black, very dark grey, very dark gray, jet black, "
        "super dark, blackish, near black, inky"
    ),
    -1: _options(
        "dark, dark grey, dark gray, darkish, darker, fairly dark, charcoal, deep grey, darker gray, pretty dark, "
        "slate, dusky"
    ),
    0: _options(
        "medium grey, medium gray, mid grey, mid-gray, grey, gray, med grey, plain gray, middle grey, mid tone, "
        "medium shade, greyish, grayish, medium colored, neutral gray"
    ),
    1: _options(
        "light, light grey, light gray, lightish, lighter, pale, fairly light, pale grey, silver, lighter gray, "
        "bright, faded, silvery"
    ),
    2: _options(
        "very light, very pale, really light, almost white, very light grey, very light gray, faint, super light, "
        "whitish, nearly white, washed out, white"
    ),
}
BIGGER = {1: _options("larger, bigger, slightly larger"), -1: _options("smaller, slightly smaller, tinier")}
LIGHTER = {1: _options("lighter, paler, slightly lighter"), -1: _options("darker, slightly darker")}
EXTREMES = {
    "largest": _options("largest, biggest"),
    "smallest": _options("smallest, tiniest, littlest"),
    "lightest": _options("lightest, palest, brightest, faintest"),
    "darkest": _options("darkest, blackest"),
    "fastest": _options("fastest, quickest"),
    "slowest": _options("slowest"),
}
NOUNS = _options("dot, one, dot, one, dot, circle, spot, ball, guy, blob, point, speck, disc")

# Each verb in the forms "it moves", "moving", "it moved" and "does it move".
VERBS = [
    verb.split("/")
    for verb in _options(
        "moves/moving/moved/move, goes/going/went/go, heads/heading/headed/head, "
        "travels/traveling/traveled/travel, moves/moving/moved/move, goes/going/went/go, "
        "drifts/drifting/drifted/drift, slides/sliding/slid/slide, glides/gliding/glided/glide, "
        "floats/floating/floated/float, runs/running/ran/run, rolls/rolling/rolled/roll, "
        "shifts/shifting/shifted/shift, wanders/wandering/wandered/wander, travels/travelling/travelled/travel, "
        "moves/headed/moved/move, scoots/scooting/scooted/scoot, sweeps/sweeping/swept/sweep"
    )
]
SPEED_VERBS = {
    1: [
        verb.split("/")
        for verb in _options(
            "zips/zipping/zipped/zip, shoots/shooting/shot/shoot, races/racing/raced/race, darts/darting/darted/dart, "
            "flies/flying/flew/fly, zooms/zooming/zoomed/zoom, speeds/speeding/sped/speed, rushes/rushing/rushed/rush"
        )
    ],
    -1: [
        verb.split("/")
        for verb in _options("creeps/creeping/crept/creep, crawls/crawling/crawled/crawl, inches/inching/inched/inch")
    ],
}
CURVE_VERBS = [
    verb.split("/")
    for verb in _options(
        "curves/curving/curved/curve, arcs/arcing/arced/arc, bends/bending/bent/bend, turns/turning/turned/turn, "
        "swings/swinging/swung/swing, hooks/hooking/hooked/hook, veers/veering/veered/veer, "
        "swerves/swerving/swerved/swerve"
    )
]
VERTICAL_VERBS = {
    6: [verb.split("/") for verb in _options("rises/rising/rose/rise, climbs/climbing/climbed/climb")],
    2: [
        verb.split("/")
        for verb in _options("falls/falling/fell/fall, drops/dropping/dropped/drop, sinks/sinking/sank/sink")
    ],
}
SPEED_ADVERBS = {
    1: _options(
        "quickly, fast, really fast, pretty fast, rapidly, a long way, very quickly, swiftly, a lot, quite far"
    ),
    -1: _options("slowly, a little, a bit, very slowly, a short way, gently, just a little, a short distance, slow"),
}
SPEED_ADJECTIVES = {
    1: _options("fast, quick, speedy, fast moving"),
    -1: _options("slow, slow moving, sluggish"),
    -2: _options("almost still, nearly stationary, almost motionless"),
}
BARELY_MOVES = [
    verb.split("/")
    for verb in _options(
        "barely moves/barely moving/barely moved/barely move, hardly moves/hardly moving/hardly moved/hardly move, "
        "stays put/staying put/stayed put/stay put, barely budges/barely budging/barely budged/barely budge, "
        "doesn't move much/not moving much/didn't move much/stay in place, "
        "stays almost still/staying almost still/stayed almost still/stay almost still, "
        "sits still/sitting still/sat still/sit still"
    )
]
CURVES = {
    True: _options("in a curve, in an arc, along a curve, on a curved path, with a bend, with a turn"),
    False: _options("in a straight line, on a straight path, without turning"),
}
ENTERS = [
    verb.split("/")
    for verb in _options(
        "comes into view/coming into view/came into view/come into view, enters/entering/entered/enter, "
        "appears/appearing/appeared/appear, comes in/coming in/came in/come in, "
        "shows up/showing up/showed up/show up"
    )
]
ENDS = [
    verb.split("/")
    for verb in _options(
        "ends/ending/ended/end, ends up/ending up/ended up/end up, stops/stopping/stopped/stop, "
        "finishes/finishing/finished/finish, lands/landing/landed/land, settles/settling/settled/settle, "
        "winds up/winding up/wound up/wind up, comes to rest/coming to rest/came to rest/come to rest"
    )
]
STARTS = [
    verb.split("/")
    for verb in _options(
        "starts/starting/started/start, begins/beginning/began/begin, "
        "starts out/starting out/started out/start out, starts off/starting off/started off/start off"
    )
]
NEAR = _options("next to, near, close to, beside, right next to, by, not far from, very close to, alongside, right by")
ALONE = _options("by itself, on its own, all alone, away from the others, far from the rest, isolated")
LAST_PICK = _options(
    "our old one, our last dot, our previous dot, the one we picked, our last pick, the old dot, "
    "the previous one, our old dot, the last one, our previous pick, our dot from before, the one we chose, "
    "our last one"
)
COMPASS = _options("east, southeast, south, southwest, west, northwest, north, northeast")
