// The answer first: is the job healthy, where does its time go, and what would help.
import { linkTo, selectionNames, setting } from "../address";
import { counted, duration, moment, percent, size, span, whole } from "../format";
import { type Bar, Bars, Card, Empty, Facts, Loading, Metric, Metrics, Pair, Prose, Shares } from "../parts/basics";
import { Phases } from "../parts/phases";
import { lastToEnd, Progress } from "../parts/progress";
import { formatPlace, rowsOf, TableCard } from "../parts/table";
import { Activity, RankBars, slicesOf } from "../parts/time";
import { amount, numberIn, type Row, textIn, tilde, useJob, usePart, useRows } from "../run";

function Finding({ row }: { row: Row }) {
  const { rules, tables } = useJob();
  const { table = "", evidence } = rules[textIn(row, "rule")] ?? {};
  return (
    <li>
      <div>
        <h3>{textIn(row, "title")}</h3>
        <p>
          <Prose text={`${textIn(row, "evidence")} ${textIn(row, "advice")}`} />{" "}
          <a href={linkTo(tables[table]?.page ?? "main", { show: table })}>See {evidence}</a>
        </p>
      </div>
      {row.saving_s !== null && <span class="badge good">saves ~{span(amount(row, "saving_s"))}</span>}
    </li>
  );
}

function hotspotBar(row: Row): Bar {
  const name = textIn(row, "name");
  const weight = row.time_s === null ? whole(amount(row, "events")) : duration(amount(row, "time_s"));
  const words = `${tilde(row)}${weight} · ${percent(amount(row, "share"))}`;
  const bar = { name, words, share: amount(row, "share"), fill: "var(--compute)" };
  if (row.is_nameless) return { ...bar, link: linkTo("code", { find: name }) };
  if (row.kind === "function") return { ...bar, link: linkTo("code", { function: name, show: "source" }) };
  if (row.kind === "kernel") return { ...bar, link: linkTo("gpus", { show: "kernels", "kernels.find": name }) };
  const wrapper = row.through && `through ${row.through}`;
  const place = [textIn(row, "caller"), wrapper, formatPlace(row)].filter(Boolean).join(", ");
  return {
    ...bar,
    note: place && `in ${place}`,
    waiting: amount(row, "wait_share"),
    link: name.startsWith("MPI_File") ? rowsOf("files", "mpi-io", name) : rowsOf("communication", "sites", name),
    fill: name.startsWith("MPI_File") ? "var(--files)" : "var(--transfer)",
  };
}

function Hotspots(props: { kind: string; title: string; about: string; whyEmpty?: string }) {
  const rows = useRows("hotspots").filter((row) => row.kind === props.kind);
  if (rows.length === 0 && !props.whyEmpty) return null;
  return (
    <Card title={props.title} about={props.about}>
      {rows.length === 0 && <Empty>{props.whyEmpty}</Empty>}
      <Bars bars={rows.slice(0, 5).map(hotspotBar)} />
    </Card>
  );
}

// Of the breakdown's blocked time, where that has a bar.
function Blocked() {
  const breakdown = useRows("breakdown");
  const rows = useRows("blocked").filter((row) => amount(row, "rank_s") > 0);
  const part = breakdown.find((row) => row.kind === "blocked" && row.is_notable);
  if (!part || rows.length === 0 || amount(part, "share") < 0.01) return null;
  const barOf = (row: Row): Bar => {
    const share = (amount(row, "rank_s") / amount(part, "time_s")) * amount(part, "share");
    const place = [textIn(row, "caller"), formatPlace(row)].filter(Boolean).join(", ");
    return {
      name: textIn(row, "function") || "(in no call that is measured)",
      note: place && `in ${place}`,
      share,
      words: `${tilde(part)}${duration(amount(row, "rank_s"))} · ${percent(share)}`,
      fill: "var(--blocked)",
      link: rowsOf("code", "blocked", textIn(row, "function")),
    };
  };
  rows.sort((a, b) => amount(b, "rank_s") - amount(a, "rank_s"));
  return (
    <Card
      id="top-blocked"
      title="Top blocking calls"
      about="Time off the CPU: asleep, or waiting for a lock, a socket or a child process"
    >
      <Bars bars={rows.slice(0, 5).map(barOf)} />
    </Card>
  );
}

// Of a job that was cut short or cannot go on.
function RankStates() {
  const { rankStates, status } = useJob();
  if (!rankStates?.places.length) return null;
  return (
    <Card id="places" title={status === "running" ? "Where the ranks are" : "Where the ranks were"}>
      <Facts facts={rankStates.places.map(({ ranks, words }) => [ranks, words])} />
      {rankStates.leftOut > 0 && (
        <p class="faint note">
          <Prose text={`\`parscope stacks\` has ${counted(rankStates.leftOut, "more place")}.`} />
        </p>
      )}
    </Card>
  );
}

// Each row has a unit of its own.
function requestCell(column: string, row: Row) {
  if (column === "option" && row.option !== null) return <code>{textIn(row, "option")}</code>;
  if (!["had", "used", "advised"].includes(column) || row[column] === null) return undefined;
  const format = row.unit === "bytes" ? size : row.unit === "seconds" ? span : undefined;
  return format && `${column === "advised" ? tilde(row) : ""}${format(amount(row, column))}`;
}

function Job({ summary }: { summary: Row }) {
  const job = useJob();
  const maxNodes = 24;
  const spans = ["launch_s", "mpi_span_s", "exit_s"].map((column) => span(amount(summary, column)));
  const names = (nodes: string[]) => nodes.join(", ");
  return (
    <Card id="job" title="The job">
      <Facts
        facts={[
          ["Command", job.command && <code key="command">{job.command}</code>],
          ["State", job.status !== "unknown" && [job.status, job.ending].filter(Boolean).join(", ")],
          [
            "Nodes",
            job.nodes.length <= maxNodes ? (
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
              job.isOver &&
              `launch ${spans[0]} + MPI_Init to MPI_Finalize ${spans[1]} + exit ${spans[2]}`,
          ],
          [
            "CPU time",
            summary.user_s !== null &&
              `user ${duration(amount(summary, "user_s"))}, system ${duration(amount(summary, "system_s"))}`,
          ],
          ["MPI", job.library],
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
  const slices = slicesOf(useRows("breakdown"));
  const hasSamples = useRows("functions").length > 0;
  if (!summary) return <Loading />;
  const isRunning = job.status === "running";
  const parallel = numberIn(efficiency, "parallel");
  const last = isRunning ? lastToEnd(progress) : undefined;
  const when = last
    ? `end of ${last.name} at ~${moment(job.startedAt + amount(last, "end_s"))}`
    : `started ${moment(job.startedAt)}`;
  const factor = (column: string) => percent(amount(efficiency, column));
  const whyNoSamples = job.source
    ? "There are no samples: the recording has none."
    : job.isOver
      ? "There are no samples: the job was too short, or ran with --rate 0."
      : "No samples have come yet.";
  return (
    <>
      <Metrics>
        {summary.wall_s !== null && (
          <Metric
            name="Wall time"
            value={span(selectionNames.some(setting) ? amount(summary, "wall_s") : job.wall)}
            note={job.source ? "as recorded" : when}
          />
        )}
        <Metric
          name={job.hasMpi ? "Ranks" : "Processes"}
          value={job.ranks > 0 || job.isOver ? whole(setting("ranks") ? amount(summary, "ranks") : job.ranks) : "–"}
          note={
            job.ranks === 0 && !job.isOver
              ? "none has started yet"
              : job.nodes.length > 0
                ? `on ${counted(job.nodes.length, "node")}`
                : undefined
          }
        />
        {parallel !== undefined && job.hasMpi && (
          <Metric
            name="Parallel efficiency"
            value={percent(parallel)}
            note={`load balance ${factor("load_balance")}`}
          />
        )}
        {amount(summary, "memory_bytes") > 0 && (
          <Metric
            name="Peak memory"
            value={(summary.memory_estimated ? "~" : "") + size(amount(summary, "memory_bytes"))}
            note={`largest process ${size(amount(summary, "peak_rss_bytes"))}`}
          />
        )}
        {summary.measuring_share !== null && (
          <Metric
            name="Measurement overhead"
            value={`~${percent(Math.max(amount(summary, "measuring_share"), 0.001))}`}
            note="of the wall time"
          />
        )}
      </Metrics>
      <RankStates />
      {progress.length > 0 && isRunning && (
        <Card title="Progress">
          <Progress rows={progress} />
        </Card>
      )}
      <Card id="findings" title="Findings">
        {findings.length === 0 && <Empty>Nothing stands out{!job.isOver ? " so far" : ""}.</Empty>}
        <ol class="findings">
          {findings.map((row) => (
            <Finding key={row.title} row={row} />
          ))}
        </ol>
      </Card>
      <Pair>
        {slices.length > 0 && (
          <Card
            id="time"
            title="Where the time went"
            about={`Summed over ranks${!job.isOver ? `, up to ${span(asOf ?? 0)}` : ""}`}
          >
            <Shares slices={slices} />
            {job.hasMpi && <RankBars />}
          </Card>
        )}
        <Activity />
      </Pair>
      <Pair>
        <Phases />
        <Hotspots
          kind="function"
          title="Top functions"
          about="Hotspots, by sampled time in the function itself"
          whyEmpty={hasSamples ? "No function outside MPI stands out." : whyNoSamples}
        />
        <Hotspots kind="kernel" title="Top kernels" about="Time on the GPUs" />
        <Hotspots kind="mpi" title="Top MPI calls" about="Time at each call site" />
        <Blocked />
      </Pair>
      <TableCard
        name="now"
        title={isRunning ? "In MPI now" : job.isOver ? "In MPI at the end" : "In MPI at the last update"}
        isOptional
        firstRows={6}
      />
      <TableCard name="request" title="What to ask for" isOptional hide={["unit"]} cell={requestCell} />
      <Job summary={summary} />
      <TableCard name="losses" title="Not measured" isOptional />
    </>
  );
}
