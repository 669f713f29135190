"""What a researcher can do. The admin, the API, study files and commands all call these."""
