"""`wattlens dataset export` and `import`. Every start of the command line imports this, so heavy imports wait."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

_MARKS = {"point": ".", "comma": ","}


def add_commands(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "export",
        help="write the data set and your measured loops as a CSV table",
        description="Write every row of this project, with its loop's source, as a CSV table.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="the table to write")
    parser.add_argument(
        "--decimal",
        choices=_MARKS,
        default="point",
        help="comma writes decimal commas and semicolons, for a spreadsheet that expects them",
    )
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.set_defaults(run=_export)

    parser = subparsers.add_parser(
        "import",
        help="add the rows of exported tables to the data set",
        description="Add the rows of tables, also as a spreadsheet saved them. One fault, and none is added.",
    )
    parser.add_argument(
        "files", type=Path, nargs="+", metavar="FILE", help="tables that dataset export wrote"
    )
    parser.add_argument("--decimal", choices=_MARKS, help="the decimal mark, where a table leaves it open")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.set_defaults(run=_import)


def _export(args: argparse.Namespace) -> int:
    from wattlens_trainer.datasets.tables.exporting import export_table

    done = export_table(_store(), args.file, _MARKS[args.decimal], may_replace=args.force)
    return _show(done.as_json() if args.format == "json" else done.as_text(), done.warnings)


def _import(args: argparse.Namespace) -> int:
    from wattlens_trainer.datasets.tables.importing import import_tables

    done = import_tables(_store(), args.files, _MARKS.get(args.decimal))
    return _show(done.as_json() if args.format == "json" else done.as_text(), done.warnings)


def _store() -> Path:
    from wattlens.store.location import store_folder

    return store_folder(Path.cwd())


def _show(result: str, warnings: tuple[str, ...]) -> int:
    for warning in warnings:
        print(f"wattlens: warning: {warning}", file=sys.stderr)
    print(result)
    return 0
