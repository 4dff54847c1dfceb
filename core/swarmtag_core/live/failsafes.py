"""How long an agent bears each kind of silence, in seconds of vehicle time."""

GRACE = 0.25  # beyond a decision step without a tick or without new state, before it holds
MODEL_PATIENCE = 0.25  # for one run of the model, before it is stopped and the agent holds
FAILSAFE_TO_LAND = 30.0  # of holding for any of those, before it lands
GROUND_SILENCE_TO_HOLD = 30.0
GROUND_SILENCE_TO_LAND = 60.0
