"""Text, TOML and YAML as people save them, with the line on which each thing stands."""
