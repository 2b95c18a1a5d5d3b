// The top of every page: which job this is, and how fresh the page is.
import { useEffect, useState } from "preact/hooks";
import { counted, formatLibrary, moment, span } from "./format";
import { changed, refresh, run, type State } from "./run";
import { switchTheme, theme } from "./theme";

const signs = { running: "●", finished: "✓", failed: "✕", killed: "✕", imported: "↓" };
const longestQuiet = 10;

function useClock(isTicking: boolean): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = isTicking ? setInterval(() => setTicks((ticks) => ticks + 1), 1000) : undefined;
    return () => clearInterval(timer);
  }, [isTicking]);
  return Date.now() / 1000;
}

function warningOf(job: State, sinceHeard: number): string | undefined {
  if (job.isOver && job.silence === 0)
    return job.ending ? `The job ${job.status === "failed" ? "failed" : "was killed"}: ${job.ending}.` : undefined;
  if (job.silence >= longestQuiet)
    return `The job has gone silent: nothing has come from it since ${moment(job.updatedAt - job.silence)}. It may have been killed or suspended.`;
  if (job.mode === "file") return `This file was written at ${moment(job.updatedAt)}, while the job still ran.`;
  if (run.isPaused) return undefined;
  if (run.failures > 1)
    return `${job.mode === "served" ? "parscope view" : "The folder of these pages"} no longer answers. This is how things stood at ${moment(job.updatedAt)}.`;
  if (job.mode === "folder" && sinceHeard > 3 * job.interval + longestQuiet)
    return `The job has gone silent: these pages have not been updated for ${span(Math.round(sinceHeard))}.`;
  return undefined;
}

export function Header({ job }: { job: State }) {
  const isLive = !job.isOver && job.mode !== "file";
  const warning = warningOf(job, useClock(isLive) - run.heardAt);
  const status = isLive && warning?.includes("silent") ? "silent" : job.status;
  const pause = () => {
    run.isPaused = !run.isPaused;
    changed();
  };
  const rate = `every ${job.interval < 100 ? `${Number(job.interval.toPrecision(2))} s` : span(job.interval)}`;
  return (
    <header>
      <div class="job">
        <h1>{job.program || job.run}</h1>
        <span class={`badge ${status}`} data-status={status}>
          {status === "silent" ? "!" : signs[status]} {status}
        </span>
        <span class="faint">
          {[
            counted(job.ranks, job.hasMpi ? "rank" : "process"),
            job.nodes.length > 0 && counted(job.nodes.length, "node"),
            formatLibrary(job.library),
            job.source && `from ${job.source}`,
          ]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </div>
      <div class="pulse">
        <span
          class="faint"
          data-updates={job.updates}
          title={job.isPaceSet ? "Set by --update" : "The rate follows the job's pace"}
        >
          Update {job.updates} at {moment(job.updatedAt)} ·{" "}
          {!isLive ? "no more to come" : run.isPaused ? "paused" : rate}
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
        <button
          type="button"
          onClick={switchTheme}
          aria-label={`Switch to ${theme() === "dark" ? "light" : "dark"} colours`}
        >
          ◐
        </button>
      </div>
      {warning && (
        <p class="warning" role="alert">
          {warning}
        </p>
      )}
      {job.deadlocks.map(({ ranks: cycle, polls }) => (
        <p key={cycle.join()} class="warning grave" role="alert">
          Deadlock{polls && ", unless a polling loop gives up"}: rank{" "}
          {[...cycle.slice(0, 8), ...(cycle.length > 8 ? ["…"] : []), cycle[0]].join(" → ")}, each waiting for the next.{" "}
          <a href="#main?show=now">See where they stand</a>
        </p>
      ))}
      {(job.from !== null || job.to !== null) && (
        <p class="warning">
          Only the time from {span(job.from ?? 0)} to {span(job.to ?? job.wall)} is shown.
        </p>
      )}
    </header>
  );
}
