"""Figures and videos of a recorded episode."""
