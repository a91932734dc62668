"""The `train.rl` command."""

import copy
import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from agents.device import choose_device, joined_ranks, rank_and_world
from agents.dialogue.gru.side import GruSide
from agents.dialogue.registry import load_model, load_side
from corpora.command import require_at_least, require_between
from corpora.files import data_folder
from envs.errors import InputError
from envs.seeding import derive_seed
from train.dialogue import sources
from train.dialogue.fitting import mixture_loss
from train.dialogue.mixture import Augmenter, Mixture
from train.loop import Metrics, Schedule, Task, fit
from train.resuming import identity_of, require_free
from train.rl.curves import draw_curves
from train.rl.drift import evaluate
from train.rl.lessons import Teacher
from train.rl.ppo import PPO, Settings, make_critic
from train.rl.rollouts import Arena

CURVES = (
    *("reward", "turns_lost", "word_kl", "takes_up"),
    *("people_target", "with_scripted", "with_stranger", "directions_true"),
)
_CRITIC_RATE = 5e-3


@dataclass
class Options:
    """Fine-tune a GRU player by PPO in the game, and watch that it keeps its English."""

    agent: str = "gru-supervised"
    """The player to start from: a shipped one or a checkpoint's folder."""
    out: Path = Path("runs/rl")
    """Folder for the checkpoint, the state to resume from, TensorBoard logs and curves.png."""
    partners: tuple[str, ...] = ("self", "self", "scripted")
    """Each gets an equal share of the games: self, frozen (the agent at its last evaluation), or any player."""
    rollouts: int = 36
    games: int = 300
    """In a rollout, on each rank."""
    lookalikes: float = 0.3
    """Share of the games whose dots look much alike. Misses are rare, and these give more to learn from."""
    horizon: int = 36
    """Moves after which a game is cut short and bootstrapped."""
    turns: int = 240
    """Turns of a rollout to learn from, drawn by how surprising they were."""
    minibatches: int = 4
    epochs: int = 1
    learning_rate: float = 2e-4
    temperature: float = 0.5
    """Of the policy in rollouts. Evaluations use selfplay's default."""
    kl: float = 0.3
    """Weight of the KL term to the starting agent on words. On plans it is a third of that."""
    supervised: float = 0.4
    """Weight of the supervised loss, on people's dialogues and scripted games."""
    no_people: bool = False
    """Do without the data folder's dialogues, in the supervised loss and in evaluations."""
    word_cost: float = 0.0001
    move_cost: float = 0.01
    """If moves are cheap, the agent learns to say no to any wording that it is less than sure of."""
    evaluate_every: int = 12
    """Rollouts between evaluations, which are also the points to resume from."""
    evaluation_games: int = 1000
    seed: int = 0
    resume: bool = False
    device: str | None = None
    """Default: CUDA when present, else the CPU."""


def main(options: Options) -> None:
    values = vars(options)
    counts = "rollouts games turns minibatches epochs evaluate_every evaluation_games"
    require_at_least(1, **{name: values[name] for name in counts.split()})
    require_at_least(0, **{name: values[name] for name in ("kl", "supervised", "word_cost", "move_cost", "seed")})
    require_between(0, 1, lookalikes=options.lookalikes)
    require_at_least(2, horizon=options.horizon)
    require_at_least(0.01, temperature=options.temperature)
    require_at_least(1e-9, learning_rate=options.learning_rate)
    require_free(options.out, options.resume)
    torch.set_num_threads(1)  # the model is small: more ranks under torchrun gain more than more threads
    device = choose_device(options.device)
    model = load_model(options.agent, device)
    if not model or not options.partners:
        raise InputError("--agent must be a GRU player, and --partners must name at least one player")
    start, frozen = (copy.deepcopy(model).requires_grad_(False) for _ in range(2))
    own = {"self": None, "frozen": functools.partial(GruSide, model=frozen)}
    arena = Arena(
        Teacher(model, start, options.temperature, options.kl, options.kl / 3),
        [own[name] if name in own else load_side(name, device) for name in options.partners],
        *(options.games, options.horizon, options.turns, options.word_cost, options.move_cost, options.lookalikes),
    )
    torch.manual_seed(options.seed)
    critic = make_critic(arena.features).to(device)
    settings = Settings(options.minibatches, options.epochs, critic_first=options.rollouts // 15)
    ppo, interval = PPO(arena.collect, critic, settings), options.evaluate_every * settings.steps

    people = sources.Dialogues() if options.no_people else sources.people_static(data_folder())
    if options.supervised:
        scripted = sources.scripted(min(2000, 30 * options.rollouts), derive_seed("rl", options.seed))
        mixture = Mixture([(people.train, 0.3), (scripted.train, 0.7)], 1500, options.seed)
        imitate = functools.partial(mixture_loss, model, mixture, Augmenter(model.words, options.seed))

    def loss(step: int, rng: np.random.Generator) -> tuple[Tensor, Metrics]:
        if step % interval == 0:
            frozen.load_state_dict(model.state_dict())
        _without_dropout(model)
        total, figures = ppo.loss(step, rng)
        if options.supervised and step >= settings.critic_first * settings.steps:
            total = total + options.supervised * imitate(step, rng)[0]
        return total, figures

    task = Task(
        nn.ModuleDict({"policy": model, "critic": critic}),
        loss,
        lambda: evaluate(model, people.valid, options.evaluation_games),
        lambda: model.save(options.out),
        identity_of(options),
        boosts={"critic": _CRITIC_RATE / options.learning_rate},
        validate_first=True,
    )
    steps = options.rollouts * settings.steps
    schedule = Schedule(
        steps, options.learning_rate, warmup=0, weight_decay=0, validate_every=interval, seed=options.seed
    )
    with joined_ranks(device):
        history = fit(task, schedule, options.out, options.resume)
        if rank_and_world()[0] == 0:
            draw_curves({options.out.name: history}, CURVES, options.out / "curves.png")
            print(f"Saved, with curves.png. Play it with: python -m sim.selfplay --games 2000 --agent {options.out}")


def _without_dropout(model: nn.Module) -> None:
    """A move must be as likely in learning as in play. `eval` would do, but cuDNN's GRU then has no gradient."""
    for module in model.modules():
        if isinstance(module, nn.Dropout | nn.Embedding):
            module.eval()
