// The sums of a range of time, by state and by sampled function.
import { choose, goTo, linkTo } from "../address";
import { counted } from "../format";
import { Card, Loading, Swatch } from "../parts/basics";
import { Grid } from "../parts/table";
import { type Column, type Row, textIn, type Unit } from "../run";
import { useAsync } from "./async";
import { instant, lasting } from "./details";
import type { Scene } from "./painting";
import { type Sum, sumOver } from "./queries";
import { chainOf, colourOfFunction, labelOf, type Stacks } from "./stacks";
import { formatThread, type Index, type Sample, type Sampled, type Tiles } from "./tiles";

const column = (name: string, unit: Unit): Column => ({
  name,
  unit,
  estimatedIf: unit === "text" ? "" : "estimated",
  isShown: true,
  note: "",
  values: [],
});

// `all` is the time of all the rows together.
function StateSums({ index, sums, all }: { index: Index; sums: Map<number, Sum>; all: number }) {
  const rows = [...sums]
    .filter(([number]) => index.states[number]?.subject !== "path")
    .sort(([, a], [, b]) => b.busy - a.busy)
    .map(([number, sum]) => {
      const state = index.states[number];
      return {
        state: state?.name ?? "",
        calls: Math.round(sum.calls),
        time_s: sum.busy / 1e9,
        wait_s: sum.unknown > 0 && sum.wait === 0 ? null : sum.wait / 1e9,
        wait_estimated: sum.isEstimate || sum.unknown > 0,
        share: sum.busy / all,
        estimated: sum.isEstimate,
      };
    });
  const columns = [
    column("state", "text"),
    column("calls", "count"),
    column("time_s", "seconds"),
    { ...column("wait_s", "seconds"), estimatedIf: "wait_estimated" },
    column("share", "share"),
  ];
  const note =
    "These are the states that were logged. Each has the time of those inside it, and is counted where it starts.";
  if (rows.length === 0) return <p class="faint">Nothing was logged in this range.</p>;
  return <Grid firstRows={8} id="sum" table={{ columns, rows, leftOut: 0, indented: "", note }} />;
}

function SampleSums({ index, stacks, samples }: { index: Index; stacks: Stacks; samples: Sample[] }) {
  const byFrame = new Map<number, number>();
  for (const { frame, weight } of samples) byFrame.set(frame, (byFrame.get(frame) ?? 0) + weight);
  const sums = new Map<Sampled, { self: number; total: number }>();
  let all = 0;
  for (const [number, weight] of byFrame) {
    const frame = stacks.frames[number];
    all += weight;
    for (const own of new Set(chainOf(frame).map((one) => one.function))) {
      const { self = 0, total = 0 } = sums.get(own) ?? {};
      sums.set(own, { self: self + (own === frame?.function ? weight : 0), total: total + weight });
    }
  }
  const [suffix, unit, scale] = index.stacks.weighsTime
    ? (["s", "seconds", 1e9] as const)
    : (["events", "count", 1] as const);
  const rows = [...sums]
    .sort(([, a], [, b]) => b.self - a.self || b.total - a.total)
    .map(([own, { self, total }]) => ({
      function: labelOf(own),
      module: own.module || null,
      [`self_${suffix}`]: self / scale,
      [`total_${suffix}`]: total / scale,
      share: self / (all || 1),
      estimated: true,
      name: own.name,
      fill: `${colourOfFunction(own)}b0`,
    }));
  const columns = [
    column("function", "text"),
    column("module", "text"),
    column(`self_${suffix}`, unit),
    column(`total_${suffix}`, unit),
    column("share", "share"),
  ];
  const cell = (name: string, row: Row) =>
    name === "function" && row.name ? (
      <>
        <Swatch fill={textIn(row, "fill")} />{" "}
        <a href={linkTo("code", { function: textIn(row, "name"), show: "source" })}>{row.function}</a>
      </>
    ) : undefined;
  return <Grid firstRows={8} id="sampled" cell={cell} table={{ columns, rows, leftOut: 0, indented: "", note: "" }} />;
}

// Of the range that was dragged, or else of what is in view.
export function Sums(props: { tiles: Tiles; scene: Scene; range: number[]; isDragged: boolean }) {
  const { tiles, isDragged } = props;
  const { layout, region, stacks } = props.scene;
  const [from = 0, to = 0, first = 0, last = 0] = props.range;
  const [made, isStale] = useAsync(
    async () => {
      const rows = layout.rows.filter((row) => row >= first && row <= last);
      return { ...(await sumOver(tiles, rows, from, to, region)), index: tiles.index, stacks, rows, from, to };
    },
    [tiles, layout.rows, region, first, last, from, to],
    isDragged ? 0 : 200,
  );
  if (!made) return <Loading />;
  const { index, rows, samples } = made;
  const where =
    rows.length === index.rows.length
      ? "all rows"
      : `${counted(rows.length, "row")} from ${formatThread(index.rows[rows[0] ?? 0])}`;
  const inside = region ? `, inside ${region.name}` : "";
  const selecting = { from: String(from / 1e9), to: String(to / 1e9), steps: "", sum: "", view: "" };
  return (
    <div class="column" aria-busy={isStale}>
      <Card
        id="sum"
        title={isDragged ? `Sum of the chosen ${lasting(made.to - made.from)}` : "Sum of what is in view"}
        about={`From ${instant(made.from)}, over ${where}${region && region.states.size === 0 ? `, also outside ${region.name}` : inside}`}
        tools={
          isDragged && (
            <>
              <button type="button" onClick={() => goTo({ view: `${from},${to}` })}>
                Zoom to it
              </button>
              <button type="button" onClick={() => goTo(selecting)}>
                Select it on all pages
              </button>
              <button type="button" onClick={() => choose({ sum: "" })}>
                Close
              </button>
            </>
          )
        }
      >
        <StateSums index={index} sums={made.sums} all={(made.to - made.from) * rows.length} />
      </Card>
      {samples.length > 0 && (
        <Card
          id="sampled"
          title="The code that ran then"
          about={`Estimated from ${counted(samples.length, "sample")}${inside}`}
        >
          <SampleSums index={index} stacks={made.stacks} samples={samples} />
        </Card>
      )}
    </div>
  );
}
