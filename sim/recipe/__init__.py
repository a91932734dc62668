"""Using the recipe models, and working with flow graphs: `python -m sim.recipe COMMAND`."""
