"""The game as data: scenarios, starts, limits, observations, faults and scores."""
