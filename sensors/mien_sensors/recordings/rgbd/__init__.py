"""RGB-D folders, in Open3D's convention."""
