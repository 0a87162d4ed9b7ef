"""Models of library functions. Importing a module here adds its rows to the tables in `registry`."""
