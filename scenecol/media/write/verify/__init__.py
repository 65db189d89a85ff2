"""Find what a copy of a film has lost: `inventory` compares headers, and `payloads` packets."""
