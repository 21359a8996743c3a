"""`nightcap view`: a local page over the application, rendered on the server."""
