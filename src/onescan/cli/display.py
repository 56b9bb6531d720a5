"""What the command prints: progress on standard error, results on standard output."""

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from numba.core import event
lazy from rich import progress
lazy from rich.console import Console

import onescan
from onescan.methods.jobs import Outcome, Stage
from onescan.scan.progress import reporting_to
lazy from onescan.cli.table import MOST_CLUSTERS, cluster_table, frame_table, printable

_MOST_NAMES = 20


class _CompilingNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said:
            self.said = True
            print("onescan: compiling for this machine; later runs start sooner.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


@contextmanager
def watching() -> Iterator[Stage]:
    """Show a terminal how far each scan has come, and say so if kernels are being compiled."""
    shown = _progress_bar() if sys.stderr.isatty() else nullcontext(lambda stage: None)
    with shown as stage, event.install_listener("numba:compile", _CompilingNotice()):
        yield stage


@contextmanager
def _progress_bar() -> Iterator[Stage]:
    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[rows]}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("Opening", total=None, rows="")

    def advance(rows: int, expected: int | None) -> None:
        # The total may be an estimate, which must not let the bar finish early.
        total = expected and max(expected, rows + 1)
        bar.update(task, completed=rows, total=total, rows=f"{rows:,} rows")

    with bar, reporting_to(advance):
        yield lambda stage: bar.update(task, description=stage, completed=0, rows="")


def write_page(outcome: Outcome, names: Sequence[str], words: Sequence[str], stage: Stage) -> None:
    """Write the report, if one was asked for, on the inputs `names` and the command's `words`."""
    if outcome.request.report:
        stage("Drawing")
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        onescan.write_report(
            outcome.model,
            outcome.request.report,
            typical=outcome.typical,
            title=f"Clusters in {names[0]}{others}",
            command=shlex.join(["onescan", *words]),
            left_out=outcome.left_out,
        )


def plain_console() -> Console:
    # Names and values are the user's, and never markup.
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 160)
    return console


def show(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_as_object(outcome)))
        return
    console = plain_console()
    for line in _summary(outcome):
        console.print(printable(line), soft_wrap=True)
    count = outcome.model.n_clusters_
    if outcome.describes_rows and count:
        console.print(cluster_table(outcome.model.describe(), console.width))
        if count > MOST_CLUSTERS:
            console.print(f"The {MOST_CLUSTERS} largest of {count:,}; --json lists them all.")
    request = outcome.request
    if request.typical:
        console.print("Typical rows (counted from 0):")
        console.print(frame_table(outcome.typical, console.width))
    if request.by_file:
        console.print("Rows of each file in each cluster:")
        console.print(frame_table(outcome.counts.table().reset_index(), console.width))
    written = {"labelled rows": request.output, "model": request.saved, "report": request.report}
    for what, path in written.items():
        if path:
            console.print(printable(f"Wrote the {what} to {path}"), soft_wrap=True)


def _as_object(outcome: Outcome) -> dict[str, Any]:
    model, counts, request = outcome.model, outcome.counts, outcome.request
    result = {
        "rows": counts.rows,
        "columns": model.columns_,
        "left_out": outcome.left_out,
        "method": type(model).__name__,
        "clusters": model.n_clusters_,
        "noise": counts.noise,
        "missing": counts.missing,
        "output": request.output and str(request.output),
        "model": request.saved and str(request.saved),
        "report": request.report and str(request.report),
    }
    if metric := model.get_params().get("metric"):
        result["metric"] = metric
    if outcome.describes_rows:
        result["table"] = records(model.describe())
    if request.typical:
        result["typical"] = records(outcome.typical)
    if request.by_file:
        result["by_file"] = counts.table().to_dict("index")
    return result


def records(frame: Any) -> Any:
    options = {"double_precision": 15, "date_format": "iso", "default_handler": str}
    return json.loads(frame.to_json(orient="records", **options))


def _summary(outcome: Outcome) -> Iterator[str]:
    model, counts = outcome.model, outcome.counts
    rows, noise, missing = counts.rows, counts.noise, counts.missing
    yield f"Columns:  {_listing(model.columns_)}"
    if outcome.left_out:
        yield "Left out: " + _listing([f"{name} ({why})" for name, why in outcome.left_out.items()])
    yield f"Method:   {type(model).__name__}, {outcome.why}"
    found = f"{counted(model.n_clusters_, 'cluster')} in {counted(rows, 'row')}"
    gaps = f", {missing:,} with a missing number" if missing else ""
    if outcome.request.assign_all and noise + missing:
        gaps += "; each was given the nearest cluster"
    yield f"Result:   {found}; {noise:,} noise ({noise / rows:.1%}){gaps}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def _listing(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_NAMES:,} more" if len(items) > _MOST_NAMES else ""
    return ", ".join(items[:_MOST_NAMES]) + more
