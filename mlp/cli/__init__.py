"""The `mlp` command. Each subcommand has a module, imported only when it is called."""
