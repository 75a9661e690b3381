"""Starts the `segments` command as a process of its own."""

import gc


def run() -> None:
    gc.set_threshold(200_000)  # imports make many objects and little garbage
    from logparse.cli import main

    try:
        main(prog_name="segments" if __name__ == "__main__" else None)
    finally:
        gc.freeze()  # spares the exit a last walk over every object


if __name__ == "__main__":
    run()
