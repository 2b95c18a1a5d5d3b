// A bar for each thing whose progress the program reports.

import { moment, percent, plain, roughly } from "../format";
import { amount, numberIn, type Row, textIn, useJob } from "../run";

export const isUnderWay = (row: Row): boolean => amount(row, "done") < (numberIn(row, "total") ?? Infinity);

// Of what is under way, the latest.
export function estimatedEnd(rows: Row[]): number | undefined {
  const ends = rows.filter(isUnderWay).flatMap((row) => numberIn(row, "end_s") ?? []);
  return ends.length > 0 ? Math.max(...ends) : undefined;
}

function ProgressBar({ row }: { row: Row }) {
  const job = useJob();
  const [done, all, left, end] = ["done", "total", "remaining_s", "end_s"].map((column) => numberIn(row, column));
  const share = numberIn(row, "share");
  const outlook = !isUnderWay(row)
    ? ""
    : job.status !== "running"
      ? job.isOver
        ? "stopped here"
        : "at the last update"
      : left === undefined || end === undefined
        ? "no estimate yet"
        : `${roughly(left)} left, until ~${moment(job.startedAt + end)}`;
  return (
    <div class="progress" data-progress={textIn(row, "name")}>
      <div>
        <b>{textIn(row, "name")}</b>
        <span class="faint">
          {plain(done ?? 0)}
          {all ? ` of ${plain(all)}` : ""}
          {row.rate ? `, ${plain(amount(row, "rate"))} a second` : ""}
        </span>
        <span class="last">
          <span class="faint">{outlook}</span> {share !== undefined && <b>{percent(share)}</b>}
        </span>
      </div>
      {share !== undefined && <progress value={share} aria-label={textIn(row, "name")} />}
    </div>
  );
}

// While something is under way, what is done takes one line.
export function Progress({ rows }: { rows: Row[] }) {
  const done = rows.some(isUnderWay) ? rows.filter((row) => !isUnderWay(row)) : [];
  return (
    <>
      {rows
        .filter((row) => !done.includes(row))
        .slice(0, 12)
        .map((row) => (
          <ProgressBar key={row.name} row={row} />
        ))}
      {done.length > 0 && <p class="faint note">✓ Done: {done.map((row) => row.name).join(", ")}</p>}
    </>
  );
}
