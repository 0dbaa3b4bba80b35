"""The source, with each line's cost beside it."""

from __future__ import annotations

from collections.abc import Iterator

from qpleat.integrations.report.attribution import Attribution, Line, has_lines
from qpleat.integrations.report.markup import number, percent, text

_WHOLE_FILES = 1000
"""The most lines that are shown whether or not they are near a costly one."""
_CONTEXT = 2


class Listing:
    def __init__(self, found: Attribution) -> None:
        self._found = found
        self._anchors: dict[Line, str] = {}
        self._files: dict[str, dict[int, str]] = {}
        costly: dict[str, list[int]] = {}
        for file, line in found.costliest:
            costly.setdefault(file, []).append(line)
        room = _WHOLE_FILES
        for index, (file, lines) in enumerate(costly.items()):
            source = found.sources.get(file)
            if source is None or not source.text or not has_lines(file):
                continue
            texts = source.text.removesuffix("\n").split("\n")
            wanted = {n + step for n in lines for step in range(-_CONTEXT, _CONTEXT + 1)}
            if len(texts) <= room:
                room -= len(texts)
                wanted = set(range(1, len(texts) + 1))
            self._files[file] = {n: texts[n - 1] for n in sorted(wanted) if 0 < n <= len(texts)}
            self._anchors |= {(file, n): f"f{index}-{n}" for n in self._files[file]}

    def href(self, line: Line) -> str:
        """The attribute of a link to a line, or nothing if the line is not shown."""
        return f' href="#{self._anchors[line]}"' if line in self._anchors else ""

    def code(self, line: Line) -> str:
        return self._files.get(line[0], {}).get(line[1], "").strip()

    def write(self, unit: str) -> Iterator[str]:
        costs, total = self._found.lines, self._found.flame.cost
        if not self._files:
            yield '<p class="note">This input has no source lines to show.</p>'
            return
        most, shown = costs[self._found.costliest[0]], 0
        for file, lines in self._files.items():
            yield f'<h3>{text(file)}</h3><div class="wide"><table class="source">'
            yield f'<thead><tr><th>{unit}</th><th>Share</th><th colspan="2"></th></tr></thead>'
            previous = 0
            for n, line in lines.items():
                if n > previous + 1:
                    yield '<tr class="gap"><td></td><td></td><td>⋮</td><td></td></tr>'
                previous, cost = n, costs[file, n]
                shown += cost
                heat = f' class="hot" style="--heat:{cost / most:.2f}"' if cost else ""
                figures = (number(cost), percent(cost, total)) if cost else ("", "")
                cells = "".join(f"<td>{cell}</td>" for cell in (*figures, n, text(line)))
                yield f'<tr id="{self._anchors[file, n]}"{heat}>{cells}</tr>'
            yield "</table></div>"
        if rest := costs.total() - shown:
            share = percent(rest, total)
            yield f'<p class="note">Lines that are not shown have {number(rest)} ({share}).</p>'
