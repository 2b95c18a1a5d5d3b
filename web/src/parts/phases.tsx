// The few parts of the call tree that the time divides into.
import { linkTo } from "../address";
import { duration, percent, whole } from "../format";
import { amount, type Row, textIn, useRows } from "../run";
import { type Bar, Bars, Card } from "./basics";

export function Phases() {
  const all = useRows("phases");
  const rows = all.filter((row) => amount(row, "share") >= 0.01);
  if (rows.length === 0) return null;
  const barOf = (row: Row): Bar => ({
    name: textIn(row, "function"),
    words: `~${duration(amount(row, "time_s"))} · ${percent(amount(row, "share"))}`,
    share: amount(row, "share"),
    fill: "var(--compute)",
    link: linkTo("code", { find: textIn(row, "function").replace(/^\(rest of (.*)\)$|^\(.*/, "$1") }),
  });
  const shown = rows.slice(0, 7);
  const rest = all.filter((row) => !shown.includes(row));
  const sum = (column: string) => rest.reduce((total, row) => total + amount(row, column), 0);
  const others = { function: `(${whole(rest.length)} more)`, time_s: sum("time_s"), share: sum("share") };
  return (
    <Card id="phases" title="Phases" about="Sampled time in each part of the program, with all that it calls">
      <Bars bars={[...shown, ...(others.share >= 0.01 ? [others] : [])].map(barOf)} />
    </Card>
  );
}
