"""Reads and writes users' files, so that a slip or a crash loses nothing."""
