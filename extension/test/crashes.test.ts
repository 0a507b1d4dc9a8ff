import assert from "node:assert/strict";
import { test } from "node:test";

import { Crashes, givingUp } from "../src/crashes";

const restartsAfter = (seconds: number[]) => {
  const crashes = new Crashes();
  return seconds.map((second) => crashes.allowsRestart(1000 * second));
};

test("the fourth crash in three minutes is the last, and rare ones never add up", () => {
  assert.deepEqual(restartsAfter([0, 1, 2, 179]), [true, true, true, false]);
  assert.ok(restartsAfter([0, 61, 122, 183, 244, 305]).every(Boolean));
});

test("the remedy follows the cause", () => {
  const failed = { status: 1, signal: null, lastLine: "ImportError: no islpy" };
  assert.match(givingUp(failed, false), /status 1 \(ImportError: no islpy\).*reinstall the server/);
  assert.match(givingUp(failed, true), /Reinstall what wattlens\.serverPath names/);
  assert.match(givingUp({ ...failed, signal: "SIGKILL" }, false), /ended by SIGKILL.*short of memory/);
});
