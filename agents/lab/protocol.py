"""From a track's frames to the steps of a protocol."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from agents.lab.decode import write_sentences
from agents.lab.model import SentenceModel
from agents.lab.segments import PAUSE, segment
from agents.lab.sources import Source
from agents.lab.viterbi import Candidate, choose
from agents.lab.windows import Window, object_sequences, object_sets
from corpora.lab.steps import Step
from corpora.lab.tracks import Frame


class Scene(NamedTuple):
    start: float
    end: float
    objects: tuple[str, ...]


class WrittenStep(NamedTuple):
    start: float
    end: float
    sentence: str
    objects: tuple[str, ...]
    given_verb: str | None = None  # from the video or a step file; otherwise the model guessed one


# A verb for each scene, or None where it is not known.
VerbFinder = Callable[[Sequence[Scene]], Sequence[str | None]]


def write_protocol(
    model: SentenceModel, frames: Sequence[Frame], find_verbs: VerbFinder | None = None, pause: float = PAUSE
) -> list[WrittenStep]:
    """A careful model writes each segment. The papers' models write every window, and the search picks among them."""
    careful = model.settings.method == "careful"
    windows = segment(frames, pause) if careful else object_sets(frames)
    scenes = [_scene(frames, window) for window in windows]
    verbs = find_verbs(scenes) if find_verbs else [None] * len(scenes)
    sources = [Source(tuple(sorted(scene.objects)), verb) for scene, verb in zip(scenes, verbs, strict=True)]
    written = write_sentences(model, sources)
    candidates = [Candidate(w.first, w.last, *written[source]) for w, source in zip(windows, sources, strict=True)]
    return [
        WrittenStep(scenes[i].start, scenes[i].end, candidates[i].sentence, scenes[i].objects, verbs[i])
        for i in (range(len(windows)) if careful else choose(candidates))
    ]


def list_names(frames: Sequence[Frame], once: bool = False, pause: float = PAUSE) -> list[WrittenStep]:
    """The paper's baseline, which writes out each object sequence as it is; or the names of each segment, `once`."""
    scenes = (_scene(frames, window) for window in (segment(frames, pause) if once else object_sequences(frames)))
    return [WrittenStep(start, end, ", ".join(objects), objects) for start, end, objects in scenes]


def true_verbs(steps: Sequence[Step]) -> VerbFinder:
    """Gives a scene the verb of the step that it overlaps the longest."""

    def verb_of(scene: Scene) -> str | None:
        overlaps = [min(scene.end, step.end) - max(scene.start, step.start) for step in steps]
        return steps[overlaps.index(max(overlaps))].verb if max(overlaps) >= 0 else None

    return lambda scenes: list(map(verb_of, scenes))


def _scene(frames: Sequence[Frame], window: Window) -> Scene:
    return Scene(frames[window.first].time, frames[window.last].time, window.objects)
