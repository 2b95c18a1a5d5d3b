// Where the ranks' time went: in all, by rank, and over time.
import { capitalised, duration, percent } from "../format";
import { amount, numberIn, type Row, textIn, tilde, usePart, useRows } from "../run";
import { Card, type Slice, Stack } from "./basics";
import { Chart } from "./chart";

// The style sheet's colour for each kind of the table `breakdown`.
const colours: Record<string, string> = {
  compute: "compute",
  wait: "waiting",
  transfer: "transfer",
  io: "files",
  blocked: "blocked",
  queued: "queued",
  gpu_wait: "gpu-wait",
};
const colourOf = (kind: string) => colours[kind] ?? "other";

export const sliceOf = (row: Row): Slice => ({
  name: capitalised(textIn(row, "name")),
  share: amount(row, "share"),
  fill: `var(--${colourOf(textIn(row, "kind"))}-fill)`,
  words: tilde(row) + duration(amount(row, "time_s")),
});

export const slicesOf = (breakdown: Row[]): Slice[] => breakdown.filter((row) => row.is_notable).map(sliceOf);

export function RankBars() {
  const part = usePart("tables");
  if (!part?.rankGroups?.length) return null;
  return (
    <ul class="rank-bars">
      {part.rankGroups.map(({ first, last, table }) => {
        const rows = part.tables[table]?.rows ?? [];
        const waiting = numberIn(
          rows.find((row) => row.kind === "wait"),
          "share",
        );
        return (
          <li key={table}>
            <span>{last > first ? `Ranks ${first}–${last}` : `Rank ${first}`}</span>
            <Stack slices={slicesOf(rows)} />
            <span class="faint">{waiting !== undefined && `${percent(waiting)} waiting`}</span>
          </li>
        );
      })}
    </ul>
  );
}

export function Activity() {
  const rows = useRows("activity");
  const hasMpiIo = amount(useRows("summary")[0], "file_system_s") > 0;
  const withMpiIo: Record<string, string> = hasMpiIo ? { transfer: "Transfer and MPI-IO", io: "Other files" } : {};
  const series = useRows("breakdown")
    .map((row) => ({ name: capitalised(textIn(row, "name")), kind: textIn(row, "kind") }))
    .filter(({ kind }) => rows.some((row) => amount(row, `${kind}_share`) > 0.002))
    .map(({ name, kind }) => ({
      name: withMpiIo[kind] ?? name,
      of: (row: Row) => amount(row, `${kind}_share`),
      colour: colourOf(kind),
    }));
  if (series.length === 0) return null;
  return (
    <Card id="activity" title="Over time" about="Shares of all ranks' time">
      <Chart id="activity" rows={rows} words={percent} isStacked top={1} series={series} />
    </Card>
  );
}
