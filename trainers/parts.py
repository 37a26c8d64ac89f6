"""Train a PartGAN: `python -m trainers.parts --class bird --data birds`."""

import sys

from tf_stamps.commands.main import main

if __name__ == "__main__":
    main(["parts", "train", *sys.argv[1:]])
