"""The `tumorboard` command. Each command imports its workflow when it runs, so `--help` is quick."""
