// Sorting, and where charts and flame graphs put things.
import assert from "node:assert/strict";
import test from "node:test";
import { sensorLines } from "../src/pages/gpus";
import { stackOf } from "../src/pages/performance";
import { brief, dataOf, perSecond } from "../src/parts/chart";
import { layOut, treeOf } from "../src/parts/flames";
import { compare } from "../src/sorting";

test("what was not measured sorts last in both directions", () => {
  const sorted = (sign) => [2, null, 10, 0].sort((a, b) => compare(a, b, sign));
  assert.deepEqual(sorted(1), [0, 2, 10, null]);
  assert.deepEqual(sorted(-1), [10, 2, 0, null]);
});

const intervals = [
  { from_s: 0, to_s: 2, a: 1, b: 4 },
  { from_s: 2, to_s: 2.5, a: 3, b: null },
];

test("a rate is over its own interval, and a gap stays a gap", () => {
  const series = [{ of: perSecond("a") }, { of: perSecond("b") }];
  assert.deepEqual(dataOf({ rows: intervals, series }), [
    [0, 2, 2.5],
    [0.5, 6, 6],
    [2, null, null],
  ]);
});

test("a stacked chart is drawn from its top down", () => {
  const series = [{ of: (row) => row.a }, { of: (row) => row.b }];
  assert.deepEqual(dataOf({ rows: intervals, series, isStacked: true }).slice(1), [
    [5, 3, 3],
    [1, 3, 3],
  ]);
});

test("an axis drops only the zeros that say nothing", () => {
  assert.deepEqual(["0.50 s", "10.0 s", "100 s", "4 min 0 s"].map(brief), ["0.5 s", "10 s", "100 s", "4 min"]);
});

test("many GPUs are drawn as their mean, least and greatest", () => {
  const rows = Array.from({ length: 9 }, (_, gpu) => ({ uuid: gpu, from_s: 0, to_s: 1, power_w: 100 + 10 * gpu }));
  const drawn = (some) => {
    const lines = sensorLines(some, "power_w", false);
    return lines.series.map(({ of }) => of(lines.rows[0]));
  };
  assert.deepEqual(drawn(rows), [140, 100, 180]);
  assert.deepEqual(drawn(rows.slice(0, 2)), [100, 110]);
});

test("a frame is as wide as its share of the one that is zoomed", () => {
  const rows = [
    [1, null, "main", 8],
    [2, 1, "solve", 4],
    [3, 2, "dot", 1],
    [4, 1, "write", 2],
    [5, 1, "tiny", 0.01],
  ];
  const { root } = treeOf(
    rows.map(([id, parent, name, total_s]) => ({ id, parent, function: name, total_s })),
    "total_s",
  );
  const placed = (zoomed) => layOut(zoomed, 800).map(([frame, left, share]) => `${frame.name} ${left} ${share}`);
  assert.deepEqual(placed(root), ["All samples 0 1", "main 0 1", "solve 0 0.5", "dot 0 0.125", "write 0.5 0.25"]);
  assert.deepEqual(placed(root.children[0].children[0]), ["All samples 0 1", "main 0 1", "solve 0 1", "dot 0 0.25"]);
});

test("where ranks are in different regions, the latest to begin is shown", () => {
  const region = (id, parent, since_s) => ({ id, parent, since_s, is_active: since_s !== null });
  const stack = stackOf([region(1, null, 0), region(2, 1, 5), region(3, 1, 7), region(4, 3, null)]);
  assert.deepEqual(
    stack.map(({ id }) => id),
    [1, 3],
  );
});
