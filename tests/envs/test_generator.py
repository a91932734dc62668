import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envs import DYNAMIC, STATIC, Config, Games, InputError, generate_scenario
from envs.constraints import broken_constraints
from envs.kernels import trace_curves

seeds = st.integers(-(2**70), 2**70)
drawn = settings(deadline=None, derandomize=True, database=None, max_examples=60)


@drawn
@given(seeds, st.integers(0, 10**9), st.sampled_from([DYNAMIC, STATIC]))
def test_every_constraint_holds(seed, index, config):
    assert broken_constraints(generate_scenario(seed, index, config), config) == []


@drawn
@given(seeds, st.integers(1, 6), st.integers(4, 5), st.floats(0.04, 0.06), st.floats(0.15, 0.3), st.floats(2, 3))
def test_constraints_follow_the_config(seed, turns, min_shared, dot_gap, second_leg, max_bend):
    config = Config(turns=turns, min_shared=min_shared, dot_gap=dot_gap, second_leg=second_leg, max_bend=max_bend)
    scenario = generate_scenario(seed, 0, config)
    assert scenario.turns == turns
    assert broken_constraints(scenario, config) == []


@pytest.mark.parametrize(
    "name, tighter",
    {
        "dots": 30,
        "world_radius": 0.5,
        "dot_gap": 0.08,
        "passing_gap": 0.05,
        "grey_range": (100, 150),
        "size_range": (8, 9),
        "first_leg": 0.1,
        "second_leg": 0.2,
        "max_bend": 1.0,
        "viewer_step": 0.05,
        "viewer_range": 0.05,
        "viewer_gap": 0.05,
        "min_shared": 6,
        "max_shared": 4,
        "max_carried": 0,
        "max_shared_run": 1,
    }.items(),
)
def test_the_checker_notices_each_constraint(name, tighter):
    assert name in broken_constraints(generate_scenario(0), replace(DYNAMIC, **{name: tighter}))


def test_a_scenario_depends_on_its_seed_and_index_alone():
    forward = [generate_scenario(0, index) for index in range(50)]
    assert forward == [generate_scenario(0, index) for index in reversed(range(50))][::-1]
    both = forward + [generate_scenario(1, index) for index in range(50)]
    assert len({scenario.positions.tobytes() for scenario in both}) == 100


def test_statistics_match_the_authors():
    scenarios = [generate_scenario(0, index) for index in range(2000)]
    shared = [scenario.shared() for scenario in scenarios]
    counts = np.concatenate([turns.sum(1) for turns in shared])
    carried = np.concatenate([(turns[1:] & turns[:-1]).sum(1) for turns in shared])
    assert np.bincount(counts)[4:] / len(counts) == pytest.approx([0.365, 0.355, 0.281], abs=0.025)
    assert np.bincount(carried) / len(carried) == pytest.approx([0.046, 0.249, 0.411, 0.294], abs=0.025)

    viewers = np.array([scenario.viewers for scenario in scenarios])
    means = [
        np.mean([np.linalg.norm(np.diff(scenario.positions, axis=0), axis=-1).mean() for scenario in scenarios]),
        np.mean([np.abs(np.angle(np.exp(1j * np.diff(s.headings, axis=0)))).mean() for s in scenarios]),
        np.linalg.norm(np.diff(viewers[:, 1:], axis=1), axis=-1).mean(),
        np.linalg.norm(viewers[:, 1:, 0] - viewers[:, 1:, 1], axis=-1).mean(),
        Games(scenarios[:500]).views.visible.any(-1).sum(-1).mean(),
    ]
    assert means == pytest.approx([0.151, 1.14, 0.152, 0.129, 11.5], rel=0.03)


def test_dots_travel_by_arc_length():
    control, end = np.array([0.12, 0.0]), np.array([0.1, 0.03])
    t = np.linspace(0, 1, 20001)[:, None]
    curve = 2 * t * (1 - t) * control + t**2 * end
    travelled = np.concatenate([[0], np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()])
    expected = curve[np.searchsorted(travelled, travelled[-1] * np.arange(1, 11) / 10 - 1e-12)]
    assert trace_curves(np.array([[control, end]]))[0] == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    "changes, reason",
    [
        ({"dots": 400}, "do not fit"),
        ({"min_shared": 7, "max_shared": 5}, "min_shared"),
        ({"view_radius": float("nan")}, "view_radius"),
        ({"view_radius": 0.01}, "no two views"),
        ({"passing_gap": 0.5}, "no path"),
    ],
)
def test_an_impossible_config_is_refused_with_the_reason(changes, reason):
    generate_scenario(0)  # compiles
    start = time.thread_time()
    with pytest.raises(InputError, match=reason):
        generate_scenario(0, 0, Config(**changes))
    assert time.thread_time() - start < 10
