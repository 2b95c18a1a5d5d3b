// A part has only the first rows of a long table. The rest is fetched when the reader sorts, filters or saves it.
import { useEffect, useState } from "preact/hooks";
import { isEmbedded, loadJson } from "./loading";
import type { Part, Row, Table } from "./run";

export interface Rest {
  whole: string | null; // the name of the table with all its rows
  ends: Table; // the rows left out that any order would put among its first `sure`
  sure: number;
}

export function addRows(table: Table): Table {
  table.rows = (table.columns[0]?.values ?? []).map(
    (_, row): Row => Object.fromEntries(table.columns.map((column) => [column.name, column.values[row] ?? null])),
  );
  return table;
}

// Tables travel by column.
export function unpackTables(part: Part, name: string): void {
  for (const [key, table] of Object.entries(part.tables)) {
    const rest = part.rests?.[key];
    addRows(table);
    if (!rest) continue;
    const whole = rest.whole && name + rest.whole;
    // One file has those for which it had room.
    const isThere = whole && (!isEmbedded("state") || isEmbedded(whole));
    table.rest = { ...rest, whole: isThere ? whole : null, ends: addRows(rest.ends) };
  }
}

export const loadWhole = async (name: string): Promise<Table> => addRows(await loadJson<Table>(name));

// The latest edition that has come, or "failed".
export function useWhole(name: string | undefined, key: string): Table | "failed" | undefined {
  const [loaded, setLoaded] = useState<{ key: string; table: Table | "failed" }>();
  useEffect(() => {
    let isWanted = true;
    if (name)
      void loadWhole(name)
        .catch(() => "failed" as const)
        .then((table) => isWanted && setLoaded({ key, table }));
    return () => {
      isWanted = false;
    };
  }, [name, key]);
  return name && loaded?.key === key ? loaded.table : undefined;
}
