"""Tracking without a server: footage in, exports and drawings out, and evaluation against labels."""
