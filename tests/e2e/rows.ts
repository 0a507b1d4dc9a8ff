// Made-up rows and measurements of an Orin Nano, from the Python tests.

import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";

import { ROOT } from "./workbench";

const ROWS = `
import sys
from dataclasses import replace
from pathlib import Path
from training.board_rows import board_rows
from wattlens_trainer.datasets.row_store import add_rows
add_rows(Path(sys.argv[1], ".wattlens"), [replace(row, id=row.id + sys.argv[2], backend=sys.argv[2]) for row in board_rows(6)])
`;
const MEASURING = `
import sys
from pathlib import Path
from measured import MeasuredProject, on_a_gpu
from profiled import SCALE
project = MeasuredProject(Path(sys.argv[1]))
for name, has_sensor in (("energy.c", True), ("time.c", False)):
    (project.root / name).write_text(SCALE)
    project.measure(on_a_gpu(has_sensor=has_sensor), name=name)
`;

async function run(script: string, ...args: string[]): Promise<void> {
  const python = path.join(ROOT, ".venv/bin/python");
  await promisify(execFile)(python, ["-c", script, ...args], { cwd: path.join(ROOT, "tests") });
}

/** Twelve, which is enough to train on. */
export async function addRows(project: string, backend: string): Promise<void> {
  await run(ROWS, project, backend);
}

/** `energy.c` was measured with a sensor, and `time.c` without one. */
export async function addMeasuredLoops(project: string): Promise<void> {
  await run(MEASURING, project);
}
