// MPI: what it costs, who talks to whom, and who waits for whom.
import { linkTo } from "../address";
import { counted, duration, size } from "../format";
import { Card, Empty, Pair } from "../parts/basics";
import { Efficiency } from "../parts/efficiency";
import { MatrixCard } from "../parts/matrix";
import { TableCard } from "../parts/table";
import { amount, type Row, textIn, useJob, useRows } from "../run";

function SizeBars() {
  const rows = useRows("sizes", "totals");
  const tallest = Math.max(...rows.map((row) => amount(row, "calls")));
  return (
    <ol class="histogram" aria-label="Calls by size">
      {rows.map((row) => {
        const [limit, calls] = [size(amount(row, "up_to_bytes")), amount(row, "calls")];
        return (
          <li key={limit} title={`Up to ${limit}: ${counted(calls, "call")}, ${duration(amount(row, "time_s"))}`}>
            <span>{calls.toLocaleString("en-US", { notation: "compact" })}</span>
            <i style={{ height: `${1 + (90 * calls) / tallest}px` }} />
            <span class="faint">≤ {limit}</span>
          </li>
        );
      })}
    </ol>
  );
}

function toCode(column: string, row: Row) {
  const name = textIn(row, column);
  if (column === "kind") return name.replaceAll("_", " ");
  if (!name || !["caller", "within", "cause_function"].includes(column) || name.startsWith("MPI_")) return undefined;
  return <a href={linkTo("code", { function: name, find: name })}>{name}</a>;
}

export function Communication() {
  const { hasMpi, source } = useJob();
  const clocks = useRows("clocks");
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
      </TableCard>
      <TableCard name="arrays" title="Arrays" hide={spread} />
      <TableCard name="messages" title="Messages" isOptional firstRows={6} />
      <TableCard name="one-sided" title="One-sided traffic" isOptional />
      {clocks.length > 1 && <TableCard name="clocks" title="Clocks" />}
    </>
  );
}
