from corpora.command import run_command
from train.rl.command import Options, main

run_command(Options, main)
