"""Where messages go besides the WebSocket: files, plots, videos, LSL and OSC."""
