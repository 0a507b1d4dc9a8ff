import assert from "node:assert/strict";
import { chmodSync, symlinkSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { run } from "../src/run";
import { awayFrom } from "../src/surroundings";
import { folderWith } from "./folders";

test("search paths lose what is relative or in an untrusted folder", (t) => {
  const root = folderWith(t, { "work/bin/python3": "", "work-tools/python3": "", "elsewhere/python3": "" });
  const at = (name: string) => path.join(root, name);
  symlinkSync(at("work/bin"), at("into"));
  symlinkSync(at("elsewhere"), at("work/out"));
  const barred = ["", ".", "bin", at("work"), at("work/bin"), at("work/new"), at("into"), at("work/out")];
  const kept = ["/usr/bin", at("work-tools")];
  const list = [...barred, ...kept].join(":");
  for (const name of ["PATH", "PYTHONPATH", "LD_LIBRARY_PATH"]) {
    assert.equal(awayFrom([at("work")], { [name]: list }).env[name], kept.join(":"));
  }
  assert.equal(awayFrom([at("into")], { PATH: `${at("work/bin")}:/bin` }).env.PATH, "/bin");
  assert.equal(awayFrom([], { PATH: `.:${at("work/bin")}` }).env.PATH, at("work/bin"));
});

test("with the home folder open, its programs are found by full paths only", async (t) => {
  const home = folderWith(t, { planted: "#!/bin/sh\n" });
  chmodSync(path.join(home, "planted"), 0o755);
  const runsWith = async (PATH: string) =>
    (await run("planted", [], { surroundings: awayFrom([home], { PATH }, home) })).ok;
  assert.equal(await runsWith("~"), true);
  for (const relative of [".", "", ":/bin"]) assert.equal(await runsWith(relative), false);
});
