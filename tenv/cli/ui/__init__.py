"""Tables, menus, prompts and progress bars."""
