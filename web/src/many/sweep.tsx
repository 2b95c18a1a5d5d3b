// The page of `parscope sweep`, laid out to be printed into a proposal for computing time.
import { counted, duration, percent } from "../format";
import { Bars, Card, Empty, Facts, Pair, Prose, phone } from "../parts/basics";
import { amount, groupBy, type Row, textIn } from "../run";
import type { Sweep } from "./data";
import { Breakdowns, coresAxis, GridCard, pointsOf, SpeedUpCard } from "./parts";
import { type Line, PlotCard } from "./plot";

const compared = ({ tables }: Sweep) => tables.sweep.rows.filter((row) => row.speed_up !== null);
const varies = (rows: Row[], column: string) => rows.some((row) => row[column] !== rows[0]?.[column]);
const flagOf = (row: Row) => (row.is_advised ? "Advised" : row.is_fastest ? "Fastest" : undefined);

export const sweepTitle = (sweep: Sweep): string =>
  `${varies(compared(sweep), "cores") ? "Scaling" : "Trials"} of ${sweep.title}`;

// Along a line, only the ranks change, or else only the threads.
function linesOf(rows: Row[], column: string): Line[] {
  const hasThreads = varies(rows, "threads") && varies(rows, "ranks");
  const nameOf = (row: Row) =>
    [hasThreads && `${counted(amount(row, "threads"), "thread")} a rank`, row.settings].filter(Boolean).join(", ");
  return [...groupBy(rows, nameOf)].map(([name, members]) => ({
    name: name || "Measured",
    points: pointsOf(members, column, (row) => ({ note: textIn(row, "trial"), flag: flagOf(row) })),
  }));
}

function Plots({ rows, minEfficiency }: { rows: Row[]; minEfficiency: number }) {
  const level = (name: string, y: number): Line => ({
    name,
    isGuide: true,
    points: pointsOf(rows, "cores")
      .filter((_, place) => place === 0 || place === rows.length - 1)
      .map((point) => ({ ...point, y })),
  });
  return (
    <Pair>
      <SpeedUpCard first="trial" rows={rows} lines={linesOf(rows, "speed_up")} />
      <PlotCard
        id="efficiency"
        title="Efficiency"
        about="At 50%, the same work takes twice the core-hours"
        x={coresAxis(rows)}
        y={{ name: "Efficiency", words: percent }}
        lines={[...linesOf(rows, "efficiency"), level("Ideal", 1), level(percent(minEfficiency), minEfficiency)]}
      />
    </Pair>
  );
}

function Times({ rows, isByStep }: { rows: Row[]; isByStep: boolean }) {
  const time = (row: Row) => amount(row, isByStep ? "step_s" : "time_s");
  const longest = Math.max(...rows.map(time));
  return (
    <Card id="times" title={isByStep ? "Time per step" : "Time"} about="Shorter is better">
      <Bars
        bars={rows.map((row) => ({
          name: textIn(row, "trial"),
          note: flagOf(row),
          share: time(row) / longest,
          words: duration(time(row)),
        }))}
      />
    </Card>
  );
}

export function SweepPage(sweep: Sweep) {
  const { sweep: trials, breakdown, setting } = sweep.tables;
  const rows = compared(sweep);
  const notOnPhones = [
    "cores",
    "runs",
    "spread",
    "core_hours",
    "core_hours_per_1000_steps",
    sweep.isByStep ? "time_s" : "step_s",
  ];
  return (
    <>
      {sweep.advice.length === 0 && <Empty>No trial can be advised.</Empty>}
      <Pair>
        {sweep.advice.map(({ heading, why, line }) => (
          <Card key={heading} id="advice" title={heading}>
            <p>{why}.</p>
            <pre>{line}</pre>
          </Card>
        ))}
      </Pair>
      {varies(rows, "cores") ? (
        <Plots rows={rows} minEfficiency={sweep.minEfficiency} />
      ) : (
        rows.length > 0 && <Times rows={rows} isByStep={sweep.isByStep} />
      )}
      <GridCard
        id="sweep"
        title="Trials"
        table={{ ...trials, note: sweep.method }}
        firstRows={trials.rows.length}
        hide={[
          "is_advised",
          ...(varies(trials.rows, "status") ? [] : ["status"]),
          ...(phone.matches ? notOnPhones : []),
        ]}
        cell={(column, row) => (column === "speed_up" && row.speed_up === 1 ? "1.00" : undefined)}
        rowClass={(row) => (row.is_advised ? "chosen" : undefined)}
      />
      {breakdown.rows.length > 0 && (
        <Card id="breakdown" title="Where the time goes" about="Shares of all ranks' time">
          <Breakdowns
            rows={breakdown.rows}
            by="trial"
            weight="share"
            words={(parts) => `${percent(amount(parts[0], "share"))} compute`}
          />
        </Card>
      )}
      <Card id="setting" title="What was measured">
        <Facts facts={setting.rows.map((row) => [textIn(row, "name"), textIn(row, "value")])} />
        {sweep.remarks.map((remark) => (
          <p key={remark} class="faint note">
            <Prose text={remark} />
          </p>
        ))}
      </Card>
    </>
  );
}
