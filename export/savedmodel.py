"""Write trained classes as SavedModels: `python export/savedmodel.py [--class pizza]`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # A script sees only its own folder, and the package need not be installed.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from tf_stamps.commands.main import main

    main(["export", *sys.argv[1:]])
