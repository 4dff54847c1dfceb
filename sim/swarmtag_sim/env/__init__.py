"""The PettingZoo environment, and what other environments share with it."""
