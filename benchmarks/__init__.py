"""Measures Nightcap's speed and size against baselines taken in the same run."""
