"""Work on recordings that needs the agent's own code."""
