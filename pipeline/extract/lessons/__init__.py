"""What the agent found out by running commands: traps, and the ways round them."""
