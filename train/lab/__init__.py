"""Fitting the sentence models of the lab task to WLP."""
