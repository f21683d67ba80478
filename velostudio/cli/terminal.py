"""Progress bars and notes, on standard error."""

import sys
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from velostudio.engine.progress import Progress

Outcome = TypeVar("Outcome")
_LONG_RUN = 60


def with_progress(work: "Generator[Progress, None, Outcome]") -> Outcome:
    """Run `work`, with a bar for each stage if a person is watching."""
    from rich import progress
    from rich.console import Console

    from velostudio.engine.progress import finish

    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description:24}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[detail]}", markup=False),
    )
    with progress.Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=4) as bars:

        def show(event: "Progress") -> None:
            if event.estimate and event.estimate.seconds > _LONG_RUN:
                console.print(f"{event.estimate}.", highlight=False, soft_wrap=True)
            if not bars.tasks or bars.tasks[-1].description != event.stage:
                for task in bars.task_ids:
                    bars.update(task, completed=1)
                bars.add_task(event.stage, total=1, detail="")
            bars.update(bars.task_ids[-1], completed=event.share, detail=event.detail)

        return finish(work, show)


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)
