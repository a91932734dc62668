"""Answer with a recipe model, or work with flow graphs."""

from corpora.command import run_command
from sim.recipe.commands import Brat, Draw, Frames, Kitchen, Trace
from sim.recipe.tasks import Ground, Link, Retrieve

Command = Retrieve | Ground | Link | Trace | Draw | Brat | Frames | Kitchen

if __name__ == "__main__":
    run_command(Command, lambda command: command.run())
