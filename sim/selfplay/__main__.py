from corpora.command import run_command
from sim.selfplay.command import Options, main

run_command(Options, main)
