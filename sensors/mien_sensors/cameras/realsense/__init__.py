"""RealSense cameras and their recordings, through the vendor's SDK."""
