"""What Mien and its clients say to each other. No I/O happens here."""
