import assert from "node:assert/strict";
import { test } from "node:test";

import { findLevelDb, getValueAt } from "../../pages/components/analysis/chart_tooltips.mjs";

test("getValueAt returns the bin's value, and the nearest one at the edges", () => {
  const values = [-0.01, 0, 0.33, 0.34, 1].map((position) => getValueAt([10, 20, 30], position));
  assert.deepEqual(values, [10, 10, 10, 20, 30]);
});

test("findLevelDb returns the level of the nearest colour, with 0 dB for the last", () => {
  assert.equal(findLevelDb([100, 100, 100, 255], [20, 150, 300]), 0);
  assert.equal(findLevelDb([50, 50, 49, 255], [20, 150, 300]), -1);
  assert.equal(findLevelDb([0, 0, 0, 255], [20, 150, 300]), -2);
});
