"""Replicas that share sessions through Valkey."""
