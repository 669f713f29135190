"""What goes into an analysis: trials as arrays, their cohorts and scopes, and the plan."""
