// The page of `parscope compare`.
import { duration, heading, percent } from "../format";
import { Card, Pair, Swatch } from "../parts/basics";
import { amount, type Row, textIn, tilde } from "../run";
import type { Comparison } from "./data";
import { Breakdowns, coresAxis, GridCard, pointsOf, SpeedUpCard } from "./parts";
import { PlotCard } from "./plot";

const kinds = { function: "Functions", region: "Regions", mpi: "MPI calls", file: "Files" };
const factors = ["scaling_efficiency", "computation_scaling", "load_balance", "serialisation", "transfer"];
const times = ["compute_s", "wait_s", "transfer_s", "io_s", "other_mpi_s", "blocked_s", "queued_s", "gpu_wait_s"];

function Scaling({ runs }: { runs: Row[] }) {
  const note = (row: Row) => ({ note: textIn(row, "run") });
  return (
    <Pair>
      <SpeedUpCard first="run" rows={runs} lines={[{ name: "Measured", points: pointsOf(runs, "speed_up", note) }]} />
      <PlotCard
        id="factors"
        title="Efficiency and its factors"
        about="The lowest factor is the bottleneck"
        x={coresAxis(runs)}
        y={{ name: "Efficiency", words: percent }}
        lines={factors.map((column) => ({ name: heading(column), points: pointsOf(runs, column, note) }))}
      />
    </Pair>
  );
}

function Changes({ rows, first, last, isScaling }: { rows: Row[] } & Comparison) {
  const longest = Math.max(...rows.flatMap((row) => [amount(row, "ideal_s"), amount(row, "after_s")]));
  const sides = [
    { name: isScaling ? "Ideal" : first, column: "ideal_s", fill: "var(--other)" },
    { name: last, column: "after_s", fill: "var(--accent)" },
  ];
  return (
    <Card id="notable" title={isScaling ? "What does not scale" : "What changed"} about="Averages over the ranks">
      <ul class="bars">
        {rows.map((row) => (
          <li key={`${row.kind} ${row.name}`}>
            <span class="name" title={textIn(row, "name")}>
              {row.name} <small class="faint">{row.kind === "mpi" ? "" : row.kind}</small>
            </span>
            <b class={amount(row, "lost_s") > 0 ? "amount worse" : "amount better"}>
              {tilde(row) + (amount(row, "lost_s") > 0 ? "+" : "") + duration(amount(row, "lost_s"))}
            </b>
            {sides.map(({ name, column, fill }) => (
              <span key={column} class="track" title={`${name}: ${duration(amount(row, column))}`}>
                <span style={{ width: `${(100 * amount(row, column)) / longest}%`, background: fill }} />
              </span>
            ))}
          </li>
        ))}
      </ul>
      <ul class="key">
        {sides.map(({ name, column, fill }) => (
          <li key={column}>
            <Swatch fill={fill} /> {name}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function ComparisonPage(comparison: Comparison) {
  const { runs, breakdown, changes, settings } = comparison.tables;
  const notable = changes.rows.filter((row) => row.is_notable && row.run === comparison.last).slice(0, 10);
  const timed = runs.rows.filter((row) => row.speed_up !== null);
  const total = (parts: Row[]) =>
    tilde(parts[0]) + duration(parts.reduce((sum, row) => sum + amount(row, "time_s"), 0));
  return (
    <>
      {comparison.explanation && <p class="explanation">{comparison.explanation}</p>}
      <GridCard id="runs" title="Runs" table={runs} hide={[...times, "communication", "on_cpu", "nodes"]} />
      {comparison.isScaling && timed.length > 1 && <Scaling runs={timed} />}
      <Pair>
        {breakdown.rows.length > 0 && (
          <Card id="breakdown" title="Where the time goes" about={breakdown.note}>
            <Breakdowns rows={breakdown.rows} by="run" weight="time_s" words={total} />
          </Card>
        )}
        {notable.length > 0 && <Changes rows={notable} {...comparison} />}
      </Pair>
      <GridCard id="settings" title="Settings that differ" table={settings} />
      {Object.entries(kinds).map(([kind, title]) => (
        <GridCard
          key={kind}
          id={kind}
          section="changes"
          title={title}
          about={`Before is ${comparison.first}`}
          table={changes}
          keeps={(row) => row.kind === kind}
          hide={["kind"]}
        />
      ))}
    </>
  );
}
