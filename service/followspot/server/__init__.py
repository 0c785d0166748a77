"""The HTTP and WebSocket shell around sessions."""
