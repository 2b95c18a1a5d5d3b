// The order of values, as in src/analysis/table/order.cpp.
import type { Value } from "./run";

const collator = new Intl.Collator("en", { numeric: true });
const pieces = /\d+|\D/g;

// Digits count as the number that they spell, so "rank 2" comes before "rank 10".
function naturally(a: string, b: string): number {
  let start = 0;
  while (start < a.length && a[start] === b[start]) start++;
  while (/\d/.test(a[start - 1] ?? "")) start--;
  const [left, right] = [a, b].map((text) => text.slice(start).matchAll(pieces));
  for (;;) {
    const [one, other] = [left?.next().value?.[0], right?.next().value?.[0]];
    if (one === undefined && other === undefined) return a < b ? -1 : 1;
    if (one === undefined || other === undefined) return one === undefined ? -1 : 1;
    const order =
      /\d/.test(one) && /\d/.test(other) ? collator.compare(one, other) : Number(one > other) - Number(one < other);
    if (order !== 0) return order;
  }
}

// What was not measured comes last in either direction.
export function compare(a: Value, b: Value, sign: number): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  if (a === b) return 0;
  return sign * (typeof a === "string" && typeof b === "string" ? naturally(a, b) : a < b ? -1 : 1);
}
