"""The rate-step test behind `doctor` and `compare`: one vehicle, one script, any autopilot."""
