"""Where work runs: in processes on this machine, or on a Ray cluster."""
