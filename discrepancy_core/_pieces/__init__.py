"""What methods are composed of: protocols, families, divergences, constraints and objectives."""
