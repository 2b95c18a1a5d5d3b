// Parallel efficiency as a tree of its factors.

import { heading } from "../format";
import { amount, useJob, useTable } from "../run";
import { Bars, Card, Empty, Loading } from "./basics";
import { formatCell } from "./table";

type Factor = [column: string, indent: number, note: string];

const onCpu = (indent: number): Factor => ["on_cpu", indent, "lowered by blocking, and by waiting for a CPU"];

const loadBalance = (prefix: string, indent: number): Factor => [
  `${prefix}load_balance`,
  indent,
  "lowered by load imbalance",
];

const ofMpi = (prefix: string, indent: number): Factor[] => [
  loadBalance(prefix, indent),
  [`${prefix}communication`, indent, "lowered by the busiest rank's time in MPI"],
  ["serialisation", indent + 1, "lowered by ranks that wait for each other in turn"],
  ["transfer", indent + 1, "lowered by latency and bandwidth"],
  onCpu(indent),
];

const ofOpenMp = (indent: number): Factor[] => [
  ["openmp_serial", indent, "lowered by work outside parallel regions"],
  ["openmp_regions", indent, "lowered by idle threads inside them"],
];

export function Efficiency() {
  const { hasMpi } = useJob();
  const table = useTable("efficiency");
  const [row] = table?.rows ?? [];
  if (!table || !row) return <Loading />;
  const hybrid: Factor[] = [["mpi_parallel", 1, ""], ...ofMpi("mpi_", 2), ["openmp_parallel", 1, ""], ...ofOpenMp(2)];
  const withoutMpi = [...(row.openmp_parallel === null ? [loadBalance("", 1)] : ofOpenMp(1)), onCpu(1)];
  const below = !hasMpi ? withoutMpi : row.openmp_parallel === null ? ofMpi("", 1) : hybrid;
  const factors: Factor[] = [["parallel", 0, "time in useful work"], ...below];
  const bars = factors.flatMap(([name, indent, note]) =>
    table.columns
      .filter((column) => column.name === name && row[name] !== null)
      .map((column) => ({
        name: heading(name),
        note,
        indent,
        share: amount(row, name),
        words: formatCell(column, row),
        fill: amount(row, name) < 0.8 ? "var(--waiting-fill)" : "var(--compute)",
      })),
  );
  if (!hasMpi && bars.length === 0) return null;
  return (
    <Card
      id="efficiency"
      title="Efficiency"
      about="Each factor is the product of those indented under it; 100% is ideal"
    >
      {bars.length === 0 && <Empty>The ranks have not yet returned from MPI_Init.</Empty>}
      <Bars bars={bars} />
    </Card>
  );
}
