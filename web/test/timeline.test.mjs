// The timeline on a made-up run, whose tiles are written as src/report/web/tiles.cpp writes them.
import assert from "node:assert/strict";
import test from "node:test";
import { Layout, timeAt, xOf } from "../src/timeline/layout";
import { instantAt, seek, sumOver } from "../src/timeline/queries";
import { firstNestedLane, Tiles, within } from "../src/timeline/tiles";
import { embedded } from "./window.mjs";

// Longer than 32 bits can hold.
const bin = 1e7;
const index = {
  from: 0,
  to: 1024 * bin,
  rows: [{ depth: 2 }, { depth: 0 }],
  states: [{ name: "MPI_Recv" }, { name: "MPI_Send" }],
  kinds: [
    { state: 0, form: "single" },
    { state: 1, form: "single" },
  ],
  shortest: 0,
  tiles: ["0-0-0", "0-1-0"],
};

function varint(number) {
  const bytes = [];
  let rest = number < 0 ? -2 * number - 1 : 2 * number;
  for (; rest > 127; rest = Math.floor(rest / 128)) bytes.push(128 + (rest % 128));
  return [...bytes, rest];
}

// In a frame of Zstandard's with one block that is not compressed.
function embed(key, isSummed, items, cells) {
  const columns = (rows) => [rows.length, ...(rows[0] ?? []).flatMap((_, column) => rows.map((row) => row[column]))];
  const bytes = [Number(isSummed), 1, ...[items, cells, [], []].flatMap(columns).flatMap(varint)];
  const block = 8 * bytes.length + 1;
  const frame = [0x28, 0xb5, 0x2f, 0xfd, 0x20, bytes.length, block & 255, block >> 8, 0, ...bytes];
  embedded.set(`run-${key}`, Buffer.from(frame).toString("base64"));
}

const item = (kind, gap, length, wait) => [0, firstNestedLane, kind, gap, length, 0, wait, -1, -1, 0];
const cell = (step, calls, busy) => [0, firstNestedLane, 1, step, calls, busy, 0, 0];

// Sends in the bins 0 and 900, and a long receive. Only the first quarter has a finer tile.
embed("0-0-0", true, [item(0, 600 * bin, 100 * bin, 40 * bin)], [cell(0, 2, 300), cell(900, 10, 1000)]);
embed("0-1-0", false, [item(1, 1000, 100, 0), item(1, 3900, 200, 0)], []);
const tiles = new Tiles("run", index);
const sum = async (state, from, to) => (await sumOver(tiles, [0, 1], from, to)).sums.get(state);
const exactly = (calls, busy, wait, earlier = 0) => ({ calls, earlier, busy, wait, unknown: 0, isEstimate: false });

test("the whole run is the sum of its items and its bins", async () => {
  assert.deepEqual(await sum(0, 0, index.to), exactly(1, 100 * bin, 40 * bin));
  assert.deepEqual(await sum(1, 0, index.to), exactly(12, 1300, 0));
});

test("a call is counted where it starts, and its waiting comes first", async () => {
  assert.deepEqual(await sum(0, 0, 625 * bin), exactly(1, 25 * bin, 25 * bin));
  assert.deepEqual(await sum(0, 625 * bin, index.to), exactly(0, 75 * bin, 15 * bin, 1));
});

test("a bin that is cut is summed from a finer tile, or else estimated", async () => {
  assert.deepEqual(await sum(1, 2000, 500 * bin), exactly(1, 200, 0));
  assert.deepEqual(await sum(1, 900.5 * bin, index.to), { ...exactly(5, 500, 0), isEstimate: true });
});

test("a search descends into the bins that hold what it wants", async () => {
  const send = async (time, sign) => (await seek(tiles, [0], (_, state) => state === 1, instantAt(time), sign))?.start;
  assert.deepEqual([await send(0, 1), await send(1001, 1), await send(5000, -1)], [1000, 5000, 1000]);
});

test("a view is covered by the finest tiles that there are", async () => {
  await tiles.load(0, 1, 0);
  const pieces = tiles
    .cover(0, 128 * bin, 300 * bin, 1)
    .map(({ tile, from, to }) => [tile.level, from / bin, to / bin]);
  assert.deepEqual(pieces, [
    [1, 128, 256],
    [0, 256, 300],
  ]);
});

test("what touches a range is within it", () => {
  const things = [0, 10, 20, 30].map((start) => ({ start, end: start + 5 }));
  assert.deepEqual(within(things, 15, 20), things.slice(1, 3));
  assert.deepEqual(within(things, 6, 9), []);
});

test("rows share the room by their depth, and a pixel leads back to its row and time", () => {
  const layout = new Layout(index, [0, 1], false, 122);
  assert.deepEqual(layout.tops, [0, 74, 118]);
  assert.deepEqual(layout.lane(0, firstNestedLane + 1), [30, 29]);
  assert.deepEqual(
    [-5, 73, 74, 999].map((y) => layout.rowAt(y)),
    [0, 0, 1, 1],
  );
  const view = { from: 1000, to: 2000, left: 80, width: 880 };
  assert.deepEqual([xOf(view, 1250), timeAt(view, 280)], [280, 1250]);
});
