"""What a researcher can do, as the functions that the admin, the API, study files and commands
all call.

A workflow takes the acting user first (None on the command line). It checks their right with
`studies.team.require`, refuses bad input with an `InputError`, acts, and writes the audit log with
`studies.team.record`. A front end only turns its input into arguments and shows the outcome.
"""
