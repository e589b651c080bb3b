"""The errors that all three packages raise for invalid input or a missing extra."""


class InputError(ValueError):
    """An argument, file or device is invalid. The message names the cause.

    The command line prints it without a traceback.
    """


def format_install_hint(extra: str) -> str:
    # Plain pip needs a C++ compiler, and uv may not be on PATH after the scripts fetched it.
    return (
        f"In the clone, run: sh scripts/install.sh {extra} "
        f'(outside its .venv: uv pip install ".[{extra}]")'
    )
