"""What each respondent gets: an arm, a share of the items, trials, and advice in them."""
