"""What every step of a run is given, and what it reports and spends."""
