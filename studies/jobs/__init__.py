"""Long and periodic work. The database holds its state, so no lost message or process matters.

`kinds` defines and enqueues jobs, `work` does one under a claim, and `poller` finds those that are
due.
"""
