"""The three trackers, behind one small protocol."""
