// MPI: what it costs, who talks to whom, and who waits for whom.
import { linkTo } from "../address";
import { counted, size } from "../format";
import { Card, Empty, Pair } from "../parts/basics";
import { Efficiency } from "../parts/efficiency";
import { MatrixCard } from "../parts/matrix";
import { rowsOf, TableCard } from "../parts/table";
import { amount, groupBy, type Row, textIn, useJob, useRows } from "../run";

// A message counts once, for its sender, unless the filter has found only receives.
function SizeBars({ rows }: { rows: Row[] }) {
  const column = rows.some((row) => amount(row, "transfers") > 0) ? "transfers" : "calls";
  const buckets = groupBy(
    rows.filter((row) => amount(row, column) > 0),
    (row) => amount(row, "up_to_bytes"),
  );
  const limits: number[] = [];
  for (let limit = Math.min(...buckets.keys()); limit <= Math.max(...buckets.keys()); limit = 2 * limit || 1)
    limits.push(limit);
  const counts = limits.map((limit) => (buckets.get(limit) ?? []).reduce((sum, row) => sum + amount(row, column), 0));
  if (limits.length === 0) return null;
  return (
    <figure>
      <ol class="histogram" aria-label="Transfers by size">
        {limits.map((limit, place) => {
          const count = counts[place] ?? 0;
          return (
            <li key={limit} title={`Up to ${size(limit)}: ${counted(count, "transfer")}`}>
              <span>{count.toLocaleString("en-US", { notation: "compact" })}</span>
              <i style={{ "--share": count / Math.max(...counts) }} />
              <span class="faint">{size(limit).replace(/bytes?/, "B")}</span>
            </li>
          );
        })}
      </ol>
      <figcaption class="faint note">
        {column === "calls"
          ? "Receives of up to each size."
          : "Transfers of up to each size. A message counts once, and a collective call once for each rank."}
      </figcaption>
    </figure>
  );
}

function toCode(column: string, row: Row) {
  const name = textIn(row, column);
  if (column === "kind") return name.replaceAll("_", " ");
  if (!name || !["caller", "within", "cause_function"].includes(column) || name.startsWith("MPI_")) return undefined;
  return <a href={linkTo("code", { function: name, find: name })}>{name}</a>;
}

export function Communication() {
  const { hasMpi, source, isOver } = useJob();
  const clocks = useRows("clocks");
  const onFiles = new Set(useRows("mpi-io").map((row) => row.function));
  const toFile = (column: string, row: Row) =>
    column === "function" && textIn(row, column).startsWith("MPI_File") && onFiles.has(row.function) ? (
      <a href={rowsOf("files", "mpi-io", textIn(row, column))}>{row.function}</a>
    ) : undefined;
  if (!hasMpi)
    return (
      <Card title="Communication">
        <Empty>
          {source
            ? "The recording has no MPI calls. To see them"
            : isOver
              ? "No process of this job has started MPI. Measure one that does"
              : "No process of this job has started MPI yet. Such a job begins with"}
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
        title="Wait states and their causes"
        cell={toCode}
        whyEmpty="No rank has waited for another."
        firstRows={8}
      />
      <TableCard name="critical-path" title="Critical path" isOptional firstRows={6} />
      <TableCard name="mpi" title="Calls" cell={toFile} />
      <TableCard
        name="sites"
        title="Call sites"
        cell={(column, row) => toFile(column, row) ?? toCode(column, row)}
        hide={[...spread, "address"]}
      />
      <TableCard
        name="sizes"
        title="Sizes"
        whyEmpty="No call has moved data."
        hide={spread}
        firstRows={8}
        above={(rows) => <SizeBars rows={rows} />}
      />
      <TableCard name="arrays" title="Arrays" hide={spread} />
      <TableCard name="messages" title="Messages" isOptional firstRows={6} />
      <TableCard name="one-sided" title="One-sided traffic" isOptional />
      {clocks.length > 1 && <TableCard name="clocks" title="Clocks" />}
    </>
  );
}
