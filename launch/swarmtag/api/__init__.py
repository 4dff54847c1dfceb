"""The public functions, grouped by job. Each imports its heavy packages only when it runs."""
