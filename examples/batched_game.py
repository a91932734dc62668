"""Step 1,000 games at once by hand. Both players pick their darkest dot."""

from envs import Games, generate_scenario

games = Games([generate_scenario(seed=0, index=index) for index in range(1000)])
while not games.done.all():
    observation = games.observe()  # of each game's mover, with a batch axis in front
    games.step(observation["shade"][:, :7].argmin(1))
print(f"turns won: {games.score.mean():.2f}")
