"""Lets ``python -m pyhybridadmg`` run the command line."""

from pyhybridadmg.cli import main

if __name__ == "__main__":
    main()
