"""Synthetic kitchen scenes on real flow graphs, so that every task runs with no pictures of one's own."""
