"""Running a site: its server, database, data folder, backups, doctor and logs."""
