"""Video files: their packets, the timeline of their pictures, and the source that joins both."""
