import sys

from wattlens.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
