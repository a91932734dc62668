from corpora.command import run_command
from sim.play.command import Options, main

run_command(Options, main)
