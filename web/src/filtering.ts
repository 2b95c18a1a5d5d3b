// Which rows a filter finds: those that show what was typed, however it is spaced. "rank 3" names a column.
import { formatValue, heading } from "./format";
import type { Column, Row, Value } from "./run";

const plainly = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[\s_]+/g, " ")
    .replace(/[µμ]/g, "u")
    .trim();
const squeezed = (text: string): string => plainly(text).replace(/[ ,~]/g, "");

// Such as "0-3, 7".
function listHas(list: string, number: number): boolean {
  return (
    /^[\d, -]+$/.test(list) &&
    list.split(",").some((range) => {
      const [first = Number.NaN, last = first] = range.split("-").map(Number);
      return first <= number && number <= last;
    })
  );
}

// A whole number is never found inside a longer one, or rank 1 would find nearly every row.
function testOf(column: Column, sought: string, isExact: boolean): (value: Value) => boolean {
  const figure = squeezed(sought);
  const isWhole = /^\d+$/.test(figure);
  const isList = /(ranks|writers|readers|waits_for|cpus)$/.test(column.name);
  return (value) => {
    if (typeof value === "string" && isList && isWhole) return listHas(value, Number(figure));
    if (typeof value === "string") return isExact ? plainly(value) === sought : plainly(value).includes(sought);
    if (value === null || !column.isShown || figure === "") return false;
    const shown = squeezed(formatValue(value, column.unit, column.name));
    if (String(value) === figure) return true;
    return shown.startsWith(figure) && !(isWhole && /^[\d.]/.test(shown.slice(figure.length)));
  };
}

// The columns that the first words name, with the rest. "Rank" stands for "From rank" only if no column is just that.
function named(columns: Column[], sought: string): [Column[], string] | undefined {
  const [, name, rest] =
    /^([a-z][a-z/ ]*?) ?[ :=] ?(~?\d.*)$/.exec(sought) ?? /^([^:=]+?) ?[:=] ?([^:].*)$/.exec(sought) ?? [];
  if (!name || !rest) return undefined;
  const title = (column: Column) => plainly(heading(column.name));
  const exact = columns.filter((column) => title(column) === name);
  const near = columns.filter((column) => column.isShown && ` ${title(column).replace(/s$/, "")}`.endsWith(` ${name}`));
  return exact.length + near.length > 0 ? [exact.length > 0 ? exact : near, rest] : undefined;
}

function showing(columns: Column[], sought: string, isExact = false): (row: Row) => boolean {
  const tests = columns.map((column) => [column.name, testOf(column, sought, isExact)] as const);
  return (row) => tests.some(([name, test]) => test(row[name] ?? null));
}

// The first reading that finds any: a column and its value, one phrase, or words that may stand in different cells.
export function filtered(rows: Row[], columns: Column[], typed: string): Row[] {
  const sought = plainly(typed);
  if (sought === "") return rows;
  const ids = columns.filter((column) => column.name === "rank" && column.isShown);
  const column =
    named(columns, sought) ?? (ids.length > 0 && /^\d+$/.test(sought) ? ([ids, sought] as const) : undefined);
  const words = sought.split(" ").map((word) => showing(columns, word));
  const readings = [
    ...(column ? [true, false].map((isExact) => showing([...column[0]], column[1], isExact)) : []),
    showing(columns, sought),
    (row: Row) => words.every((test) => test(row)),
  ];
  for (const reading of readings) {
    const found = rows.filter(reading);
    if (found.length > 0) return found;
  }
  return [];
}
