// The top of every page: which job this is, and how fresh the page is.
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { linkTo } from "./address";
import { counted, moment, span } from "./format";
import { type Freshness, freshnessOf } from "./freshness";
import { SelectionNote } from "./parts/selection";
import { changed, lagOf, refresh, run, type State } from "./run";
import { ThemeButton } from "./theme";

const signs = { running: "●", finished: "✓", failed: "✕", killed: "✕", imported: "↓", unknown: "?", silent: "!" };
const longestQuiet = 10;

// A server that hangs gives no event.
function useTicks(isTicking: boolean): void {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = isTicking ? setInterval(() => setTicks((ticks) => ticks + 1), 5000) : undefined;
    return () => clearInterval(timer);
  }, [isTicking]);
}

// What is scrolled to must come to rest below the header, however many warnings that has.
function useHeight() {
  const header = useRef<HTMLElement>(null);
  useEffect(() => {
    const observer = new ResizeObserver(() =>
      document.documentElement.style.setProperty("--header", `${header.current?.offsetHeight}px`),
    );
    if (header.current) observer.observe(header.current);
    return () => observer.disconnect();
  }, []);
  return header;
}

function aboutJob(job: State): string | undefined {
  if (job.silence >= longestQuiet)
    return `The job has gone silent: nothing has come from it since ${moment(job.updatedAt - job.silence)}. It may have been killed or suspended.`;
  if (job.isOver)
    return job.ending ? `The job ${job.status === "failed" ? "failed" : "was killed"}: ${job.ending}.` : undefined;
  return job.mode === "file"
    ? `This file was written at ${moment(job.updatedAt)}, while the job still ran.`
    : undefined;
}

function aboutPages(job: State, freshness: Freshness): ComponentChildren {
  const then = job.isOver ? "" : ` They show the state at ${moment(job.updatedAt)}.`;
  const folder = location.protocol === "file:" ? decodeURIComponent(location.pathname).replace(/\/[^/]*$/, "") : "";
  if (freshness === "unreachable")
    return job.mode === "served" ? (
      <>
        <code>parscope view</code> no longer answers, so these pages can load nothing more.{then} Start it again, and
        open its new address.
      </>
    ) : (
      `The folder of these pages no longer answers.${then}`
    );
  return (
    freshness === "unrenewed" && (
      <>
        These pages are no longer updated, so they cannot tell whether the job has ended.{then} To bring them up to
        date:{" "}
        <code>
          parscope view {job.runPath} --pages {/^[\w/.+-]+$/.test(folder) ? folder : "THIS_FOLDER"}
        </code>
      </>
    )
  );
}

function UpdateControls({ job, freshness }: { job: State; freshness: Freshness }) {
  const isLive = !job.isOver && job.mode !== "file";
  const pause = () => {
    run.isPaused = !run.isPaused;
    if (run.isPaused) changed();
    else void refresh();
  };
  const rate = `every ${job.interval < 100 ? `${Number(job.interval.toPrecision(2))} s` : span(job.interval)}`;
  const outlook = {
    fresh: rate,
    unchecked: "looking for a newer one",
    unrenewed: "none since",
    unreachable: "none since",
  };
  const lag = lagOf("tables");
  return (
    <div class="controls">
      <span
        class="faint"
        data-updates={job.updates}
        title={job.isPaceSet ? "Set by --update" : "The rate follows the job's pace"}
      >
        {isLive &&
          `Update ${job.updates} at ${moment(job.updatedAt)} · ${run.isPaused ? "paused" : outlook[freshness]}`}
        {lag > 0 && ` · most tables are ${span(lag)} older`}
      </span>
      {isLive && job.mode === "served" && (
        <button type="button" onClick={() => void refresh(true)}>
          Update now
        </button>
      )}
      {isLive && (
        <button type="button" onClick={pause}>
          {run.isPaused ? "Resume" : "Pause"}
        </button>
      )}
      <ThemeButton />
    </div>
  );
}

export function Header({ job }: { job: State }) {
  useTicks(job.mode !== "file");
  const freshness = freshnessOf(job);
  const status = !job.isOver && job.silence >= longestQuiet ? "silent" : job.status;
  const warnings = [aboutPages(job, freshness), aboutJob(job)].filter(Boolean);
  const places = (
    <a href={linkTo("main", { show: "places" })}>See where they {job.status === "running" ? "are" : "were"}</a>
  );
  return (
    <header ref={useHeight()}>
      <div class="job">
        <h1>{job.program || job.run}</h1>
        <span class={`badge ${status}`} data-status={status}>
          {signs[status]} {status === "unknown" ? `ran at ${moment(job.updatedAt)}` : status}
        </span>
        <span class="faint">
          {[
            job.ranks > 0 ? counted(job.ranks, job.hasMpi ? "rank" : "process") : !job.isOver && "starting",
            job.ranks > 0 && job.nodes.length > 0 && counted(job.nodes.length, "node"),
            job.library,
            job.source && `from ${job.source}`,
          ]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </div>
      <UpdateControls job={job} freshness={freshness} />
      <p class="which faint" title={job.command}>
        <b>{job.run}</b> · {job.source ? "imported" : "started"} {moment(job.startedAt, true)}
        {job.command && " · "}
        <code>{job.command.replace(/(^|\s)\/\S*\/(?=\S)/g, "$1…/")}</code>
      </p>
      {warnings.map((warning, place) => (
        <p key={place} class="warning" role="alert">
          {warning}
        </p>
      ))}
      {job.deadlocks.map(({ ranks: cycle, polls }) => (
        <p key={cycle.join()} class="warning grave" role="alert">
          Deadlock{polls && ", unless a polling loop gives up"}: rank{" "}
          {[...cycle.slice(0, 8), ...(cycle.length > 8 ? ["…"] : []), cycle[0]].join(" → ")}, each waiting for the next.{" "}
          {places}
        </p>
      ))}
      {job.rankStates?.verdict && (
        <p class="warning grave" role="alert">
          {job.rankStates.verdict} {places}
        </p>
      )}
      <SelectionNote />
    </header>
  );
}
