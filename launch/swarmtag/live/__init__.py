"""Plans a live run, starts its processes and supervises them."""
