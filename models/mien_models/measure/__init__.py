"""From a reading and a baseline to evidence."""
