// The steps that the program was found to make: their time over the run, and the slow ones.
import { duration } from "../format";
import { amount, type Row, useTable } from "../run";
import { Chart } from "./chart";
import { Grid, TableCard } from "./table";

const withEnds = new WeakMap<Row[], Row[]>();

// The chart is drawn anew only if its rows are other ones.
function intervalsOf(rows: Row[]): Row[] {
  const known =
    withEnds.get(rows) ??
    rows.map((row) => ({
      ...row,
      from_s: amount(row, "start_s"),
      to_s: amount(row, "start_s") + amount(row, "time_s"),
    }));
  withEnds.set(rows, known);
  return known;
}

export function Steps({ isOptional = false }: { isOptional?: boolean }) {
  const table = useTable("steps");
  const slow = (table?.rows ?? [])
    .filter((row) => row.is_slow)
    .sort((a, b) => amount(b, "time_s") - amount(a, "time_s"));
  return (
    <TableCard name="steps" title="Steps" isOptional={isOptional} firstRows={5} hide={["extra"]}>
      {table && (
        <>
          <Chart
            id="steps"
            rows={intervalsOf(table.rows)}
            words={duration}
            series={[{ name: "Time per step", of: (row) => amount(row, "step_s"), colour: "compute" }]}
          />
          {slow.length > 0 && (
            <>
              <h3>Slow steps</h3>
              <Grid id="slow-steps" section="steps" table={{ ...table, rows: slow, note: "" }} firstRows={5} />
              <h3>All steps</h3>
            </>
          )}
        </>
      )}
    </TableCard>
  );
}
