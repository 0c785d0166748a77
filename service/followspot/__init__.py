"""Streaming face and object tracking."""
