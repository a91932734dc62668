import copy
import pickle
import subprocess
import sys

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as suite

from envs import InputError, dynamic_onecommon_v0, generate_scenario, onecommon_v0

both_games = pytest.mark.parametrize("game", [dynamic_onecommon_v0, onecommon_v0])


def darkest(observation):
    return {"message": "the darkest", "select": observation["shade"][:7].argmin()}


def play_out(env):
    returns = dict.fromkeys(env.possible_agents, 0.0)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        assert env.observation_space(agent).contains(observation) and info == {} and not truncated
        returns[agent] += reward
        env.step(None if terminated else darkest(observation))
    return returns


@both_games
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_own_suite(game):
    suite.api_test(game.env(), num_cycles=200)
    suite.parallel_api_test(game.parallel_env(), num_cycles=200)
    suite.seed_test(game.env)
    suite.parallel_seed_test(game.parallel_env)
    suite.render_test(game.env)
    suite.state_test(game.env(), game.parallel_env())


def test_the_games_are_in_the_registry():
    for name in ("dynamic_onecommon", "onecommon"):
        assert pettingzoo.make("aec", f"commonground/{name}-v0").metadata["name"] == f"{name}_v0"
        assert pettingzoo.make("parallel", f"commonground/{name}-v0").reset(seed=0)[0]["player_0"]["turn"] == 0


def test_rewards_add_up_to_the_score_in_both_forms():
    env, parallel, scores = dynamic_onecommon_v0.env(), dynamic_onecommon_v0.parallel_env(), []
    for seed in range(30):
        env.reset(seed=seed)
        returns = play_out(env)
        scores.append(env.unwrapped.games.score[0])
        observations, total = parallel.reset(seed=seed)[0], 0
        while parallel.agents:
            actions = {agent: darkest(seen) if seen["my_move"] else "ignored" for agent, seen in observations.items()}
            observations, rewards, *_ = parallel.step(actions)
            total += rewards["player_1"]
        assert list(returns.values()) == [scores[-1]] * 2 == [total] * 2
    assert max(scores) >= 3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_game_goes_on_by_itself(clone):
    env = dynamic_onecommon_v0.env(render_mode="rgb_array")
    env.reset(seed=4)
    env.step({"message": "héllo 日本語", "select": 7})
    env.render()
    twin, state = clone(env), env.state()
    assert twin.last()[0]["message"] == "héllo 日本語"
    returns = play_out(twin)
    assert (env.state() == state).all()
    assert play_out(env) == returns
    env.reset(), twin.reset()
    assert (env.state() == twin.state()).all()


def test_observing_changes_nothing_and_shares_no_memory():
    env = dynamic_onecommon_v0.env(render_mode="ansi")
    env.reset(seed=1)
    before = pickle.dumps(env)
    for agent in env.agents:
        for value in env.observe(agent).values():
            if isinstance(value, np.ndarray):
                assert value.base is None
                value.fill(9)
    env.render(), env.state()
    assert pickle.dumps(env) == before


def test_the_seed_or_the_options_set_scenario_and_opener():
    env, openers = dynamic_onecommon_v0.env(), set()
    for seed in range(12):
        env.reset(seed=seed)
        openers.add(env.agent_selection)
        env.reset(seed=seed, options={"scenario": generate_scenario(99), "opener": 1})
        assert (env.agent_selection, env.unwrapped.games.scenarios[0].id) == ("player_1", "G_99_0")
    assert len(openers) == 2


def test_the_static_game_is_one_still_turn():
    env = onecommon_v0.env()
    env.reset(seed=0)
    position = env.last()[0]["position"]
    assert (position == position[:, :1]).all() and env.last()[0]["visible"].sum() == 7 * 16
    assert max(play_out(env).values()) <= 1


def test_renders_show_the_view():
    picture, words = dynamic_onecommon_v0.env(render_mode="rgb_array"), dynamic_onecommon_v0.env(render_mode="ansi")
    picture.reset(seed=2), words.reset(seed=2)
    seen, pixels = picture.observe("player_0"), picture.render()
    for slot in range(7):
        x, y = (215 + 200 * seen["position"][slot, -1]).astype(int)
        assert pixels[y, x] == pytest.approx([seen["shade"][slot] * 75 + 128] * 3, abs=3)
    assert words.render().count("\nDot ") == 7


@pytest.mark.parametrize("action", [None, 3, {"select": 8}, {"select": 1.5}, {"message": 1}, {"message": "x" * 501}])
def test_an_action_outside_the_space_is_named(action):
    env = dynamic_onecommon_v0.env()
    env.reset(seed=0)
    with pytest.raises(InputError, match="action|message"):
        env.step(action)


def test_the_game_and_the_corpora_load_without_torch_or_pygame():
    code = "import sys, envs, corpora.__main__; print({'torch', 'pygame'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
