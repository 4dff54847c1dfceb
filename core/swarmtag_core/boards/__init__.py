"""What the ground machine and a companion board share."""
