"""Progress, for a terminal, a notebook or a log. It stays off stdout."""
