// The page of `parscope list`.
import { choose, linkTo, setting } from "../address";
import { capitalised, counted, duration, percent, plain, whole } from "../format";
import { Bars, Card, Choice, chosen, Metric, Metrics, Pair } from "../parts/basics";
import { amount, groupBy, type Row, textIn } from "../run";
import type { Grouping, List } from "./data";
import { GridCard } from "./parts";
import { PlotCard } from "./plot";

const groupings: Grouping[] = ["program", "user", "account", "node"];

function Wasters({ by, rows }: { by: Grouping; rows: Row[] }) {
  const top = rows.slice(0, 6);
  const greatest = Math.max(...top.map((row) => amount(row, "core_hours"))) || 1;
  return (
    <Card id={`by-${by}`} title={`${capitalised(by)}s that waste most`} about="Core-hours, with the wasted ones in red">
      <Bars
        bars={top.map((row) => ({
          name: textIn(row, by) || "Not recorded",
          note: counted(amount(row, "runs"), "run"),
          link:
            by !== "node" && row[by]
              ? linkTo("main", {
                  "runs.find": textIn(row, by),
                  show: "runs",
                  ...(by === "program" && { program: textIn(row, by) }),
                })
              : undefined,
          share: amount(row, "core_hours") / greatest,
          waiting: amount(row, "wasted_core_hours") / greatest,
          fill: "var(--compute)",
          words:
            row.core_hours === null
              ? "not measured"
              : `${plain(amount(row, "wasted_core_hours"))} of ${plain(amount(row, "core_hours"))}`,
        }))}
      />
    </Card>
  );
}

// Each user's runs of one size make a line.
function StepTrend({ runs }: { runs: Row[] }) {
  const timed = groupBy(
    runs.filter((row) => row.step_s !== null && row.started_at !== null),
    (row) => textIn(row, "program"),
  );
  const programs = [...timed].filter(([, rows]) => rows.length > 1);
  const [program, rows] = programs.find(([name]) => name === setting("program")) ?? programs[0] ?? [];
  if (!rows) return null;
  const [to, from] = [amount(rows[0], "started_at"), amount(rows.at(-1), "started_at")];
  const days: Intl.DateTimeFormatOptions = { day: "numeric", month: "short", year: "2-digit" };
  const words = (time: number) =>
    new Date(1000 * time).toLocaleString(
      "en-GB",
      to - from > 4 * 86400
        ? days
        : to - from > 3600
          ? { weekday: "short", hour: "2-digit", minute: "2-digit" }
          : { timeStyle: "medium" },
    );
  const sizes = [
    ...groupBy(
      rows,
      (row) =>
        `${row.user}, ${counted(amount(row, "ranks"), "rank")}${row.threads === row.ranks ? "" : `, ${counted(amount(row, "threads"), "thread")}`} on ${counted(amount(row, "cores"), "core")}`,
    ),
  ];
  return (
    <PlotCard
      id="trend"
      title={`Time per step of ${program}`}
      about={sizes.length > 8 ? `The 8 latest of ${sizes.length} users and sizes` : "In each run"}
      tools={
        <select
          aria-label="Program"
          value={program}
          onChange={(event) => choose({ program: event.currentTarget.value })}
        >
          {programs.map(([name]) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      }
      x={{ name: "Start of the run", words, ticks: [0, 1, 2, 3, 4].map((i) => from + (i * (to - from)) / 4) }}
      y={{ name: "Time per step", words: duration }}
      lines={sizes.slice(0, 8).map(([name, members]) => ({
        name,
        points: members.map((row) => ({
          x: amount(row, "started_at"),
          y: amount(row, "step_s"),
          note: textIn(row, "run"),
        })),
      }))}
    />
  );
}

export function ListPage({ tables, unreadable }: List) {
  const [all] = tables.all.rows;
  const known = groupings.filter((by) => tables[by].rows.some((row) => row[by] !== null));
  const splits: [string, string][] = [["runs", "Runs"], ...known.map((by): [string, string] => [by, `By ${by}`])];
  const shown = chosen("by", splits) as Grouping | "runs";
  const hours = (column: string) => (all?.[column] === null ? "–" : plain(amount(all, column)));
  return (
    <>
      <Metrics>
        <Metric
          name="Runs"
          value={whole(amount(all, "runs"))}
          note={unreadable.length > 0 ? `and ${whole(unreadable.length)} that could not be read` : undefined}
        />
        <Metric name="Core-hours" value={hours("core_hours")} />
        <Metric
          name="Wasted"
          value={hours("wasted_core_hours")}
          note={
            all?.wasted === null
              ? undefined
              : `${percent(amount(all, "wasted"))}: idle, waiting, communicating or blocked`
          }
        />
      </Metrics>
      <Pair>
        {known.map((by) => (
          <Wasters key={by} by={by} rows={tables[by].rows} />
        ))}
      </Pair>
      <StepTrend runs={tables.runs.rows} />
      <div class="tools">
        <Choice name="by" label="Rows" options={splits} />
      </div>
      <GridCard
        id={shown}
        section={shown === "runs" ? "list" : "list-with---by"}
        title={shown === "runs" ? "Runs" : `By ${shown}`}
        table={tables[shown]}
        firstRows={25}
      />
      {unreadable.length > 0 && (
        <Card
          id="unreadable"
          title="Runs that could not be read"
          about={unreadable.length > 20 ? `20 of ${whole(unreadable.length)}` : ""}
        >
          {unreadable.slice(0, 20).map((why) => (
            <p key={why} class="faint note">
              {why}
            </p>
          ))}
        </Card>
      )}
    </>
  );
}
