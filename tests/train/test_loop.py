import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

from envs import InputError
from train.loop import Schedule, Task, fit

SCHEDULE = Schedule(steps=60, learning_rate=0.02, validate_every=20)


def regression(stop_at=None):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 16), nn.Dropout(0.1), nn.Linear(16, 1))

    def loss(step, rng):
        if step == stop_at:
            raise KeyboardInterrupt
        inputs = torch.tensor(rng.normal(size=(32, 16)), dtype=torch.float32)
        return (model(inputs) - inputs[:, :1]).square().mean(), {}

    return Task(model, loss)


def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(tmp_path):
    unbroken, resumed = regression(), regression()
    history = fit(unbroken, SCHEDULE, quiet=True)
    assert history[-1]["loss"] < history[0]["loss"] / 4
    with pytest.raises(KeyboardInterrupt):
        fit(regression(stop_at=45), SCHEDULE, tmp_path, quiet=True)
    with pytest.raises(InputError, match="--resume"):
        fit(resumed, SCHEDULE, tmp_path)
    with pytest.raises(InputError, match="steps 60, not 61"):
        fit(resumed, Schedule(61, 0.02, validate_every=20), tmp_path, resume=True)
    assert [row["loss"] for row in fit(resumed, SCHEDULE, tmp_path, resume=True)] == [row["loss"] for row in history]
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), atol=0, rtol=0)
    logged = EventAccumulator(str(tmp_path / "logs")).Reload().Scalars("loss")
    assert {point.step: point.value for point in logged} == pytest.approx({row["step"]: row["loss"] for row in history})
