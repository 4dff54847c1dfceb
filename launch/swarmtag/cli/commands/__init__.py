"""One module per command. Each imports its heavy packages only when it runs."""
