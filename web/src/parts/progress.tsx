// A bar for each thing whose progress the program reports.

import { duration, moment, percent, plain, roughly, span, whole } from "../format";
import { amount, numberIn, type Row, type State, textIn, useJob } from "../run";

export const isUnderWay = (row: Row): boolean => amount(row, "done") < (numberIn(row, "total") ?? Infinity);

// Of what is under way, the one that will end last.
export const lastToEnd = (rows: Row[]): Row | undefined =>
  rows
    .filter((row) => isUnderWay(row) && numberIn(row, "end_s") !== undefined)
    .sort((a, b) => amount(b, "end_s") - amount(a, "end_s"))[0];

function outlookOf(row: Row, job: State): string {
  if (!isUnderWay(row)) return "";
  if (job.status !== "running") return job.isOver ? "stopped here" : "at the last update";
  if (row.is_stalled) return "not advancing, so no estimate";
  const [left, end, fit] = ["remaining_s", "end_s", "done_at_limit"].map((column) => numberIn(row, column));
  if (left !== undefined && end !== undefined) {
    const [least, most] = ["earliest_end_s", "latest_end_s"].map((column) => span(amount(row, column) - end + left));
    return `${roughly(left)} left (${least} to ${most}), until ~${moment(job.startedAt + end)}`;
  }
  if (fit !== undefined) return `about ${whole(Math.floor(fit))} fit in the time limit`;
  return row.is_found && row.total === null ? "--progress-total gives the end" : "no estimate yet";
}

function ProgressBar({ row }: { row: Row }) {
  const job = useJob();
  const [done = 0, all, share] = ["done", "total", "share"].map((column) => numberIn(row, column));
  return (
    <div class="progress" data-progress={textIn(row, "name")}>
      <div>
        <b>{textIn(row, "name")}</b>
        <span class="faint">
          {row.is_found ? `step ${row.is_guess ? "~" : ""}${whole(done)}` : plain(done)}
          {all ? ` of ${plain(all)}` : ""}
          {row.unit_s ? `, ${duration(amount(row, "unit_s"))} each` : ""}
          {row.rate && !row.unit_s ? `, ${plain(amount(row, "rate"))} a second` : ""}
        </span>
        <span class="last">
          <span class="faint">{outlookOf(row, job)}</span> {share !== undefined && <b>{percent(share)}</b>}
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
        .map((row) => (
          <ProgressBar key={row.name} row={row} />
        ))}
      {done.length > 0 && <p class="faint note">✓ Done: {done.map((row) => row.name).join(", ")}</p>}
    </>
  );
}
