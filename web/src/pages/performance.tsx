// What the job does now, how fast, and when it will end.
import { linkTo } from "../address";
import { checkedColour, nthColour, placeOf } from "../colours";
import {
  Card,
  Empty,
  Facts,
  Figure,
  Figures,
  Loading,
  Outward,
  Pair,
  Prose,
  Shares,
  type Slice,
} from "../parts/basics";
import { Blocks } from "../parts/blocks";
import { estimatedEnd, isUnderWay, Progress } from "../parts/progress";
import { PartialSums } from "../parts/sums";
import { Grid, placeWords, TableCard } from "../parts/table";
import { slicesOf } from "../parts/time";
import { amount, groupBy, numberIn, type Row, textIn, total, useJob, useRows, useTable } from "../run";
import { capitalised, duration, moment, plain, roughly, span, whole } from "../words";

// From the outermost region in, by the latest to begin where ranks differ.
function stackOf(regions: Row[]): Row[] {
  const inside = groupBy(
    regions.filter((row) => row.is_active),
    (row) => row.parent,
  );
  const stack: Row[] = [];
  for (let open = inside.get(null); open; open = inside.get(stack.at(-1)?.id ?? -1))
    stack.push(open.reduce((a, b) => (amount(b, "since_s") > amount(a, "since_s") ? b : a)));
  return stack;
}

// The innermost routines change too fast to read, so one that reports progress or has documentation stands for them.
const routineOf = (stack: Row[], progress: Row[]): Row | undefined =>
  stack.findLast((row) => progress.some(({ name }) => name === row.name)) ??
  stack.findLast((row) => row.link) ??
  stack.at(-1);

function Now({ stack }: { stack: Row[] }) {
  const job = useJob();
  const progress = useRows("progress");
  const call = useRows("math").find((row) => row.is_active && !stack.some((region) => region.name === row.function));
  const [waiting] = useRows("now");
  const sampled = textIn(useRows("activity").at(-1), "top_function");
  const routine = routineOf(stack, progress);
  const isRunning = job.status === "running";
  const name = textIn(routine, "name") || textIn(call, "function") || (isRunning ? sampled : "");
  const documented = stack.findLast((row) => row.link);
  const below = [routine && textIn(call, "function"), textIn(waiting, "function")].filter(Boolean);
  return (
    <Card id="progress" title={isRunning ? "Now running" : name ? "Where it stopped" : "Progress"}>
      {name && (
        <div class="now">
          <p class="routine">{routine?.link ? <Outward to={textIn(routine, "link")}>{name}</Outward> : name}</p>
          <p class="faint">
            {routine || call
              ? [
                  stack.map((row) => row.name).join(" › "),
                  placeWords(stack.at(-1)),
                  below.length > 0 &&
                    `${job.ranks > 1 ? "a rank" : "it"} ${isRunning ? "is" : "was"} in ${below.join(", and one in ")}`,
                ]
                  .filter(Boolean)
                  .join("  ·  ")
              : "The function with the most samples lately"}
            {documented && documented !== routine && (
              <>
                {"  ·  "}
                <Outward to={textIn(documented, "link")}>About {documented.name}</Outward>
              </>
            )}
          </p>
        </div>
      )}
      <Progress rows={progress} />
      {progress.length === 0 && (
        <Empty>
          <Prose text="The job reports no progress. Call `parscope_progress`, or have it read from the job's log with `--progress-file` and `--progress-match`." />
        </Empty>
      )}
    </Card>
  );
}

// By the regions' own time, where there are regions; else by what needs no annotation.
function Tasks() {
  const mostTasks = 8;
  const regions = useRows("regions");
  const tasks = useRows("math-tasks").filter((row) => row.device !== "gpu");
  const summary = useRows("summary");
  let slices: Slice[] = [...groupBy(regions, (row) => textIn(row, "name"))]
    .map(([name, rows]) => ({
      name,
      amount: total(rows, "self_s"),
      fill: checkedColour(textIn(rows[0], "colour")) ?? nthColour(placeOf("region", name)),
    }))
    .sort((a, b) => b.amount - a.amount);
  const others = slices.splice(mostTasks).reduce((sum, slice) => sum + slice.amount, 0);
  slices.push({
    name: "Other regions",
    amount: others,
    fill: "var(--other-fill)",
  });
  const all = slicesOf(summary).reduce((sum, slice) => sum + slice.amount, 0);
  slices.push({ name: "Outside regions", amount: all - total(regions, "self_s"), fill: "var(--ground)" });
  if (regions.length === 0) {
    const [compute, ...rest] = slicesOf(summary);
    const math = tasks.map((row) => ({
      name: capitalised(textIn(row, "task")),
      amount: amount(row, "time_s"),
      fill: nthColour(3 + placeOf("task", textIn(row, "task"))),
    }));
    const left = (compute?.amount ?? 0) - total(tasks, "time_s");
    slices = [
      ...math,
      { name: math.length > 0 ? "Other compute" : "Compute", amount: left, fill: "var(--compute)" },
      ...rest,
    ];
  }
  slices = slices
    .filter((slice) => slice.amount > 0.0005 * total(regions, "self_s"))
    .map((slice) => ({ words: duration(slice.amount), ...slice }));
  if (slices.length === 0) return null;
  return (
    <Card
      id="tasks"
      title="Time by task"
      about={regions.length > 0 ? "Each region's own time, summed over ranks" : "Summed over ranks"}
    >
      <Shares slices={slices} />
      <PartialSums of="regions" />
    </Card>
  );
}

function Rates() {
  const table = useTable("math-tasks");
  if (!table) return <Loading />;
  const shown = ["task", "device", "time_s", "latest_gflops", "gflops"];
  const columns = shown.flatMap((name) => table.columns.filter((column) => column.name === name));
  return (
    <Card id="rates" title="GFLOP/s by task">
      {table.rows.length === 0 ? (
        <Empty>
          <Prose
            text={
              table.note ||
              "The job has called no BLAS, LAPACK or FFTW. `parscope_add_flops` counts a region's own operations."
            }
          />
        </Empty>
      ) : (
        <Grid
          id="math-tasks"
          table={{ ...table, columns: columns.map((column) => ({ ...column, isShown: true })) }}
          cell={(column, row) => (column === "device" ? textIn(row, column).toUpperCase() : undefined)}
        />
      )}
    </Card>
  );
}

function Problem() {
  const job = useJob();
  const parameters = useRows("parameters").filter((row) => row.source === "program");
  const operations = total(useRows("math-tasks"), "flops");
  const matrices = [...groupBy(useRows("blocks"), (row) => textIn(row, "name"))];
  return (
    <Card id="problem" title="The problem" tools={<a href={linkTo("parameters")}>All parameters</a>}>
      <div class="in-columns">
        <Facts
          facts={[
            ...parameters.slice(0, 18).map((row): [string, string] => [textIn(row, "name"), textIn(row, "value")]),
            ...matrices.map(([name, [row]]): [string, string] => [
              `Blocks of ${name}`,
              `${row?.rows} × ${row?.columns}`,
            ]),
            [job.status === "running" ? "Operations so far" : "Operations", operations > 0 && plain(operations)],
            [job.hasMpi ? "Ranks" : "Processes", whole(job.ranks)],
          ]}
        />
      </div>
      {parameters.length === 0 && (
        <p class="faint note">
          <Prose text="A program gives its sizes with `parscope_parameter`." />
        </p>
      )}
    </Card>
  );
}

export function Performance() {
  const job = useJob();
  const regions = useTable("regions");
  const progress = useRows("progress");
  const hasBlocks = useRows("blocks").length > 0;
  if (!regions) return <Loading />;
  const stack = stackOf(regions.rows);
  const isRunning = job.status === "running";
  const since = numberIn(routineOf(stack, progress), "since_s") ?? numberIn(progress.findLast(isUnderWay), "started_s");
  const end = estimatedEnd(progress);
  const at = (seconds: number) => moment(job.startedAt + seconds);
  return (
    <>
      <Now stack={stack} />
      {!job.source && (
        <Figures>
          <Figure name="Job started" value={at(0)} note={isRunning ? `${span(job.wall)} ago` : undefined} />
          {since !== undefined && (
            <Figure
              name="Routine started"
              value={at(since)}
              note={`${span(Math.max(job.wall - since, 0))} ${isRunning ? "ago" : "before the end"}`}
            />
          )}
          <Figure
            name={isRunning ? "Time now" : "Ended"}
            value={at(job.wall)}
            note={isRunning ? "at the last update" : `after ${span(job.wall)}`}
          />
          {isRunning && (
            <Figure
              name="Estimated end"
              value={end === undefined ? "–" : `~${at(end)}`}
              note={end === undefined ? "needs progress" : `in ${roughly(end - job.wall)}`}
            />
          )}
        </Figures>
      )}
      {hasBlocks ? (
        <>
          <Pair>
            <Blocks />
            <div class="column">
              <Tasks />
              <Rates />
            </div>
          </Pair>
          <Problem />
        </>
      ) : (
        <Pair>
          <Tasks />
          <Rates />
          <Problem />
          <Blocks />
        </Pair>
      )}
      <TableCard name="math" title="Library calls" isOptional />
      <TableCard name="math-sizes" title="Library calls by size" isOptional />
    </>
  );
}
