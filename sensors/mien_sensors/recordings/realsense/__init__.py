"""RealSense recordings, through the vendor's SDK."""
