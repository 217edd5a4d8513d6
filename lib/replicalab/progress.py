"""A progress bar with the time left, for the terminal and for Jupyter."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from tqdm import tqdm

tqdm.set_lock(threading.RLock())  # its default lock, for bars in several processes, starts a helper process
_FORMAT = "  {desc}: {n}/{total} |{bar:20}| {elapsed} spent, {remaining} left"


class _CellOutput:
    """One output of a notebook's cell, rewritten in place; a stream would store every refresh."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self.handle = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        if text.strip():
            self.handle.update({"text/plain": text.strip()}, raw=True)

    def close(self) -> None:
        self.handle.update({"text/plain": ""}, raw=True)


def _in_kernel() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


@contextlib.contextmanager
def progress_bar(label: str, total: int, done: int) -> Iterator[tqdm]:
    with contextlib.ExitStack() as stack:
        if _in_kernel() and not os.environ.get("REPLICALAB_TERMINAL"):
            output, is_log = stack.enter_context(contextlib.closing(_CellOutput())), False
        else:
            output, is_log = sys.__stderr__, not os.isatty(2)  # type: ignore[assignment]
        pace = {"mininterval": 15 if is_log else 0.2, "miniters": 1, "smoothing": 0, "leave": is_log}
        yield stack.enter_context(
            tqdm(desc=label, total=total, initial=done, file=output, bar_format=_FORMAT, **pace)
        )
