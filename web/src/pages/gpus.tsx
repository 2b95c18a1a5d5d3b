// The GPUs: how busy each was, what ran on them, and what the host did about it.

import { duration, percent, size, whole } from "../format";
import { Bars, Card, Empty, Loading, Pair, Prose } from "../parts/basics";
import { Chart, type Series } from "../parts/chart";
import { TableCard } from "../parts/table";
import { amount, groupBy, numberIn, type Row, textIn, tilde, useJob, useRows, useTable } from "../run";

const maxLines = 8;
const keyOf = (row: Row) => `${row.node} ${row.uuid}`;

// Ranks that each see one GPU all call it 0.
function nameOf(row: Row, hasNodes: boolean): string {
  const other = row.nvidia_smi !== null && row.nvidia_smi !== row.gpu ? ` (nvidia-smi ${row.nvidia_smi})` : "";
  return `GPU ${row.gpu}${other}${hasNodes ? ` of ${row.node}` : ""}`;
}

// A line for each GPU, or with many, the least, the mean and the greatest.
export function sensorLines(all: Row[], column: string, hasNodes: boolean): { rows: Row[]; series: Series[] } {
  const rows = all.filter((row) => numberIn(row, column) !== undefined);
  const gpus = [...groupBy(rows, keyOf).values()];
  const starts = [...new Set(rows.map((row) => Math.round(amount(row, "from_s") * 20) / 20))].sort((a, b) => a - b);
  const end = rows.reduce((latest, row) => Math.max(latest, amount(row, "to_s")), 0);
  const intervals = starts.map((from_s, place): Row => ({ from_s, to_s: starts[place + 1] ?? end }));
  const valueAt = (own: Row[], interval: Row) => {
    const middle = (amount(interval, "from_s") + amount(interval, "to_s")) / 2;
    const around = own.find((row) => amount(row, "from_s") <= middle && middle <= amount(row, "to_s"));
    return numberIn(around, column);
  };
  const ofAll = (name: string, combine: (values: number[]) => number) => ({
    name,
    of: (interval: Row) => {
      const values = gpus.flatMap((own) => valueAt(own, interval) ?? []);
      return values.length > 0 ? combine(values) : undefined;
    },
  });
  const series =
    gpus.length <= maxLines
      ? gpus.map((own) => ({ name: nameOf(own[0] ?? {}, hasNodes), of: (interval: Row) => valueAt(own, interval) }))
      : [
          ofAll("Mean", (values) => values.reduce((sum, value) => sum + value) / values.length),
          ofAll("Least", (values) => Math.min(...values)),
          ofAll("Greatest", (values) => Math.max(...values)),
        ];
  return { rows: intervals, series };
}

function Sensor(props: { column: string; title: string; words: (value: number) => string; top?: number }) {
  const lines = sensorLines(useRows("gpus-over-time"), props.column, useJob().nodes.length > 1);
  if (lines.series.length === 0) return null;
  return (
    <Card id={`gpu-${props.column}`} title={props.title} about="Of the whole card, by NVML">
      <Chart id={`gpu-${props.column}`} {...lines} words={props.words} top={props.top} />
    </Card>
  );
}

function Busy({ gpus }: { gpus: Row[] }) {
  const hasNodes = useJob().nodes.length > 1;
  return (
    <Card title="Busy" about={`In this job's kernels and copies${gpus.length > 12 ? ": the least busy" : ""}`}>
      <Bars
        bars={(gpus.length > 12 ? [...gpus].sort((a, b) => amount(a, "busy_share") - amount(b, "busy_share")) : gpus)
          .slice(0, 12)
          .map((row) => ({
            name: nameOf(row, hasNodes),
            note: row.ranks === null ? "" : `rank${/\D/.test(textIn(row, "ranks")) ? "s" : ""} ${row.ranks}`,
            share: amount(row, "busy_share"),
            words: row.ranks === null ? "not used" : `${tilde(row)}${percent(amount(row, "busy_share"))}`,
            fill: "var(--compute)",
          }))}
      />
    </Card>
  );
}

function HostTime() {
  const kinds = [
    ["synchronise_s", "Synchronising"],
    ["copy_s", "Copying"],
    ["launch_s", "Launching"],
    ["memory_s", "Allocating and freeing"],
  ] as const;
  const [row] = useRows("gpu-summary");
  const bars = kinds
    .filter(([column]) => amount(row, column) > 0)
    .map(([column, name]) => ({
      name,
      share: amount(row, column) / amount(row, "cuda_s"),
      words: duration(amount(row, column)),
      fill: column === "synchronise_s" ? "var(--waiting-fill)" : "var(--transfer)",
    }));
  if (bars.length === 0) return null;
  return (
    <Card title="The host's time in CUDA" about="Summed over ranks and threads">
      <Bars bars={bars.sort((a, b) => b.share - a.share)} />
    </Card>
  );
}

export function Gpus() {
  const gpus = useTable("gpus");
  if (!gpus) return <Loading />;
  if (gpus.rows.length === 0)
    return (
      <Card id="gpus" title="GPUs">
        <Empty>
          <Prose text={gpus.note} />
        </Empty>
      </Card>
    );
  return (
    <>
      <Pair>
        <Busy gpus={gpus.rows} />
        <HostTime />
      </Pair>
      <TableCard name="gpus" title="GPUs" />
      <TableCard name="kernels" title="Kernels" />
      <TableCard name="gpu-transfers" title="Transfers" isOptional />
      <TableCard name="gpu-calls" title="Calls of CUDA" isOptional firstRows={8} />
      <TableCard name="gpu-memory" title="Device memory" isOptional firstRows={8} />
      <Pair>
        <Sensor column="use_share" title="Use" words={percent} top={1} />
        <Sensor column="used_bytes" title="Memory in use" words={size} />
        <Sensor column="power_w" title="Power" words={(value) => `${whole(value)} W`} />
        <Sensor column="temperature_c" title="Temperature" words={(value) => `${whole(value)} °C`} />
        <Sensor column="clock_mhz" title="Clock" words={(value) => `${whole(value)} MHz`} />
      </Pair>
    </>
  );
}
