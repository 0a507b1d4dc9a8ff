import assert from "node:assert/strict";
import { homedir } from "node:os";
import { test } from "node:test";

import { loopAt } from "../src/profile/loops";
import { profileArguments, readRunLine, recipeInSettings } from "../src/profile/recipe";

test("each setting becomes one argument, whatever it holds", () => {
  const values = {
    device: "boards/my board.toml",
    sizes: { "im.w": 640 },
    includePaths: ["${workspaceFolder}/inc", "~/inc", "-inc"],
    defines: ["NAME=a b"],
    profile: { threshold: 0, timeLimit: 2.5 },
  };
  const recipe = { folder: "/w/app", build: "-make; make", run: `./app 'a b' "x" --help < 'in put'` };
  assert.deepEqual(profileArguments(recipe, { values, root: "/w$&" }, "/w/a.c:3:5"), [
    "profile",
    "--progress=json",
    "--device=/w$&/boards/my board.toml",
    "--set=im.w=640",
    "-I/w$&/inc",
    `-I${homedir()}/inc`,
    "-I/w$&/-inc",
    "-DNAME=a b",
    "--build=-make; make",
    "--threshold=0",
    "--time-limit=2.5",
    "--input=/w/app/in put",
    "--capture=/w/a.c:3:5",
    ...["--", "./app", "a b", "x", "--help"],
  ]);
});

test("settings that are empty or of the wrong kind leave the choice to wattlens.toml", () => {
  const profile = { sources: "a.c", build: " ", run: null, threshold: "5" };
  const settings = { values: { device: "", sizes: { n: -1 }, defines: [3], profile }, root: "/w" };
  assert.deepEqual(recipeInSettings(settings), {});
  assert.deepEqual(profileArguments({ folder: "/w" }, settings), ["profile", "--progress=json"]);
});

test("sources in the settings start at the workspace folder", () => {
  const values = { profile: { sources: ["-a.c"], run: "./a" } };
  assert.deepEqual(recipeInSettings({ values, root: "/w" }), { sources: ["/w/-a.c"], run: "./a" });
});

test("a command line that needs a shell is refused, and quoted text stays text", () => {
  for (const line of ["./a | less", "./a > out", "./a $HOME", "./a <", "./a < in more", "./a < in <"]) {
    assert.throws(() => readRunLine(line), /no shell runs the program/, line);
  }
  assert.throws(() => readRunLine("./a 'b"), /open quote/);
  assert.deepEqual(readRunLine(String.raw`./a '$(b) <' \; "it's"`).words, ["./a", "$(b) <", ";", "it's"]);
});

test("the loop at the cursor is the one on its line, else the best around", () => {
  const loop = (line: number, column: number, end_line: number, verdict: string, candidate = false) => ({
    line,
    column,
    end_line,
    verdict,
    candidate,
  });
  const steps = loop(1, 1, 9, "dependent");
  const rows = loop(2, 5, 5, "parallel");
  const cells = loop(2, 40, 4, "parallel", true);
  const loops = [steps, rows, cells];
  assert.equal(loopAt(loops, 2, 1), rows);
  assert.equal(loopAt(loops, 2, 45), cells);
  assert.equal(loopAt(loops, 3, 1), cells);
  assert.equal(loopAt(loops, 5, 1), rows);
  assert.equal(loopAt(loops, 8, 1), steps);
  assert.equal(loopAt(loops, 10, 1), undefined);
});
