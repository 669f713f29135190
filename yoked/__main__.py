"""For launchers that take a module: `accelerate launch -m yoked train ...`."""

from yoked.cli import main

main()
