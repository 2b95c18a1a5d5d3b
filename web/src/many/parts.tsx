// What the pages of many runs share.
import { setting } from "../address";
import { plain, whole } from "../format";
import { Card, Empty, Search, Stack, Swatch } from "../parts/basics";
import { Grid, type Looks } from "../parts/table";
import { sliceOf } from "../parts/time";
import { amount, groupBy, numberIn, type Row, type Table, textIn } from "../run";
import { type Axis, type Line, PlotCard, type Point } from "./plot";

export function GridCard(props: { id: string; title: string; about?: string; table: Table } & Looks) {
  const { title, about, ...grid } = props;
  const name = `${grid.id}.find`;
  const count = grid.table.rows.filter(grid.keeps ?? (() => true)).length;
  if (count === 0 && grid.keeps) return null;
  const tools = (count > 12 || setting(name)) && <Search name={name} label="Filter" />;
  return (
    <Card id={grid.id} {...{ title, about, tools }}>
      {count > 0 ? <Grid {...grid} /> : <Empty>{grid.table.note || "There are none."}</Empty>}
    </Card>
  );
}

export const coresAxis = (rows: Row[]): Axis => ({
  name: "Cores",
  words: whole,
  isLogarithmic: true,
  ticks: rows.map((row) => amount(row, "cores")),
});

export const pointsOf = (rows: Row[], column: string, more: (row: Row) => Partial<Point> = () => ({})): Point[] =>
  rows
    .filter((row) => numberIn(row, column) !== undefined)
    .map((row) => ({ x: amount(row, "cores"), y: amount(row, column), ...more(row) }))
    .sort((a, b) => a.x - b.x);

// `first` is what the others are compared with, such as "run".
export function SpeedUpCard({ first, rows, lines }: { first: string; rows: Row[]; lines: Line[] }) {
  const ideal = pointsOf(rows, "ideal_speed_up").filter((point, place, all) => point.x !== all[place - 1]?.x);
  return (
    <PlotCard
      id="speed-up"
      title="Speed-up"
      about={`How many times as fast as the first ${first}`}
      x={coresAxis(rows)}
      y={{ name: "Speed-up", words: plain, isLogarithmic: true }}
      lines={[...lines, { name: "Ideal", isGuide: true, points: ideal }]}
    />
  );
}

// A bar for each value of the column `by`, divided by the kinds of time. `weight` is the column that gives lengths.
export function Breakdowns(props: { rows: Row[]; by: string; weight: string; words: (rows: Row[]) => string }) {
  const bars = [...groupBy(props.rows, (row) => textIn(row, props.by))];
  const length = (rows: Row[]) => rows.reduce((sum, row) => sum + amount(row, props.weight), 0);
  const longest = Math.max(...bars.map(([, rows]) => length(rows)));
  const slices = (rows: Row[]) =>
    rows
      .map((row) => ({ ...sliceOf(row), share: amount(row, props.weight) / length(rows) }))
      .filter((slice) => slice.share >= 0.002);
  const drawn = new Set(bars.flatMap(([, rows]) => slices(rows)).map(({ name }) => name));
  return (
    <>
      <ul class="rank-bars">
        {bars.map(([name, rows]) => (
          <li key={name}>
            <span>{name}</span>
            <div style={{ width: `${(100 * length(rows)) / longest}%` }}>
              <Stack slices={slices(rows)} />
            </div>
            <span class="faint">{props.words(rows)}</span>
          </li>
        ))}
      </ul>
      <ul class="key">
        {[
          ...new Map(
            props.rows
              .map(sliceOf)
              .filter(({ name }) => drawn.has(name))
              .map(({ name, fill }) => [name, fill]),
          ),
        ].map(([name, fill]) => (
          <li key={name}>
            <Swatch fill={fill} /> {name}
          </li>
        ))}
      </ul>
    </>
  );
}
