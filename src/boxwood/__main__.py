"""`python -m boxwood`."""

from boxwood.cli.main import main

main()
