"""Train the mask stage: `python -m trainers.mask --class pizza`."""

import sys

from tf_stamps.commands.main import main

if __name__ == "__main__":
    main(["train-mask", *sys.argv[1:]])
