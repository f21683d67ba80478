"""One short module a command. Each imports the heavy parts only when it runs, so that help is instant."""
