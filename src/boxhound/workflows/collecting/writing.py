"""Write a collection: a folder for each synset, the tree, and a report."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from boxhound.credits import FIELDS, Credit
from boxhound.formats.bundles import writing_into
from boxhound.formats.pictures import draw_sheet
from boxhound.formats.sheets import to_csv
from boxhound.images import ImageSource, portable_file, read_bytes
from boxhound.workflows.collecting.cases import Case
from boxhound.workflows.pool import Pool

_PREVIEWED, _ACROSS = 24, 8  # synsets, and images of each


@dataclass(frozen=True)
class SynsetReport:
    id: str
    name: str
    parent: str
    images: int
    precision: float | None  # estimated from the votes
    diversity: float | None  # the mean cosine distance between its images
    candidates: int
    votes: int
    unpicturable: bool


def report_on(pool: Pool, case: Case) -> SynsetReport:
    count, total = len(case.accepted), pool.looks.read(case.ids[case.accepted]).sum(axis=0, dtype=float)
    return SynsetReport(
        case.sense.id,
        case.sense.words[0],
        case.branch.parent.id if case.branch.parent else "",
        count,
        round(float(case.belief.chances[case.accepted].mean()), 3) if count else None,
        round(1 - float(total @ total - count) / (count * (count - 1)), 3) if count > 1 else None,
        len(case.ids),
        int(np.sum(case.votes)),
        case.unpicturable,
    )


def write_collection(pool: Pool, cases: Sequence[Case], out: Path) -> list[SynsetReport]:
    """`cases` has each parent before its children."""
    store, reports, nodes = pool.store, [], dict[str, dict[str, Any]]()
    tiles: list[tuple[ImageSource, str]] = []
    with writing_into(out) as write:
        for case in cases:
            sense, credits = case.sense, []
            for row in store.images.some(case.ids[case.accepted]).values():
                if path := store.images.locate(row):
                    content, suffix = portable_file(read_bytes(path), path.suffix)
                    write(f"{sense.id}/{(name := f'{sense.id}_{row.sha256[:12]}{suffix.lower()}')}", content)
                    credits.append((name, *astuple(store.links.credit(row.sha256) or Credit("", ""))))
                    if len(credits) <= _ACROSS and len(tiles) < _PREVIEWED * _ACROSS:
                        tiles.append((path, sense.words[0]))
            if credits:
                write(f"{sense.id}/credits.csv", to_csv(("image", *FIELDS), credits).encode())
            reports.append(replace(report_on(pool, case), images=len(credits)))
            nodes[sense.id] = asdict(sense) | {"images": len(credits), "children": []}
            if parent := case.branch.parent:
                nodes[parent.id]["children"].append(nodes[sense.id])
        write("tree.json", json.dumps(nodes[cases[0].sense.id], indent=1).encode())
        write("report.csv", to_csv([each.name for each in fields(SynsetReport)], map(astuple, reports)).encode())
        write("unpicturable.txt", "".join(f"{r.id} {r.name}\n" for r in reports if r.unpicturable).encode())
        if tiles:
            with tempfile.TemporaryDirectory() as scratch:
                draw_sheet(tiles, sheet := Path(scratch, "preview.jpg"), _ACROSS)
                write(sheet.name, sheet.read_bytes())
    return reports
