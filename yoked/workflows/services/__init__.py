"""Outside services: providers of models, recruiters, drafts on Prolific and Zenodo, and keys."""
