"""From a posed person to what a camera sees."""
