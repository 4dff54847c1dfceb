"""Plays model files against each other in the batched environment."""
