"""RealSense cameras, and the parts of the vendor's SDK that their recordings need too."""
