"""Have a model write variants of solvable problems, and a second pass check them."""
