import assert from "node:assert/strict";
import test from "node:test";
import * as format from "../src/format";
import examples from "./numbers.tsv";

test("numbers are spelt as in the text reports", () => {
  for (const line of examples.trim().split("\n")) {
    const [kind, number, text] = line.split("\t");
    assert.equal(
      { duration: format.duration, size: format.size, percent: format.percent }[kind](Number(number)),
      text,
      line,
    );
  }
});

test("long times read as on a clock", () => {
  assert.deepEqual([99.4, 119.6, 3725, 183_600].map(format.span), ["99.4 s", "2 min 0 s", "1 h 2 min", "2 d 3 h"]);
  assert.deepEqual([-1, 12.4, 250].map(format.roughly), ["~0 s", "~12 s", "~4 min 10 s"]);
});

test("a value is spelt by its column's unit, and an unknown one is not 0", () => {
  assert.equal(format.formatValue(null, "seconds"), "–");
  assert.equal(format.formatValue(-0.002, "seconds"), "−2.00 ms");
  assert.equal(format.formatValue(12345, "id"), "12345");
  assert.equal(format.formatValue(12345, "count"), "12,345");
  assert.equal(format.formatValue(2.5e9, "count", "flops"), "2.50 G");
  assert.equal(format.formatValue(2.5e9, "number", "read_bytes_per_s"), "2.50 GB/s");
  assert.equal(format.formatValue(0.12345, "number"), "0.123");
});

test("a heading leaves the unit to the cells", () => {
  assert.deepEqual(["peak_rss_bytes", "mpi_s", "max_s", "read_bytes_per_s"].map(format.heading), [
    "Peak RSS",
    "MPI",
    "Rank max",
    "Read rate",
  ]);
});
