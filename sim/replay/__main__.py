from corpora.command import run_command
from sim.replay.command import Options, main

run_command(Options, main)
