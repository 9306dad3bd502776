# Look, never touch. Only L1 runs, and no rule changes that. Tools that could change anything are not listed.
observe_only: true
