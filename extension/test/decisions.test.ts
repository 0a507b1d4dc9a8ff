import assert from "node:assert/strict";
import { test } from "node:test";

import { paretoFront } from "../../server/wattlens/report/html/page/ranking.js";

test("the front holds just the warm, unported points that no other beats", () => {
  let state = 1;
  const below = (limit: number) => (state = (state * 48271) % 2147483647) % limit;
  for (let round = 0; round < 200; round++) {
    const points = Array.from({ length: below(15) }, () => ({
      effort: below(5),
      gain: below(5),
      isCold: below(5) === 0,
      isPorted: below(5) === 0,
    }));
    const warm = points.filter(({ isCold, isPorted }) => !isCold && !isPorted);
    const unbeaten = warm.filter(
      (a) =>
        !warm.some(
          (b) => b.effort <= a.effort && b.gain >= a.gain && (b.effort < a.effort || b.gain > a.gain),
        ),
    );
    assert.deepEqual(
      paretoFront(points),
      unbeaten.sort((a, b) => a.effort - b.effort),
    );
  }
});
