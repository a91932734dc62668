from corpora.command import run_command
from train.dialogue.command import Options, main

run_command(Options, main)
