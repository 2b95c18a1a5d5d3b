// MPI: what it costs, who talks to whom, and who waits for whom.
import { linkTo } from "../address";
import { Card, Empty, Pair } from "../parts/basics";
import { Efficiency } from "../parts/efficiency";
import { MatrixCard } from "../parts/matrix";
import { PartialSums } from "../parts/sums";
import { TableCard } from "../parts/table";
import { amount, groupBy, type Row, textIn, total, useJob, useRows } from "../run";
import { counted, duration, size } from "../words";

function SizeBars() {
  const bySize = [...groupBy(useRows("sizes"), (row) => amount(row, "up_to_bytes"))].sort(([a], [b]) => a - b);
  const most = Math.max(...bySize.map(([, rows]) => total(rows, "calls")));
  return (
    <ol class="histogram" aria-label="Calls by size">
      {bySize.map(([bytes, rows]) => (
        <li
          key={bytes}
          title={`Up to ${size(bytes)}: ${counted(total(rows, "calls"), "call")}, ${duration(total(rows, "time_s"))}`}
        >
          <span>{total(rows, "calls").toLocaleString("en-US", { notation: "compact" })}</span>
          <i style={{ height: `${1 + (90 * total(rows, "calls")) / most}px` }} />
          <span class="faint">≤ {size(bytes)}</span>
        </li>
      ))}
    </ol>
  );
}

function toCode(column: string, row: Row) {
  const name = textIn(row, column);
  if (column === "kind") return name.replaceAll("_", " ");
  if (!name || !["caller", "cause_function"].includes(column) || name.startsWith("MPI_")) return undefined;
  return <a href={linkTo("code", { function: name, find: name })}>{name}</a>;
}

export function Communication() {
  const { hasMpi, source } = useJob();
  if (!hasMpi)
    return (
      <Card title="Communication">
        <Empty>
          {source
            ? "The recording has no MPI calls. To see them"
            : "No process of this job has started MPI. Measure one that does"}
          : parscope mpirun -np 4 ./app
        </Empty>
      </Card>
    );
  const spread = ["min_s", "mean_s"];
  return (
    <>
      <Pair>
        <Efficiency />
        <MatrixCard />
      </Pair>
      <TableCard
        name="waits"
        title="Waiting and its causes"
        cell={toCode}
        whyEmpty="No rank has waited for another."
        firstRows={8}
      />
      <TableCard name="critical-path" title="Critical path" isOptional firstRows={6} />
      <TableCard name="mpi" title="Calls" />
      <TableCard name="sites" title="Sites" cell={toCode} hide={[...spread, "address"]} />
      <TableCard name="sizes" title="Sizes" whyEmpty="No call has moved data." hide={spread} firstRows={8}>
        <SizeBars />
        <PartialSums of="sizes" />
      </TableCard>
      <TableCard name="arrays" title="Arrays" hide={spread} />
      <TableCard name="messages" title="Messages" isOptional firstRows={6} />
      <TableCard name="one-sided" title="One-sided traffic" isOptional />
      {useJob().nodes.length > 1 && <TableCard name="clocks" title="Clocks" />}
    </>
  );
}
