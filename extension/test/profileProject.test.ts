import assert from "node:assert/strict";
import path from "node:path";
import { test, type TestContext } from "node:test";

import { covers, hasMain, profileTable, standalone, waysToBuild } from "../src/profile/project";
import { folderWith } from "./folders";

const MAIN = "int main(void) { return 0; }\n";

function project(t: TestContext, files: Record<string, string>) {
  const root = folderWith(t, files);
  const at = (name: string) => path.join(root, name);
  return { root, at, place: (name: string) => ({ root, file: at(name) }) };
}

test("only a definition is a main", (t) => {
  const texts = {
    "int\nmain (int argc, char **argv) // entry\n{": true,
    "auto main() -> int {": true,
    'char q = \'"\'; int main() { puts("x"); }': true,
    'char *url = "a://b"; int main() {': true,
    "int main(void);\nvoid f(void) {}": false,
    "/* int main() { */ // int main() {": false,
    'char *s = "int main() {";': false,
    "void domain(int n) {} int App::main() {}": false,
    "void f() { if (main()) { g(); } }": false,
  };
  for (const [text, expected] of Object.entries(texts)) {
    assert.equal(hasMain(project(t, { "a.cpp": text }).at("a.cpp")), expected, text);
  }
});

test("a file stands alone if it has a main and no build file is above it", (t) => {
  const { at, place } = project(t, {
    "a/one.c": MAIN,
    "a/part.c": "",
    "b/meson.build": "",
    "b/src/two.c": MAIN,
  });
  assert.deepEqual(standalone(place("a/one.c")), { folder: at("a"), sources: [at("a/one.c")] });
  assert.equal(standalone(place("a/part.c")), undefined);
  assert.equal(standalone(place("b/src/two.c")), undefined);
  assert.ok(standalone({ root: at("b/src"), file: at("b/src/two.c") }), "the search ends at the workspace");
});

test("the nearest wattlens.toml decides only if it says what to run, or cannot be read", (t) => {
  const { at, place } = project(t, {
    "wattlens.toml": '[profile]\nbuild = "make"\n',
    "tuned/wattlens.toml": "[profile]\nthreshold = 2\n",
    "dotted/wattlens.toml": 'profile.run = "./app"\n',
    "broken/wattlens.toml": "[profile\n",
  });
  assert.equal(profileTable(place("src/a.c")), at("wattlens.toml"));
  assert.equal(profileTable(place("tuned/a.c")), undefined);
  assert.equal(profileTable(place("dotted/a.c")), at("dotted/wattlens.toml"));
  assert.equal(profileTable(place("broken/a.c")), at("broken/wattlens.toml"));
});

test("the ways to build are those that the files show", (t) => {
  const names = [
    "build/compile_commands.json",
    "CMakeLists.txt",
    "Makefile",
    "src/CMakeLists.txt",
    "src/makefile",
  ];
  const files = Object.fromEntries([...names, "src/part.c"].map((name) => [name, ""]));
  const { root, at, place } = project(t, { ...files, "src/my app.c": MAIN });
  const ways = waysToBuild(place("src/my app.c"));
  assert.deepEqual(
    ways.map(({ kind, recipe }) => [kind, recipe.folder]),
    [
      ["database", root],
      ["cmake", root],
      ["make", at("src")],
      ["make", root],
      ["folder", at("src")],
      ["file", at("src")],
    ],
  );
  assert.equal(ways.at(-1)?.recipe.run, "'./my app'");
  const header = project(t, { "a.h": "" });
  assert.deepEqual(waysToBuild(header.place("a.h")), []);
});

test("an answer holds for its own program, and not for its neighbours", (t) => {
  const { root, at, place } = project(t, {
    "a/one.c": MAIN,
    "a/two.c": MAIN,
    "a/part.c": "",
    "ab/three.c": MAIN,
  });
  const make = { folder: at("a"), build: "make" };
  const file = { folder: at("a"), sources: [at("a/one.c")], run: "./one 5" };
  const folder = { ...file, sources: [at("a")] };
  const covered = (recipe: typeof make | typeof file) =>
    ["a/one.c", "a/two.c", "a/part.c", "ab/three.c"].filter((name) => covers(recipe, place(name)));
  assert.deepEqual(covered(make), ["a/one.c", "a/two.c", "a/part.c"]);
  assert.deepEqual(covered(file), ["a/one.c", "a/part.c"]);
  assert.deepEqual(covered(folder), ["a/one.c", "a/part.c"]);
  assert.deepEqual(covered({ ...file, sources: [at("a/deleted.c")] }), []);
  assert.ok(covers(make, { root, file: undefined }));
});
