from corpora.command import run_command
from sim.report.command import Options, main

run_command(Options, main)
