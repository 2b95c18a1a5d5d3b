// The answer first: is the job healthy, where does its time go, and what would help.
import { linkTo } from "../address";
import { Bars, Card, Empty, Facts, Figure, Figures, Loading, Pair, Prose, Shares } from "../parts/basics";
import { estimatedEnd, Progress } from "../parts/progress";
import { PartialSums } from "../parts/sums";
import { placeWords, TableCard } from "../parts/table";
import { Activity, RankBars, slicesOf } from "../parts/time";
import { amount, groupBy, numberIn, type Row, textIn, total, useJob, usePart, useRows } from "../run";
import { counted, duration, libraryWords, moment, percent, size, span, whole } from "../words";

// For each rule, the page and the card that hold its evidence.
const evidence: [rules: RegExp, page: string, card: string, words: string][] = [
  [/^(uneven_load|serial_section|late_partner)$/, "communication", "waits", "the waits"],
  [/^tiny_messages$/, "communication", "sizes", "the sizes of messages"],
  [/^(barriers|polling|tcp)$/, "communication", "sites", "the MPI calls"],
  [/^(too_many_threads|shared_core|unbound_ranks|busy_neighbour)$/, "cpus", "threads", "the threads"],
  [/^(slow_node|governor)$/, "cpus", "cpus", "the CPUs"],
  [/^(stack_limit|locked_memory_limit)$/, "parameters", "parameters", "the limits"],
  [/^(swapping|memory_)/, "memory", "memory", "the memory"],
  [/^(small_writes|file_|metadata_|io_)/, "files", "files", "the files"],
  [/openmp$|^uneven_threads$/, "calls", "openmp", "the parallel regions"],
  [/^(idle|shared)_gpu$/, "gpus", "gpus", "the GPUs"],
  [/^pageable_transfers$/, "gpus", "gpu-transfers", "the transfers"],
  [/^tiny_kernels$/, "gpus", "kernels", "the kernels"],
  [/^unbalanced$/, "calls", "regions", "the regions"],
  [/^time_limit$/, "performance", "progress", "the progress"],
];

function Finding({ row }: { row: Row }) {
  const [, page = "usage", card = "summary", words = "the figures"] =
    evidence.find(([rules]) => rules.test(textIn(row, "rule"))) ?? [];
  return (
    <li>
      <div>
        <h3>{textIn(row, "title")}</h3>
        <p>
          <Prose text={`${textIn(row, "evidence")} ${textIn(row, "advice")}`} />{" "}
          <a href={linkTo(page, { show: card })}>See {words}</a>
        </p>
      </div>
      {row.saving_s !== null && <span class="badge good">saves ~{span(amount(row, "saving_s"))}</span>}
    </li>
  );
}

function Tops({ ranksTime }: { ranksTime: number }) {
  const { source } = useJob();
  const functions = useRows("functions").filter((row) => row.module !== null || !/^MPI/.test(textIn(row, "function")));
  const sites = useRows("sites").filter((row) => !/^MPI_(Init|Finalize|Session_|Abort)/.test(textIn(row, "function")));
  const launched = useRows("kernels");
  const inKernels = total(launched, "time_s");
  const kernels = [...groupBy(launched, (row) => textIn(row, "name"))]
    .map(([name, rows]) => ({ name, time: total(rows, "time_s") }))
    .sort((a, b) => b.time - a.time);
  return (
    <Pair>
      <Card title="Top functions" about="Sampled time in the function itself">
        {functions.length === 0 && (
          <Empty>
            There are no samples: {source ? "the recording has none" : "the job was too short, or ran with --rate 0"}.
          </Empty>
        )}
        <Bars
          bars={functions.slice(0, 5).map((row) => ({
            name: textIn(row, "function"),
            share: amount(row, "share"),
            words: `${row.self_s === null ? whole(amount(row, "self_events")) : duration(amount(row, "self_s"))} · ${percent(amount(row, "share"))}`,
            link: linkTo("code", { function: textIn(row, "function"), show: "source" }),
            fill: "var(--compute)",
          }))}
        />
      </Card>
      {kernels.length > 0 && (
        <Card title="Top kernels" about="Time on the GPUs">
          <Bars
            bars={kernels.slice(0, 5).map(({ name, time }) => ({
              name,
              share: time / inKernels,
              words: `${duration(time)} · ${percent(time / inKernels)}`,
              link: linkTo("gpus", { show: "kernels", "kernels.find": name }),
              fill: "var(--compute)",
            }))}
          />
        </Card>
      )}
      {sites.length > 0 && ranksTime > 0 && (
        <Card title="Top MPI calls" about="Time at each place that calls one">
          <Bars
            bars={sites
              .slice(0, 5)
              .filter((row, place) => place === 0 || amount(row, "time_s") >= 0.0005 * ranksTime)
              .map((row) => ({
                name: textIn(row, "function"),
                note: `in ${[textIn(row, "caller"), placeWords(row)].filter(Boolean).join(", ")}`,
                share: amount(row, "time_s") / ranksTime,
                waiting: amount(row, "wait_s") / ranksTime,
                words: `${row.estimated ? "~" : ""}${duration(amount(row, "time_s"))} · ${percent(amount(row, "time_s") / ranksTime)}`,
                link: linkTo("communication", { show: "sites", "sites.find": textIn(row, "function") }),
                fill: textIn(row, "function").startsWith("MPI_File") ? "var(--files)" : "var(--transfer)",
              }))}
          />
        </Card>
      )}
    </Pair>
  );
}

function Job({ summary }: { summary: Row }) {
  const job = useJob();
  const mostNodes = 24;
  const spans = ["launch_s", "mpi_span_s", "exit_s"].map((column) => span(amount(summary, column)));
  const names = (nodes: string[]) => nodes.join(", ");
  return (
    <Card id="job" title="The job">
      <Facts
        facts={[
          ["Command", job.command && <code key="command">{job.command}</code>],
          ["State", [job.status, job.ending].filter(Boolean).join(", ")],
          [
            "Nodes",
            job.nodes.length <= mostNodes ? (
              names(job.nodes)
            ) : (
              <details key="nodes">
                <summary>
                  {names(job.nodes.slice(0, 4))} and {whole(job.nodes.length - 4)} more
                </summary>
                {names(job.nodes.slice(4))}
              </details>
            ),
          ],
          [job.source ? "Imported" : "Started", moment(job.startedAt)],
          [
            "Wall time",
            summary.mpi_span_s !== null &&
              job.status !== "running" &&
              `launch ${spans[0]} + MPI_Init to MPI_Finalize ${spans[1]} + exit ${spans[2]}`,
          ],
          [
            "CPU time",
            summary.user_s !== null &&
              `user ${duration(amount(summary, "user_s"))}, system ${duration(amount(summary, "system_s"))}`,
          ],
          ["MPI", libraryWords(job.library)],
          ["Run", `${job.run}, ${job.source ? `imported from ${job.source}` : "measured"} by parscope ${job.version}`],
        ]}
      />
    </Card>
  );
}

export function Main() {
  const job = useJob();
  const asOf = usePart("tables")?.asOf;
  const [summary] = useRows("summary");
  const [efficiency] = useRows("efficiency");
  const findings = useRows("findings");
  const progress = useRows("progress");
  if (!summary) return <Loading />;
  const isRunning = job.status === "running";
  const slices = slicesOf([summary]);
  const ranksTime = slices.reduce((sum, slice) => sum + slice.amount, 0);
  const parallel = numberIn(efficiency, "parallel");
  const end = isRunning ? estimatedEnd(progress) : undefined;
  const when = end === undefined ? `started ${moment(job.startedAt)}` : `ends at ~${moment(job.startedAt + end)}`;
  const factor = (column: string) => percent(amount(efficiency, column));
  const standing = (
    <TableCard name="now" title={isRunning ? "In MPI now" : "Where the ranks stood"} isOptional firstRows={6} />
  );
  return (
    <>
      <Figures>
        {summary.wall_s !== null && (
          <Figure name="Wall time" value={span(job.wall)} note={job.source ? "as recorded" : when} />
        )}
        <Figure
          name={job.hasMpi ? "Ranks" : "Processes"}
          value={whole(job.ranks)}
          note={job.nodes.length > 0 ? `on ${counted(job.nodes.length, "node")}` : undefined}
        />
        {parallel !== undefined && job.hasMpi && (
          <Figure
            name="Parallel efficiency"
            value={percent(parallel)}
            note={`load balance ${factor("load_balance")}`}
          />
        )}
        {amount(summary, "peak_rss_bytes") > 0 && (
          <Figure name="Peak memory" value={size(amount(summary, "peak_rss_bytes"))} note="of the largest process" />
        )}
        {ranksTime > 0 && summary.measuring_s !== null && (
          <Figure
            name="Cost of measuring"
            value={`~${percent(Math.max(amount(summary, "measuring_s") / ranksTime, 0.001))}`}
            note="of the ranks' time"
          />
        )}
      </Figures>
      {!isRunning && standing}
      {progress.length > 0 && isRunning && (
        <Card title="Progress">
          <Progress rows={progress} />
        </Card>
      )}
      <Card id="findings" title="Findings">
        {findings.length === 0 && <Empty>Nothing stands out{isRunning ? " so far" : ""}.</Empty>}
        <ol class="findings">
          {findings.map((row) => (
            <Finding key={row.title} row={row} />
          ))}
        </ol>
      </Card>
      <Pair>
        {ranksTime > 0 && (
          <Card
            id="time"
            title="Where the time went"
            about={`Summed over ranks${isRunning ? `, up to ${span(asOf ?? 0)}` : ""}`}
          >
            <Shares slices={slices} />
            {job.hasMpi && <RankBars />}
          </Card>
        )}
        <Activity />
      </Pair>
      <Tops ranksTime={ranksTime} />
      <PartialSums of="kernels" />
      {isRunning && standing}
      <Job summary={summary} />
      <TableCard name="losses" title="Not measured" isOptional />
    </>
  );
}
