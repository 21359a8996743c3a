"""The one shape of a session, and what every reader shares."""
