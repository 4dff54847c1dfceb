"""What the processes of a live run agree on, and say to each other."""
