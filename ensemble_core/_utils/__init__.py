"""What every layer may use: type aliases, parameter rules, docstrings, extras and threads."""
