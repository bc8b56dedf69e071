"""The `mien` command: one module per subcommand."""
