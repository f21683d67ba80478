"""The open study, and the jobs that join files to the engine. No Qt."""
