"""`sim.lab simulate`: save the simulated runs that `score` uses."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from corpora.command import require_at_least
from corpora.lab import wlp
from corpora.lab.runs import write_runs
from corpora.lab.simulated import simulate_runs
from corpora.outputs import require_unused


@dataclass
class Simulate:
    """Save tracks simulated from WLP's protocols, with their step files."""

    out: Positional[Path]
    """A new or empty folder."""
    data: Path | None = None
    """WLP in brat or CoNLL form (default: from the data folder)."""
    split: Literal["dev", "test"] = "test"
    seed: int = 0

    def run(self) -> None:
        require_at_least(0, seed=self.seed)
        require_unused(self.out)
        runs = simulate_runs(self.data or wlp.default_folder(), self.split, self.seed)
        write_runs(self.out, runs, f"simulated from WLP's {self.split} split with seed {self.seed}")
        print(f"{len(runs)} simulated runs in {self.out}")
