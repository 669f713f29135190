"""One way to call a provider, for runs, the judge and the variant writer."""
