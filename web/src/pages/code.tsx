// Where the samples fell: the flame graph, functions, lines and source.
import { choose, selectionNames, setting } from "../address";
import { duration, whole } from "../format";
import { Bars, Card, Choice, chosen, Empty, Loading, Pair, Prose, Search } from "../parts/basics";
import { OtherChoice, useOther } from "../parts/difference";
import { Flames } from "../parts/flames";
import { LoopNote, LoopTables, useLoops } from "../parts/loops";
import { TableCard } from "../parts/table";
import { amount, groupBy, type Row, textIn, usePart, useRows, useTable, useWholePart } from "../run";

const directions: [string, string][] = [
  ["tree", "Top down"],
  ["bottom-up", "Bottom up"],
];

const clocks: [string, string][] = [
  ["cpu", "CPU time"],
  ["wall", "Wall time"],
];

interface Weighing {
  unit: string;
  words: (weight: number) => string;
}

// A stored selection has no text of its own.
function useSources() {
  const own = usePart("code")?.sources;
  const ofAll = useWholePart(own ? null : "code")?.sources;
  return own ?? ofAll;
}

function Listing({ file, lines, unit, words }: { file: string; lines: Row[] } & Weighing) {
  const context = 6;
  const sources = useSources();
  const source = sources?.find((one) => one.file === file);
  const text = new Map(source?.lines);
  const sampled = new Map(lines.map((row) => [amount(row, "line"), row]));
  const loops = useLoops(lines);
  const near = (line: number) => Array.from({ length: 2 * context + 1 }, (_, i) => line - context + i);
  const numbers = [...new Set([...sampled.keys(), ...loops.keys()].flatMap(near))]
    .filter((line) => text.has(line) || sampled.has(line) || loops.has(line))
    .sort((a, b) => a - b);
  const weight = (line: number, column: string) => amount(sampled.get(line), column + unit);
  const greatest = Math.max(...numbers.map((line) => weight(line, "total"))) || 1;
  return (
    <>
      <p class="faint note">
        <code>{file}</code>
        {!sources
          ? " The text was left out. To see it, make the pages with --with-source, or run parscope view on the run."
          : text.size === 0
            ? " The file could not be read when the pages were made."
            : ""}
        {source?.isNewer && " It was written after the run began, so its lines may have moved."}
      </p>
      <div class="scrolls source">
        <table>
          <thead>
            <tr>
              <th class="number">Self</th>
              <th class="number">Total</th>
              <th class="number">Line</th>
              <th />
            </tr>
          </thead>
          <tbody>
            {numbers.map((line, place) => (
              <tr
                key={line}
                class={`${place > 0 && numbers[place - 1] !== line - 1 ? "after-gap" : ""} ${sampled.has(line) && !sampled.get(line)?.function ? "chosen" : ""}`}
                style={{ background: `rgb(233 162 59 / ${(0.4 * weight(line, "total")) / greatest})` }}
              >
                <td class="number">{weight(line, "self") > 0 && words(weight(line, "self"))}</td>
                <td class="number">{weight(line, "total") > 0 && words(weight(line, "total"))}</td>
                <td class="number faint">{line}</td>
                <td class="line">
                  {text.get(line)}
                  <LoopNote loop={loops.get(line)} unit={unit} words={words} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}

// What a function without a name is shown as.
function useLabels(): (name: string) => string {
  const labels = new Map(useRows("functions").map((row) => [row.function, textIn(row, "label")]));
  return (name) => (labels.get(name) ? `${labels.get(name)} (${name})` : name);
}

function Neighbours({ name, own, other, unit, words }: { name: string; own: string; other: string } & Weighing) {
  const labelOf = useLabels();
  const rows = useRows("callgraph").filter((row) => row[own] === name && row[other] !== null);
  const heaviest = Math.max(...rows.map((row) => amount(row, `total${unit}`)));
  if (rows.length === 0) return null;
  return (
    <div>
      <h3>{other === "caller" ? "Called by" : "Calls"}</h3>
      <Bars
        bars={rows.slice(0, 5).map((row) => ({
          name: labelOf(textIn(row, other)),
          share: amount(row, `total${unit}`) / heaviest,
          words: words(amount(row, `total${unit}`)),
        }))}
      />
    </div>
  );
}

function Source({ functions }: { functions: Row[] }) {
  const labelOf = useLabels();
  const lines = useRows("lines").filter((row) => row.line !== null);
  const readable = new Set(
    useSources()
      ?.filter((source) => source.lines.length > 0)
      .map((source) => source.file),
  );
  const name =
    setting("function") ||
    textIn(
      lines.find((row) => readable.has(textIn(row, "file"))) ?? functions.find((row) => row.module) ?? functions[0],
      "function",
    );
  const weighing = functions[0]?.self_s === null ? { unit: "_events", words: whole } : { unit: "_s", words: duration };
  const sampled = lines.filter((row) => row.function === name);
  const known = useWholePart(sampled.length === 0 ? "code" : null);
  const unsampled = (known?.tables.places?.rows ?? []).filter((row) => row.function === name);
  const elsewhere = (known?.tables["lines all"]?.rows ?? []).filter(
    (row) => row.function === name && row.line !== null,
  );
  const places = [...unsampled, ...elsewhere].map(({ file = null, line = null }) => ({ file, line }));
  const files = groupBy<Row, string>(sampled.length > 0 ? sampled : places, (row) => `${row.module} ${row.file}`);
  const lacksLines = useRows("lines").some((row) => row.function === name) || known?.withoutLines?.includes(name);
  const leftOut = Math.max(useTable("lines")?.leftOut ?? 0, useTable("callgraph")?.leftOut ?? 0);
  return (
    <Card id="source" title={labelOf(name)} about="Choose another function in the graph or the tables">
      {leftOut > 0 && (
        <p class="faint note">
          <Prose text="This page had no room for the lightest lines and calls. `parscope report` has all." />
        </p>
      )}
      <Pair>
        <Neighbours name={name} own="callee" other="caller" {...weighing} />
        <Neighbours name={name} own="caller" other="callee" {...weighing} />
      </Pair>
      {sampled.length === 0 && places.length > 0 && (
        <p class="faint note">No sample fell in it here. These are the lines of it that the run knows.</p>
      )}
      {[...files].map(([key, rows]) => (
        <Listing key={key} file={textIn(rows[0], "file")} lines={rows} {...weighing} />
      ))}
      {files.size === 0 && !known && <Loading />}
      {files.size === 0 && known && (
        <Empty>
          <Prose
            text={
              lacksLines
                ? "This function has no source lines. Compile it with `-g`, or install its debug package."
                : "No sample fell in this function, and these pages have none of its lines."
            }
          />
        </Empty>
      )}
    </Card>
  );
}

function chooser(column: string, row: Row) {
  if (column !== "function") return undefined;
  const show = () => choose({ function: textIn(row, column), show: "source" });
  return (
    <button type="button" class="plain" onClick={show}>
      {textIn(row, column)}
    </button>
  );
}

export function Code() {
  const trees = [useTable("tree"), useTable("bottom-up")];
  const tree = trees[chosen("way", directions) === "tree" ? 0 : 1];
  const other = useOther(chosen("way", directions));
  const functions = useRows("functions");
  // Without debug information a row is a whole function, as in the table above.
  const hasLines = useRows("lines").some((row) => row.line !== null);
  const rowClass = (row: Row) => (row.function === setting("function") ? "chosen" : undefined);
  if (!tree) return <Loading />;
  const hasWall = tree.rows.some((row) => amount(row, "wall_s") > amount(row, "total_s"));
  // A program that only ever blocked has no other time to show.
  const hasCpu = tree.rows.some((row) => amount(row, "total_s") > 0);
  const isWall = hasWall && (!hasCpu || chosen("clock", clocks) === "wall");
  if (tree.rows.length === 0)
    return (
      <>
        <Card title="Flame graph">
          <Empty>
            <Prose
              text={
                selectionNames.some(setting)
                  ? "No sample fell in what is selected."
                  : tree.note || "There are no samples: the job has used too little CPU time, or ran with `--rate 0`."
              }
            />
          </Empty>
        </Card>
        {setting("function") && <Source functions={functions} />}
      </>
    );
  return (
    <>
      <Card
        id="flames"
        title="Flame graph"
        about={`Each function is as wide as its ${isWall ? "sampled, blocked and file" : "sampled"} time${other && typeof other === "object" ? " on both sides together" : ""}, with what it calls below it`}
        tools={
          <>
            <Search name="find" label="Find a function" />
            <Choice name="way" label="Direction" options={directions} />
            {hasWall && hasCpu && <Choice name="clock" label="Time" options={clocks} />}
            <OtherChoice />
          </>
        }
      >
        {other === undefined ? (
          <Loading />
        ) : typeof other === "string" ? (
          <Empty>
            <Prose text={other} />
          </Empty>
        ) : (
          <Flames rows={tree.rows} isWall={isWall} other={other ?? undefined} />
        )}
      </Card>
      <TableCard name="functions" title="Functions" cell={chooser} rowClass={rowClass} firstRows={10} />
      <LoopTables cell={chooser} rowClass={rowClass} />
      <TableCard name="modules" title="Libraries" firstRows={5} />
      <TableCard name="blocked" title="Blocked" firstRows={10} isOptional />
      {functions.length > 0 && <Source functions={functions} />}
      {hasLines && (
        <TableCard name="lines" title="Lines" cell={chooser} rowClass={rowClass} keeps={(row) => row.line !== null} />
      )}
      <TableCard name="counters" title="Counters" isOptional />
    </>
  );
}
