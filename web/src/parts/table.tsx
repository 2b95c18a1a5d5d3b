// Any table of the run, drawn by its columns' units, with sorting, filtering and splitting.
import type { ComponentChildren } from "preact";
import { choose, setting } from "../address";
import { counted, fileName, formatValue, heading, whole } from "../format";
import {
  amount,
  type By,
  type Column,
  numberIn,
  type Row,
  type Table,
  textIn,
  usedTables,
  useJob,
  usePart,
  useTable,
  type Value,
} from "../run";
import { Card, Choice, chosen, Empty, Facts, Loading, matches, Prose, Search } from "./basics";

export interface Looks {
  hide?: string[];
  keeps?: (row: Row) => boolean;
  cell?: (column: string, row: Row) => ComponentChildren;
  rowClass?: (row: Row) => string | undefined;
  firstRows?: number;
}

const usualRows = 12;
const notOnPhones = ["module", "file", "line", "min_s", "mean_s", "max_s"];
const proseColumns = ["what", "why", "remedy", "evidence", "advice", "title", "value", "text", "description"];
const isAmount = (column: Column) => !["text", "id", "flag"].includes(column.unit);

export function compare(a: Value, b: Value, sign: number): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  return a === b ? 0 : a < b ? -sign : sign;
}

export function formatCell(column: Column, row: Row): string {
  const value = row[column.name] ?? null;
  const mark = value !== null && value !== 0 && row[column.estimatedIf] === true ? "~" : "";
  return mark + formatValue(value, column.unit, column.name);
}

function shownColumns(table: Table, rows: Row[], hide: string[] = []): Column[] {
  return table.columns.filter(
    (column) => column.isShown && !hide.includes(column.name) && rows.some((row) => row[column.name] !== null),
  );
}

function download(name: string, table: Table, rows: Row[]): void {
  // A spreadsheet would take some names for formulas.
  const field = (value: Value) =>
    typeof value === "string" ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : (value ?? "");
  const names = table.columns.map((column) => column.name);
  const lines = [names, ...rows.map((row) => names.map((column) => field(row[column] ?? null)))];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`${lines.join("\n")}\n`], { type: "text/csv" }));
  link.download = `${name}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}

function Cell(props: { column: Column; row: Row; looks: Looks; indent: number; greatest: number | undefined }) {
  const { column, row, greatest } = props;
  const value = row[column.name] ?? null;
  const isText = column.unit === "text";
  const words = column.name === "file" && value !== null ? fileName(String(value)) : formatCell(column, row);
  const kind = !isText ? "number" : proseColumns.includes(column.name) ? "prose" : "text";
  return (
    <td
      class={value === null ? `${kind} faint` : kind}
      data-column={column.name}
      title={String(value ?? "not measured")}
    >
      {greatest ? <i class="level" style={{ width: `${(3.6 * amount(row, column.name)) / greatest}rem` }} /> : null}
      <span style={props.indent ? { paddingLeft: `${props.indent}rem` } : undefined}>
        {props.looks.cell?.(column.name, row) ??
          (["why", "remedy"].includes(column.name) ? <Prose text={words} /> : words)}
      </span>
    </td>
  );
}

// `id` names its settings in the address.
export function Grid({ id, table, ...looks }: { id: string; table: Table } & Looks) {
  const sort = setting(`${id}.sort`);
  const sorted = sort.replace(/^-/, "");
  const sought = setting(`${id}.find`);
  const rows = table.rows
    .filter(looks.keeps ?? (() => true))
    .filter(
      (row) => !sought || Object.values(row).some((value) => typeof value === "string" && matches(value, sought)),
    );
  if (sort) rows.sort((a, b) => compare(a[sorted] ?? null, b[sorted] ?? null, sort === sorted ? 1 : -1));

  const first = looks.firstRows ?? usualRows;
  const limit = Math.max(Number(setting(`${id}.rows`)) || 0, rows.length <= first + 3 ? rows.length : first);
  const showsAll = setting(`${id}.columns`) === "all";
  const usual = shownColumns(table, rows.length > 0 && !sort ? rows.slice(0, limit) : table.rows, [
    ...(looks.hide ?? []),
    ...(innerWidth < 800 ? notOnPhones : []),
  ]);
  const columns = showsAll ? table.columns : usual;
  const weighed =
    columns.find((column) => column.name === sorted && isAmount(column)) ??
    columns.find((column) => /^(time|self|total|wait|size|peak)_(s|bytes|events)$/.test(column.name));
  const weights = rows.flatMap((row) => numberIn(row, weighed?.name ?? "") ?? []);
  const greatest = weights.length > rows.length / 2 && rows.length > 1 ? Math.max(...weights) : undefined;
  const sortBy = (column: Column) => {
    const cycle = isAmount(column) ? [`-${column.name}`, column.name] : [column.name, `-${column.name}`];
    choose({ [`${id}.sort`]: cycle[cycle.indexOf(sort) + 1] ?? "" });
  };
  return (
    <>
      <div class="scrolls">
        <table data-table={id}>
          <thead>
            <tr>
              {columns.map((column) => (
                <th
                  key={column.name}
                  class={column.unit === "text" ? "text" : "number"}
                  aria-sort={column.name !== sorted ? undefined : sort === sorted ? "ascending" : "descending"}
                >
                  <button type="button" title={`Sort by ${column.name}`} onClick={() => sortBy(column)}>
                    {heading(column.name)}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, limit).map((row, place) => (
              <tr key={place} class={looks.rowClass?.(row)}>
                {columns.map((column) => (
                  <Cell
                    key={column.name}
                    {...{ column, row, looks }}
                    indent={column.name === table.indented && !sort && !sought ? amount(row, "depth") * 0.9 : 0}
                    greatest={column === weighed ? greatest : undefined}
                  />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length === 0 && <Empty>No row has “{sought}”.</Empty>}
      <div class="table-foot faint">
        <span>
          {limit < rows.length ? `${whole(limit)} of ${counted(rows.length, "row")}` : counted(rows.length, "row")}
          {table.leftOut > 0 && `; parscope report has ${whole(table.leftOut)} more`}
        </span>
        {limit < rows.length && (
          <button type="button" class="plain" onClick={() => choose({ [`${id}.rows`]: String(4 * limit) })}>
            Show more
          </button>
        )}
        {setting(`${id}.rows`) && (
          <button type="button" class="plain" onClick={() => choose({ [`${id}.rows`]: "" })}>
            Show fewer
          </button>
        )}
        <span class="last" />
        {usual.length < table.columns.length && (
          <button type="button" class="plain" onClick={() => choose({ [`${id}.columns`]: showsAll ? "" : "all" })}>
            {showsAll ? "Usual columns" : "All columns"}
          </button>
        )}
        <button type="button" class="plain" onClick={() => download(id, table, rows)}>
          Save as CSV
        </button>
      </div>
      {[...new Set([table.note, ...columns.map((column) => column.note)])].filter(Boolean).map((note) => (
        <p key={note} class="faint note">
          <Prose text={note} />
        </p>
      ))}
    </>
  );
}

interface TableCardProps extends Looks {
  name: string;
  title: string;
  whyEmpty?: string;
  isOptional?: boolean; // left out if it has no rows
  asFacts?: boolean; // if it has one row
  children?: ComponentChildren;
}

export function TableCard({ name, title, whyEmpty, isOptional, asFacts, children, ...looks }: TableCardProps) {
  const job = useJob();
  const kind = job.tables[name];
  const splits: [By, string][] = [["all", "All"]];
  if (kind?.node && job.nodes.length > 1) splits.push(["node", "By node"]);
  if (kind?.rank && job.ranks > 1) splits.push(["rank", "By rank"]);
  const all = useTable(name);
  const table = useTable(name, chosen(`${name}.by`, splits) as By);
  const hasRows = (all?.rows.length ?? 0) > 0;
  if (isOptional && !hasRows) return null;
  const [only] = asFacts && table?.rows.length === 1 ? table.rows : [];
  const tools = hasRows && (
    <>
      {((table?.rows.length ?? 0) > 8 || setting(`${name}.find`)) && <Search name={`${name}.find`} label="Filter" />}
      {splits.length > 1 && !all?.columns.some((column) => column.name === "rank") && (
        <Choice name={`${name}.by`} label="Split" options={splits} />
      )}
    </>
  );
  return (
    <Card id={name} title={title} about={kind?.description ?? ""} tools={tools}>
      {hasRows && children}
      {!table ? (
        <Loading />
      ) : table.rows.length === 0 ? (
        <Empty>
          <Prose text={table.note || whyEmpty || "This run has none."} />
        </Empty>
      ) : only ? (
        <div class="in-columns">
          <Facts
            facts={shownColumns(table, [only], looks.hide).map((column) => [
              heading(column.name),
              formatCell(column, only),
            ])}
          />
        </div>
      ) : (
        <Grid id={name} table={table} {...looks} />
      )}
    </Card>
  );
}

// A table that its page has given no place goes at the end, so that a new one needs only its declaration.
export function OtherTables({ page }: { page: string }) {
  const { tables } = useJob();
  // The timeline's own tables are never sent, and it is not to wait for the others.
  const isDue = (name: string) => tables[name]?.page === page && tables[name]?.all && !usedTables.has(name);
  const names = Object.keys(tables).filter(isDue);
  if (!usePart(names.length > 0 ? "tables" : null)) return null;
  return names.map((name) => (
    <TableCard key={name} name={name} title={heading(name.replaceAll("-", "_"))} isOptional />
  ));
}

export const formatPlace = (row: Row | undefined): string =>
  row?.file ? `${fileName(textIn(row, "file"))}${row.line ? `:${row.line}` : ""}` : "";
