"""What a vehicle knows: its contacts, its radio, and the errors of its own navigation."""
