// What the job does now, how fast, and when it will end.
import { linkTo } from "../address";
import { checkedColour, nthColour, placeOf } from "../colours";
import { counted, duration, moment, plain, roughly, span, whole } from "../format";
import { Card, Empty, ExternalLink, Facts, Loading, Metric, Metrics, Pair, Prose, Shares } from "../parts/basics";
import { Blocks } from "../parts/blocks";
import { Phases } from "../parts/phases";
import { isUnderWay, lastToEnd, Progress } from "../parts/progress";
import { Steps } from "../parts/steps";
import { formatPlace, Grid, TableCard } from "../parts/table";
import { sliceOf } from "../parts/time";
import { amount, groupBy, numberIn, type Row, textIn, useJob, useRows, useTable } from "../run";

// From the outermost region in, by the latest to begin where ranks differ.
export function stackOf(regions: Row[]): Row[] {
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

export function Now({ stack }: { stack: Row[] }) {
  const job = useJob();
  const progress = useRows("progress");
  const call = useRows("math").find((row) => row.is_active && !stack.some((region) => region.name === row.function));
  const [waiting] = useRows("now");
  const sampled = textIn(useRows("activity").at(-1), "top_function");
  const routine = routineOf(stack, progress);
  const isRunning = job.status === "running";
  const name = textIn(routine, "name") || textIn(call, "function") || (isRunning ? sampled : "");
  const [summary] = useRows("summary");
  const steps = numberIn(summary, "steps");
  const documented = stack.findLast((row) => row.link);
  const below = [routine && textIn(call, "function"), textIn(waiting, "function")].filter(Boolean);
  return (
    <Card
      id="progress"
      title={isRunning ? "Now running" : !job.isOver ? "At the last update" : name ? "Where it stopped" : "Progress"}
    >
      {name && (
        <div class="now">
          <p class="routine">
            {routine?.link ? <ExternalLink to={textIn(routine, "link")}>{name}</ExternalLink> : name}
          </p>
          <p class="faint">
            {routine || call
              ? [
                  stack.map((row) => row.name).join(" › "),
                  formatPlace(stack.at(-1)),
                  below.length > 0 &&
                    `${job.ranks > 1 ? "a rank" : "it"} ${isRunning ? "is" : "was"} in ${below.join(", and one in ")}`,
                ]
                  .filter(Boolean)
                  .join("  ·  ")
              : "The function with the most samples lately"}
            {documented && documented !== routine && (
              <>
                {"  ·  "}
                <ExternalLink to={textIn(documented, "link")}>About {documented.name}</ExternalLink>
              </>
            )}
          </p>
        </div>
      )}
      <Progress rows={progress} />
      {progress.length === 0 && steps !== undefined && (
        <p data-steps>
          <b>
            {summary?.steps_estimated ? "~" : ""}
            {counted(steps, "step")}
          </b>
          {steps > 0 && `, ${duration(amount(summary, "step_s"))} each`}, after {duration(amount(summary, "setup_s"))}{" "}
          of set-up
        </p>
      )}
      {progress.length === 0 && steps === undefined && (
        <Empty>
          <Prose text="The job reports no progress, and no steps were found. Call `parscope_progress`, or have it read from the job's log with `--progress-file` and `--progress-match`." />
        </Empty>
      )}
    </Card>
  );
}

function Tasks() {
  const rows = useRows("tasks");
  const fillOf = (row: Row) => {
    const name = textIn(row, "name");
    if (row.kind === "region") return checkedColour(textIn(row, "colour")) ?? nthColour(placeOf("region", name));
    if (row.kind === "math") return nthColour(3 + placeOf("task", name));
    return row.kind === "outside_regions" ? "var(--ground)" : sliceOf(row).fill;
  };
  const slices = rows.map((row) => ({
    ...sliceOf(row),
    ...(row.kind === "region" && { name: textIn(row, "name") }),
    ...(row.kind === "math" && row.name === "other" && { name: "Other library calls" }),
    fill: fillOf(row),
  }));
  if (rows.length === 0) return null;
  return (
    <Card
      id="tasks"
      title="Time by task"
      about={rows[0]?.kind === "region" ? "Each region's own time, summed over ranks" : "Summed over ranks"}
    >
      <Shares slices={slices} />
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
  const operations = amount(useRows("math-tasks", "totals")[0], "flops");
  const matrices = [...groupBy(useRows("blocks"), (row) => textIn(row, "name"))];
  if (parameters.length + matrices.length + operations === 0) return null;
  return (
    <Card id="problem" title="The problem" tools={<a href={linkTo("parameters")}>All parameters</a>}>
      <div class="in-columns">
        <Facts
          facts={[
            ...parameters
              .slice(0, 18)
              .map((row): [string, string] => [
                textIn(row, "name"),
                textIn(row, "value") + (row.is_changed ? ` (default ${row.default})` : ""),
              ]),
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
  const hasRegions = regions.rows.length > 0;
  const stack = stackOf(regions.rows);
  const isRunning = job.status === "running";
  const task = progress.findLast((row) => isUnderWay(row) && !row.is_found);
  const since = numberIn(routineOf(stack, progress), "since_s") ?? numberIn(task, "started_s");
  const last = lastToEnd(progress);
  const end = numberIn(last, "end_s");
  const whyNoEnd = progress.some((row) => row.is_stalled) ? "the job is not advancing" : "needs progress and a total";
  const at = (seconds: number) => moment(job.startedAt + seconds);
  return (
    <>
      <Now stack={stack} />
      {!job.source && (
        <Metrics>
          <Metric name="Job started" value={at(0)} note={isRunning ? `${span(job.wall)} ago` : undefined} />
          {since !== undefined && (
            <Metric
              name="Routine started"
              value={at(since)}
              note={`${span(Math.max(job.wall - since, 0))} ${isRunning ? "ago" : job.isOver ? "before the end" : "earlier"}`}
            />
          )}
          <Metric
            name={isRunning ? "Time now" : job.isOver ? "Ended" : "Last update"}
            value={at(job.wall)}
            note={isRunning ? "at the last update" : `after ${span(job.wall)}`}
          />
          {isRunning && (
            <Metric
              name="Estimated end"
              value={end === undefined ? "–" : `~${at(end)}`}
              note={end === undefined ? whyNoEnd : `of ${last?.name}, in ${roughly(end - job.wall)}`}
            />
          )}
        </Metrics>
      )}
      {!hasRegions && (
        <>
          <Steps isOptional={Boolean(job.source)} />
          <Phases />
        </>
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
          {hasRegions && <Blocks />}
        </Pair>
      )}
      {hasRegions && <Steps isOptional />}
      <TableCard name="math" title="Library calls" isOptional />
      <TableCard name="math-sizes" title="Library calls by size" isOptional />
    </>
  );
}
