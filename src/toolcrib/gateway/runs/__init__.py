"""Runs: starting, recording, pausing and replaying them."""
