"""Live cameras: a module for each driver."""
