"""Both phases without a model: a few rules that need no key."""
