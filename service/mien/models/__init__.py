"""The models that a server keeps, and the state folder that holds them."""
