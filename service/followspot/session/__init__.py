"""A tracking session, with no I/O in it."""
