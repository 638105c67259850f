"""One module for each command of the command line. Each imports its heavy parts only when it runs."""
