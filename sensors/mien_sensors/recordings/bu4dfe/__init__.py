"""The BU-4DFE data set: textured meshes, played as depth and colour frames."""
