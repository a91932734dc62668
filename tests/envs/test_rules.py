from dataclasses import replace

import numpy as np
import pytest
import torch

from envs import DYNAMIC, Games, generate_scenario
from envs.layout import NO_PICK
from envs.rules import ENDINGS, to_numpy


def one_game(seed=0, config=DYNAMIC):
    return Games([generate_scenario(seed)], config, openers=[0])


def move(games, select=NO_PICK, message=""):
    return int(games.step(np.array([select]), [message])[0])


def slots(games, same):
    """A slot for each player in this turn, holding the same dot or two different ones."""
    dots = games.views.dot[0, games.turn[0], :, :7]
    return np.argwhere((dots[0][:, None] == dots[1]) == same)[0]


def test_five_matches_complete_the_game_and_players_alternate_across_turns():
    games, movers = one_game(), []
    for _ in range(5):
        picks = slots(games, same=True)
        for select, reward in [(False, 0), (True, 0), (True, 1)]:
            movers.append(int(games.mover[0]))
            assert move(games, picks[movers[-1]] if select else NO_PICK) == reward
    assert movers == [0, 1] * 7 + [0]
    assert (games.score[0], ENDINGS[games.ending[0]]) == (5, "completed")


def test_a_miss_ends_the_game_and_a_finished_game_is_inert():
    games = one_game()
    assert [move(games, slot) for slot in slots(games, same=False)] == [0, 0]
    assert ENDINGS[games.ending[0]] == "miss"
    before = games.observation(0, 0)
    assert [move(games, slot, "more") for slot in slots(games, same=True)] == [0, 0]
    np.testing.assert_equal(games.observation(0, 0), before)


def test_a_pick_stands_until_it_is_changed():
    games = one_game()
    mine, theirs = slots(games, same=True)
    move(games, (mine + 1) % 7)
    assert games.observation(0, 1)["partner_selected"] == 1
    move(games), move(games, mine), move(games), move(games)
    assert games.observation(0, 0)["my_pick"] == mine
    assert move(games, theirs) == 1


def test_stalling_is_a_miss_but_the_last_move_may_still_settle():
    stalled, saved = one_game(), one_game()
    for _ in range(20):
        move(stalled)
    assert (stalled.score[0], ENDINGS[stalled.ending[0]]) == (0, "out_of_moves")
    for select in [NO_PICK] * 18 + list(slots(saved, same=True)):
        move(saved, select)
    assert (saved.score[0], saved.done[0], saved.observation(0, 0)["moves_left"]) == (1, False, 20)


def test_the_settling_message_is_not_delivered_and_the_pick_is_remembered():
    games = one_game()
    mine, theirs = slots(games, same=True)
    agreed = games.dot_id(0, 0, 0, mine)
    move(games, mine, "this one")
    assert games.observation(0, 1)["message"] == "this one"
    move(games, theirs, "a secret for the next turn")
    for player in (0, 1):
        seen = games.observation(0, player)
        assert seen["message"] == ""
        assert (seen["was_selected"].sum(), seen["was_selectable"].sum()) == (1, 7)
        assert games.dot_id(0, 1, player, seen["was_selected"].argmax()) == agreed


def test_a_view_shifts_and_then_its_dots_move():
    games = one_game()
    scenario = games.scenarios[0]
    for turn in (0, 2):
        view, dots = games.view(0, turn, 1), games.views.dot[0, turn, 1]
        start = scenario.viewers[max(turn, 1), 1]
        for frame, world, viewer in [(0, turn, start), (5, turn, None), (15, turn + 1, None)]:
            viewer = scenario.viewers[turn + 1, 1] if viewer is None else viewer
            expected = (scenario.positions[world, dots] - viewer) / 0.25
            inside = (np.linalg.norm(expected, axis=1) < 1) & (dots >= 0)
            assert (view.visible[:, frame] == inside).all()
            assert view.position[:, frame] == pytest.approx(expected * inside[:, None], abs=1e-6)
        assert view.size[:7] == pytest.approx((scenario.sizes[dots[:7]] - 10) / 3)
        assert view.shade[:7] == pytest.approx((scenario.greys[dots[:7]] - 128) / 75)


def test_nothing_outside_a_players_view_reaches_its_observation():
    games = one_game()
    scenario, unseen = games.scenarios[0], np.ones(len(games.scenarios[0].greys), bool)
    unseen[games.views.dot[0, 0, 0][games.views.dot[0, 0, 0] >= 0]] = False
    elsewhere = replace(
        scenario,
        id="another",
        dot_ids=tuple(dot + 100 for dot in scenario.dot_ids),
        positions=scenario.positions + 0.5,
        viewers=scenario.viewers[:, [0, 0]] + 0.5,
        greys=np.where(unseen, 53, scenario.greys),
    )
    seen, other = games.observation(0, 0), Games([elsewhere], openers=[0]).observation(0, 0)
    for key in seen:
        assert other[key] == pytest.approx(seen[key], abs=1e-6)


def test_slot_order_tells_nothing_of_ids_or_of_what_is_shared():
    dots = Games([generate_scenario(0)] * 1400, seeds=range(1400)).views.dot[:, :, :, :7]
    shared = (dots[:, 0, 0, :, None] == dots[:, 0, 1, None]).any(2)
    assert np.ptp(shared.mean(0)) < 0.1
    assert np.bincount(dots[:, 0, 0].argmin(1)).min() > 150
    assert (dots[:, :, 0] == dots[:, :, 1]).mean() < 1 / 7


def test_a_batch_plays_as_its_games_do_alone_and_as_tensors_do():
    scenarios, rng = [generate_scenario(3, index) for index in range(40)], np.random.default_rng(0)
    batch, tensors = Games(scenarios), Games(scenarios, device=torch.device("cpu"))
    alone = [Games([scenario], seeds=[index]) for index, scenario in enumerate(scenarios)]
    while not batch.done.all():
        seen = batch.observe()
        select = np.where(rng.random(40) < 0.3, seen["shade"][:, :7].argmin(1), NO_PICK)
        messages = [str(number) for number in rng.integers(99, size=40)]
        rewards = batch.step(select, messages).tolist()
        assert rewards == to_numpy(tensors.step(torch.as_tensor(select), messages)).tolist()
        assert rewards == list(map(move, alone, select, messages))
        for row in range(0, 40, 7):
            np.testing.assert_equal(alone[row].observation(0, 1), batch.observation(row, 1))
            np.testing.assert_equal(tensors.observation(row, 1), batch.observation(row, 1))
    assert batch.score.max() > 2
