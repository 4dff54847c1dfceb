"""Experiments: arms and sweeps, each trained with several seeds, scored and plotted."""
