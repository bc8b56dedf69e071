"""The models that a server keeps."""
