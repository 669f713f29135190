"""Count the changes to each study's rows, so that whatever is kept of them can tell if it is stale.

The database notices every write by itself, so no writer can forget to. Triggers count updates and
deletions. A new row costs its writer nothing: it shows by its id, until it is counted too.

`subjects` says what is counted for whom, `triggers` installs the triggers, and `counts` counts new
rows and reads the counts.
"""
