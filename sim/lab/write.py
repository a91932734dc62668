"""`sim.lab write`: a track to a protocol."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from agents.lab.protocol import VerbFinder, WrittenStep, true_verbs
from agents.lab.segments import PAUSE
from agents.lab.windows import Crowded
from corpora.command import require_at_least
from corpora.lab.rows import as_json
from corpora.lab.steps import read_steps
from corpora.lab.tracks import read_track
from corpora.outputs import require_unused, write_whole
from envs.errors import InputError
from sim.lab.markdown import as_markdown
from sim.lab.systems import System
from sim.lab.verb_flags import VerbFlags


@dataclass
class Write(VerbFlags):
    """Write numbered steps, with their times, from the objects handled in each frame."""

    track: Positional[Path]
    """CSV or JSON with `time` and `object`."""
    video: Path | None = None
    """The video of the track, to take verbs from."""
    true_verbs: Path | None = None
    """A step file to take verbs from instead."""
    model: str = "careful"
    """careful; the papers' copy, no-copy or names; names-once; or a checkpoint."""
    pause: float = PAUSE
    """Taking up another object after more seconds than this starts a new step."""
    format: Literal["markdown", "json"] | None = None
    """Markdown, unless --out ends in .json. The JSON is a step file."""
    json: bool = False
    """Short for --format json."""
    out: Path | None = None
    """A new file to write, in place of the terminal."""

    def run(self) -> None:
        require_at_least(0, pause=self.pause)
        if self.video and self.true_verbs:
            raise InputError("verbs come from --video or from --true-verbs, not from both")
        if not self.video and (self.verbs, self.video_model) != (VerbFlags.verbs, VerbFlags.video_model):
            raise InputError("--verbs and --video-model need a --video to look at")
        if self.out:
            require_unused(self.out)
        track, system = read_track(self.track), System(self.model, self.device)
        try:
            steps = system.write(track, self._verb_finder(), self.pause)
        except Crowded as error:
            raise InputError(f"{self.track}: {error}") from None
        note = f"{system.caution} {self._about_verbs(steps)}".strip()
        if self.json or self.format == "json" or (not self.format and self.out and self.out.suffix == ".json"):
            text = as_json("steps", [step._asdict() for step in steps], note)
        else:
            text = as_markdown(self.track.name, steps, note)
        if self.out:
            write_whole(self.out, text)
        else:
            print(text, end="")

    def _verb_finder(self) -> VerbFinder | None:
        if self.video:
            return self.verbs_in(self.video)
        return true_verbs(read_steps(self.true_verbs)) if self.true_verbs else None

    def _about_verbs(self, steps: list[WrittenStep]) -> str:
        if not self.video:
            return "A verb marked as given is from the step file." if self.true_verbs else ""
        if any(step.given_verb for step in steps):
            return "A verb marked as given was seen in the video by a model, and may be wrong too."
        return f"No verb is from the video: the video model's confidence was never above {self.threshold:g}."
