// Any table of the run, drawn by its columns' units, with sorting, filtering and splitting.
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { choose, linkTo, setting } from "../address";
import { filtered } from "../filtering";
import { counted, endOfPath, fileName, formatValue, heading, span, whole } from "../format";
import { loadWhole, useWhole } from "../long_tables";
import { useMeanings } from "../manual";
import {
  amount,
  type By,
  type Column,
  lagOf,
  numberIn,
  type Row,
  refresh,
  type Table,
  textIn,
  usedTables,
  useJob,
  usePart,
  useTable,
  type Value,
} from "../run";
import { saveFile } from "../saving";
import { compare } from "../sorting";
import { Card, Choice, chosen, Empty, Facts, Loading, Prose, phone, Search } from "./basics";

export interface Looks {
  section?: string; // of the reference, where that is not the table's id
  hide?: string[];
  also?: string[]; // columns that go after the first text, though text may hide them
  keeps?: (row: Row) => boolean;
  cell?: (column: string, row: Row) => ComponentChildren;
  rowClass?: (row: Row) => string | undefined;
  firstRows?: number;
  above?: (rows: Row[]) => ComponentChildren; // a picture of the rows that the filter finds
}

const usualRows = 12;
const notOnPhones = ["min_s", "mean_s", "max_s"];
const proseColumns = ["what", "why", "remedy", "evidence", "advice", "title", "value", "text", "description"];
const isAmount = (column: Column) => !["text", "id", "flag"].includes(column.unit);

export function formatCell(column: Column, row: Row): string {
  const value = row[column.name] ?? null;
  const mark = value !== null && value !== 0 && row[column.estimatedIf] === true ? "~" : "";
  return mark + formatValue(value, column.unit, column.name);
}

function shownColumns(table: Table, rows: Row[], hide: string[] = [], also: string[] = []): Column[] {
  const place = table.columns.findIndex((column) => column.unit === "text" && column.name !== "node") + 1;
  const added = table.columns.filter((column) => also.includes(column.name));
  return [...new Set([...table.columns.slice(0, place), ...added, ...table.columns])].filter(
    (column) =>
      (column.isShown || added.includes(column)) &&
      !hide.includes(column.name) &&
      rows.some((row) => row[column.name] !== null),
  );
}

// A phone shows two or three columns at once: what the row is about, and the amount that matters.
function mainFirst(columns: Column[], weighed: Column | undefined): Column[] {
  const texts = columns.filter((column) => column.unit === "text");
  const text = texts.find((column) => !["node", "kind", "role"].includes(column.name)) ?? texts[0];
  const at = text ? columns.indexOf(text) : columns.length;
  const names = columns.filter(
    (column, place) =>
      place === at ||
      column.name.startsWith("up_to_b") ||
      (column.unit === "id" && column.name !== "line" && place < at),
  );
  const value = columns.find((column) => ["value", "advised", "why", "version"].includes(column.name)) ?? weighed;
  return [...new Set([...names.slice(-3), ...(value ? [value] : []), ...columns])];
}

// The rows in the reader's order. A table that is cut is fetched whole for that, and failing that only its first few
// rows are sure to be the first.
function useRowsAsAsked(id: string, table: Table, keeps: Looks["keeps"]) {
  const [sort, sought] = [setting(`${id}.sort`), setting(`${id}.find`).trim()];
  const wantsAll = sort !== "" || sought !== "" || Number(setting(`${id}.rows`)) > table.rows.length;
  const name = (wantsAll && table.rest?.whole) || undefined;
  const loaded = useWhole(name, name?.split("-").at(-1) ?? "");
  const all = typeof loaded === "object" ? loaded : table;
  const ends = all === table && wantsAll ? table.rest?.ends.rows : undefined;
  const arranged = (rows: Row[]) => {
    const sorted = sort.replace(/^-/, "");
    const found = [...filtered(rows, table.columns, sought)];
    return sort ? found.sort((a, b) => compare(a[sorted] ?? null, b[sorted] ?? null, sort === sorted ? 1 : -1)) : found;
  };
  const rows = useMemo(() => arranged([...all.rows, ...(ends ?? [])]), [all.rows, ends, sort, sought]);
  const kept = (some: Row[]) => (keeps ? some.filter(keeps) : some);
  const isUnsure = ends !== undefined && sort !== "" && sought === "";
  const sure = isUnsure && table.rest?.sure ? rows.slice(0, table.rest.sure) : rows;
  return {
    rows: kept(sure),
    lacking: all.leftOut + all.rows.length - (sought ? all.rows.length + (ends?.length ?? 0) : sure.length),
    isLoading: name !== undefined && loaded === undefined,
    canHaveAll: all === table && loaded !== "failed" && Boolean(table.rest?.whole),
    allRows: async () => kept(arranged((await loadWhole(table.rest?.whole ?? "")).rows)),
  };
}

// A note names columns as the terminal does.
const withHeadings = (note: string, table: Table): string =>
  note.replace(/(?<![\w-])`?([a-z]+(?:_[a-z]+)+)`?/g, (all, name) =>
    table.columns.some((column) => column.name === name) ? `“${heading(name)}”` : all,
  );

function download(name: string, table: Table, rows: Row[]): void {
  // A spreadsheet would take some names for formulas. The test is that of src/report/text/csv.cpp.
  const field = (value: Value) =>
    typeof value === "string"
      ? `"${value.replace(/^([\t\r]|\s*[=+\-@＝＋－＠])/, "'$&").replaceAll('"', '""')}"`
      : (value ?? "");
  const names = table.columns.map((column) => column.name);
  const lines = [names, ...rows.map((row) => names.map((column) => field(row[column] ?? null)))];
  saveFile(`${name}.csv`, "text/csv", `${lines.join("\n")}\n`);
}

function Cell(props: { column: Column; row: Row; looks: Looks; indent: number; greatest: number | undefined }) {
  const { column, row, greatest } = props;
  const value = row[column.name] ?? null;
  const isText = column.unit === "text";
  const shorten = { file: fileName, path: endOfPath }[column.name];
  const words = shorten && value !== null ? shorten(String(value)) : formatCell(column, row);
  const level = greatest ? amount(row, column.name) / greatest : 0;
  const kind = !isText ? "number" : proseColumns.includes(column.name) ? "prose" : "text";
  return (
    <td
      class={value === null ? `${kind} faint` : kind}
      data-column={column.name}
      title={String(value ?? "not measured")}
    >
      {level > 0.03 && <i class="level" style={{ width: `${3.6 * level}rem` }} />}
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
  const { rows, lacking, isLoading, canHaveAll, allRows } = useRowsAsAsked(id, table, looks.keeps);
  const meaningOf = useMeanings(looks.section ?? id);
  if (isLoading) return <Loading />;

  const first = looks.firstRows ?? usualRows;
  const limit = Math.max(Number(setting(`${id}.rows`)) || 0, rows.length <= first + 3 ? rows.length : first);
  const showsAll = setting(`${id}.columns`) === "all";
  const usual = shownColumns(
    table,
    rows.length > 0 && !sort ? rows.slice(0, limit) : table.rows,
    [...(looks.hide ?? []), ...(phone.matches ? notOnPhones : [])],
    looks.also,
  );
  const listed = showsAll ? table.columns : usual;
  const weighed =
    listed.find((column) => column.name === sorted && isAmount(column)) ??
    listed.find((column) => /^(time|self|total|wait|peak)_(s|bytes|events)$/.test(column.name)) ??
    listed.find((column) => column.name === "size_bytes");
  const columns = phone.matches ? mainFirst(listed, weighed ?? listed.find(isAmount)) : listed;
  const weights = rows.flatMap((row) => numberIn(row, weighed?.name ?? "") ?? []);
  const greatest =
    weights.length > rows.length / 2 && rows.length > 1 ? weights.reduce((a, b) => Math.max(a, b)) : undefined;
  const count = rows.length + (canHaveAll ? lacking : 0);
  const isPartial = lacking > 0 && !canHaveAll;
  const save = async () => download(id, table, canHaveAll ? await allRows() : rows);
  const sortBy = (column: Column) => {
    const cycle = isAmount(column) ? [`-${column.name}`, column.name] : [column.name, `-${column.name}`];
    choose({ [`${id}.sort`]: cycle[cycle.indexOf(sort) + 1] ?? "" });
  };
  return (
    <>
      {looks.above?.(rows)}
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
                  <button
                    type="button"
                    title={`${meaningOf(column.name)}\nSort by ${column.name}`.trim()}
                    onClick={() => sortBy(column)}
                  >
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
      {rows.length === 0 && (
        <Empty>
          No row {lacking > 0 && "on this page "}has “{sought.trim()}”.
        </Empty>
      )}
      <div class="table-foot faint">
        <span>
          {limit < count ? `${whole(Math.min(limit, rows.length))} of ${counted(count, "row")}` : counted(count, "row")}
        </span>
        {limit < count && (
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
        <button type="button" class="plain" onClick={() => save().catch(() => void refresh())}>
          Save {isPartial && "these "}as CSV
        </button>
      </div>
      {isPartial && (
        <p class="faint note">
          This page has no room for {counted(lacking, "more row")}. For all:{" "}
          <code>
            parscope report --table {id} {setting(`${id}.by`) && `--by ${setting(`${id}.by`)} `}--format csv
          </code>
        </p>
      )}
      {[...new Set([table.note, ...columns.map((column) => column.note)])].filter(Boolean).map((note) => (
        <p key={note} class="faint note">
          <Prose text={withHeadings(note, table)} />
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
  const lag = lagOf(kind?.all);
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
    <Card
      id={name}
      title={title}
      about={`${kind?.description ?? ""}${lag > 0 ? `, ${span(lag)} before the last update` : ""}`}
      tools={tools}
    >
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

// The address of a table, filtered.
export const rowsOf = (page: string, table: string, sought: string): string =>
  linkTo(page, { show: table, [`${table}.find`]: sought });
