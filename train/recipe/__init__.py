"""Fitting and testing the recipe models: `python -m train.recipe TASK`."""
