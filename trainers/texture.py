"""Train the texture stage: `python -m trainers.texture --class pizza`."""

import sys

from tf_stamps.commands.main import main

if __name__ == "__main__":
    main(["train-texture", *sys.argv[1:]])
