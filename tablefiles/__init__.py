"""Read and write tables of any kind. This package knows nothing of items or trials."""
