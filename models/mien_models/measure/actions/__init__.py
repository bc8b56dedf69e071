"""The facial action model, which ties measurements, shapes and pose to the DBN."""
