"""Putting a probe to a player in generated scenes."""

import random
from collections.abc import Iterator

import numpy as np

from agents.dialogue.messages import Texts
from agents.dialogue.percepts import perceive
from agents.dialogue.players import MakeSide
from agents.dialogue.scripted.parser import parse
from envs import DYNAMIC, Games, generate_scenario
from envs.errors import InputError
from envs.layout import NO_PICK, PICKABLE, View
from envs.rules import to_numpy
from sim.audit.probes import Case, Probe, Reply


def scenes(seed: int, count: int) -> list[tuple[int, View]]:
    """Turn numbers and views: first turns, and as many second turns after a match."""
    games, views = Games([generate_scenario(seed, index) for index in range(count)]), []
    for turn in (0, 1):
        views += [(turn, games.view(row, turn, 0)) for row in range(turn, count, 2)]
        dots = games.views.dot[:, turn, :, :PICKABLE]
        picks = np.array(np.divmod((dots[:, 0, :, None] == dots[:, 1, None]).reshape(count, -1).argmax(1), PICKABLE))
        for _ in range(2):
            games.step(picks[games.mover, games.rows])
    random.Random(seed).shuffle(views)
    return views


def put(probe: Probe, views: list[tuple[int, View]], player: MakeSide, most: int) -> list[bool]:
    """Whether the reply was right, in each of up to `most` scenes that suit the probe."""
    suited = list(_cases(probe, views, most))
    if not suited:
        return []
    turns, shown, cases = zip(*suited, strict=True)
    rows, side = np.arange(len(cases)), player(range(len(cases)))
    seen = dict(zip(View._fields, map(np.stack, zip(*shown, strict=True)), strict=True))
    seen |= {"turn": np.array(turns), "my_move": rows * 0 + 1, "my_pick": rows * 0 + NO_PICK}

    def reply(moves_made: int, messages: list[str], partner_picks: bool) -> list[Reply]:
        now = {"moves_left": rows * 0 + DYNAMIC.max_moves - moves_made, "partner_selected": rows * 0 + partner_picks}
        said = side.act(rows, seen | now, Texts(messages))
        if said.plans is None:
            raise InputError("only a GRU or the scripted player tells which dot it means, so no other can be audited")
        columns = map(parse, said.messages.texts()), to_numpy(said.plans)[:, 1], to_numpy(said.select)
        return [Reply(meaning, focus, select, NO_PICK) for meaning, focus, select in zip(*columns, strict=True)]

    messages, answering = [case.message for case in cases], cases[0].answering
    earlier = [first.focus for first in reply(0, [""] * len(rows), False)] if answering else [NO_PICK] * len(rows)
    replies = reply(1 + answering, messages, cases[0].partner_picks)
    return [bool(c.right(r._replace(earlier_focus=focus))) for c, r, focus in zip(cases, replies, earlier, strict=True)]


def _cases(probe: Probe, views: list[tuple[int, View]], most: int) -> Iterator[tuple[int, View, Case]]:
    rng = random.Random(0)
    for turn, view in views:
        if most and (case := probe(perceive(view), rng)):
            if case.twins:
                size, shade, (model, twin) = view.size.copy(), view.shade.copy(), case.twins
                size[twin], shade[twin] = size[model], shade[model]
                view = view._replace(size=size, shade=shade)
            most -= 1
            yield turn, view, case
