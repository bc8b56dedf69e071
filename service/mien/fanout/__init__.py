"""From one stream to its many subscribers."""
