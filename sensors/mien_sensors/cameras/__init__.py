"""Live cameras: a module for each driver, and the table in `drivers.py` that names them."""
