"""What keeps a forgotten entry away, and erases a purged one."""
