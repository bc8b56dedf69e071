"""What runs in the child processes. The server names these modules, and never imports them."""
