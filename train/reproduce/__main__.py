from corpora.command import run_command
from train.reproduce.command import Options, main

run_command(Options, main)
