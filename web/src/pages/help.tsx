// What each page and each term means.
import { Card, Facts, Pair } from "../parts/basics";
import { pages } from "./list";

declare const LICENCES: { name: string; text: string }[];

const terms: [string, string][] = [
  ["Rank", "One process of an MPI job. Without MPI, each process counts as one."],
  ["Compute", "A rank's time on a CPU, outside MPI and file calls."],
  ["Waiting", "A wait state: the part of an MPI call before the other side arrived. It is red, with stripes."],
  ["Transfer", "The rest of the call: latency, and moving the data."],
  ["Blocked", "Time off the CPU by the program's choice: asleep, or waiting for a lock, a socket or a child process."],
  [
    "Queued",
    "Time in which a rank could have run, but had no CPU. The usual causes are oversubscription and affinity.",
  ],
  ["Oversubscription", "More busy threads than cores to run them on."],
  ["Affinity", "The CPUs that a thread is bound to."],
  ["Straggler", "The late rank, for which others wait."],
  ["Cause", "What the straggler ran meanwhile. If it was waiting too, the chain is followed to its start."],
  ["Critical path", "The chain of work that decided how long the run took. Only a saving on it shortens the run."],
  [
    "Parallel efficiency",
    "The average share of the time in which a rank computes: load balance × communication × on CPU.",
  ],
  ["Load balance", "The ranks' average compute time, divided by the longest. Anything under 100% is load imbalance."],
  ["Sample", "A thread's stack trace, taken many times a second. Samples give shares; calls are counted exactly."],
  ["Hotspot", "A function or a call site that takes much of the time."],
  ["Self, total", "Time in a function itself, and with all that it calls."],
  ["Phase", "A part of the call tree, with all that it calls. The phases add up to the whole."],
  ["Step", "One time step or iteration of the program's main loop."],
  ["Region", "A part of the program that it has marked, or that was instrumented when it was compiled."],
  ["Call site", "One place in the code that calls an MPI function."],
  ["GFLOP/s", "Billions of nominal floating-point operations a second. The latest is that of the most recent calls."],
  ["RSS", "Resident memory: what a process really holds."],
  ["Overhead", "An estimate of how much measuring slowed the job."],
  ["Filter", "It finds what a row shows: “late receiver”, “4.10 kB”, or with a column's name “rank 3”."],
  ["~", "An estimate."],
  ["–", "Not measured, which is not the same as 0."],
  [
    "Silent",
    "Nothing has reached the run for some time: the job was killed or suspended, or its file system is stuck.",
  ],
];

const keys: [string, string][] = [
  ["Wheel, + and −", "Zoom"],
  ["Shift-drag, ← and →", "Pan. On a touch screen, drag"],
  ["0", "Show the whole run"],
  [
    "Click",
    "Open the details of a state, a sample or the critical path, follow an arrow, or zoom in where states are too short to tell apart",
  ],
  ["Drag, S", "Choose a range to sum; S keeps the one in view"],
  ["N and P", "The next and the previous state of this row, match of the search, or part of the critical path"],
  ["↑ and ↓", "The row above or below"],
  ["Back", "Undo a zoom, or the following of a message"],
  ["Escape", "Close the details and the sum"],
];

export const Help = () => (
  <Pair>
    <div class="column">
      <Card title="The pages" about="The URL holds all that you have chosen, so a copy of it opens the same view">
        <Facts facts={pages.map((page) => [page.title, page.about])} />
      </Card>
      <Card id="keys" title="On the timeline">
        <Facts facts={keys} />
      </Card>
    </div>
    <div class="column">
      <Card id="terms" title="Terms">
        <Facts facts={terms} />
      </Card>
      <Card id="licences" title="Licences" about="Of the software in these pages">
        {LICENCES.map(({ name, text }) => (
          <details key={name}>
            <summary>{name}</summary>
            <pre>{text}</pre>
          </details>
        ))}
      </Card>
    </div>
  </Pair>
);
