"""Finds faces in a picture and places their landmarks, with Google's networks."""
