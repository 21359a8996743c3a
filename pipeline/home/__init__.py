"""Nightcap's home, its bundled files, and the projects that it knows."""
