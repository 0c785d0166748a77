"""The default tracker: a correlation filter, held to account by both papers' models."""
