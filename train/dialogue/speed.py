"""Prints how many words a second training gets through, for `sim.bench`, which may not import this package."""

import functools
import statistics
from dataclasses import dataclass

import torch

from agents.device import choose_device
from agents.dialogue.registry import load_model
from corpora.command import run_command
from envs.errors import InputError
from train.dialogue.fitting import mixture_loss
from train.dialogue.mixture import Augmenter, Mixture
from train.dialogue.scripted_games import scripted_turns
from train.loop import Schedule, Task, fit


@dataclass
class Options:
    agent: str
    device: str
    repeats: int
    steps: int


def main(options: Options) -> None:
    torch.set_num_threads(1)
    if not (model := load_model(options.agent, choose_device(options.device))):
        raise InputError("--agent must be a GRU player")
    turns = [turn for batch in range(options.steps) for turn in scripted_turns(batch, 0)]
    mixture = Mixture([(turns, 1.0)], 2000, 0)
    task = Task(model, functools.partial(mixture_loss, model, mixture, Augmenter(model.words, 0)))
    schedule = Schedule(options.steps * (options.repeats + 1), 1e-4, validate_every=options.steps)
    rates = []
    for stretch in fit(task, schedule, quiet=True)[1:]:  # the first warms up
        steps = range(int(stretch["step"]) - options.steps, int(stretch["step"]))
        words = sum(len(move.words) for step in steps for turn in mixture.group(step) for move in turn.moves)
        rates.append(words / stretch["seconds"])
    print(statistics.median(rates))


if __name__ == "__main__":
    run_command(Options, main)
