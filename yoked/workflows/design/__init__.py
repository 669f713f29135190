"""Set a study up: its blocks and cohorts, consent and rules, analysis plan, and readiness."""
