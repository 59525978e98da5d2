"""The public functions, one to a module. The command line is a thin shell over them."""
