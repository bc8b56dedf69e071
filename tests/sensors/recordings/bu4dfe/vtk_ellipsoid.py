"""Writes vtk_ellipsoid.wrl with VTK's exporter, which the tests don't need: pip install vtk to run this."""

from pathlib import Path

from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersSources import vtkTexturedSphereSource
from vtkmodules.vtkIOExport import vtkVRMLExporter
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkRenderer, vtkRenderWindow, vtkTexture

VTK_UNSIGNED_CHAR = 3

sphere = vtkTexturedSphereSource(radius=1, theta_resolution=16, phi_resolution=12)
image = vtkImageData(dimensions=(2, 2, 1))
image.AllocateScalars(VTK_UNSIGNED_CHAR, 3)
image.GetPointData().GetScalars().Fill(200)
texture = vtkTexture()
texture.SetInputData(image)
actor = vtkActor(mapper=vtkPolyDataMapper(input_connection=sphere.GetOutputPort()), texture=texture)
# Its poles end up 110 mm above and below its middle, and it is 160 mm wide and 180 mm deep.
actor.SetScale(80, 90, 110)
actor.RotateX(90)
actor.SetPosition(5, -20, -190)
renderer, window = vtkRenderer(), vtkRenderWindow()
renderer.AddActor(actor)
window.AddRenderer(renderer)
vtkVRMLExporter(render_window=window, file_name=str(Path(__file__).with_suffix(".wrl"))).Write()
