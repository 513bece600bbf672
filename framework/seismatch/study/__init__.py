"""A study at work: its plan, its driver, its loop, and the problem that the updater sees."""
