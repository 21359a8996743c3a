"""The steps of a run in order, and its replayed and dry forms."""
