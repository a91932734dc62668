"""Lab protocols and what a video of them shows: WLP, tracks of handled objects, and timed steps."""
