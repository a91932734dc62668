import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

from envs import InputError, dynamic_onecommon_v0
from envs.flat import FlatWrapper

WORDS = ["dark", "dot", "?"]
SOLO = "commonground/DynamicOneCommon-v0"


class Darkest:
    def act(self, observation):
        return {"message": "The DARK dot?", "select": observation["shade"][:7].argmin()}


def test_the_flat_game_carries_words_as_numbers():
    env = FlatWrapper(dynamic_onecommon_v0.parallel_env(), WORDS, words=4, heard=5)
    parallel_api_test(env, num_cycles=50)
    env.reset(seed=0, options={"opener": 0})
    seen, *_ = env.step({"player_0": np.array([2, 1, 0, 2, 3]), "player_1": np.array([0, 0, 0, 0, 0])})
    assert seen["player_1"]["message"].tolist() == [1, 2, 3, 0, 0]
    assert (seen["player_0"]["my_pick"], seen["player_1"]["my_pick"]) == ([2], [7])
    assert env.observation_space("player_1").contains(seen["player_1"])
    with pytest.raises(InputError, match="MultiDiscrete"):
        env.step({"player_1": np.array([0, 4, 0, 0, 0])})


def test_the_solo_game_passes_check_env_and_pays_the_score():
    env = gymnasium.make(SOLO, partner=Darkest, vocabulary=WORDS, words=1).unwrapped
    check_env(env, skip_render_check=True)
    totals = []
    for seed in range(20):
        seen, total, ended = env.reset(seed=seed, options={"opener": 1})[0], 0, False
        assert seen["message"][:4].tolist() == [1, 2, 3, 0]
        while not ended:
            seen, reward, ended, _, _ = env.step(np.array([seen["shade"][:7].argmin(), 0]))
            total += reward
        assert total == env.game.games.score[0]
        totals.append(total)
    assert max(totals) >= 3


@pytest.mark.parametrize("seed", [0, None])
def test_each_copy_in_a_vector_plays_its_own_games(seed):
    envs = gymnasium.make_vec(SOLO, 4, partner=Darkest, vocabulary=WORDS)
    envs.reset(seed=seed)
    played = [set() for _ in envs.envs]
    for _ in range(30):
        envs.step(envs.action_space.sample())
        for ids, env in zip(played, envs.envs, strict=True):
            ids.add(env.unwrapped.game.games.scenarios[0].id)
    assert len(set.union(*played)) == sum(map(len, played)) > 12
