"""From sources to messages: capture processes, rings, analysis workers and their supervision."""
