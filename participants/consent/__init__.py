"""What people are asked before they take part, and who agreed for them."""
