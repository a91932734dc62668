"""Write your own player. From this folder it also runs as `python -m sim.selfplay --agent own_player:Loyal`."""

from agents.dialogue.registry import load_player
from envs import dynamic_onecommon_v0


class Loyal:
    """Keeps to the last pick while it is in view, and otherwise takes the darkest dot."""

    def act(self, observation):
        if observation["was_selected"][:7].any():
            return {"message": "Same one?", "select": observation["was_selected"].argmax()}
        return {"message": "I picked the darkest dot.", "select": observation["shade"][:7].argmin()}


if __name__ == "__main__":
    players = {"player_0": Loyal(), "player_1": load_player("gru")}
    env, score = dynamic_onecommon_v0.env(), 0
    env.reset(seed=0)
    for name in env.agent_iter():
        observation, reward, terminated, _, _ = env.last()
        score += reward * (name == "player_0")
        action = None if terminated else players[name].act(observation)
        if action:
            print(f"{name}: {action['message']}")
        env.step(action)
    print(f"turns won: {score:.0f}")
