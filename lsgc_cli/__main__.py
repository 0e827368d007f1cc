"""The entry point of ``python -m lsgc_cli``."""

from lsgc_cli.cli import main

if __name__ == "__main__":
    main(prog_name="lsgc")
