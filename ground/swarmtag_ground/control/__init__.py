"""Match control. It has no socket and no clock."""
