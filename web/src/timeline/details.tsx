// The box about one state, the sum of a range, and the legend.
import { useEffect, useState } from "preact/hooks";
import { choose, linkTo, setting } from "../address";
import { counted, duration, fileName, size, whole } from "../format";
import { Card, Facts, Loading, matches, Swatch } from "../parts/basics";
import { Grid } from "../parts/table";
import { type Column, groupBy, type Unit } from "../run";
import { type Sum, sumOver } from "./queries";
import { formatThread, type Index, type Item, keyOf, type Tiles } from "./tiles";

type State = Index["states"][number];

const lasting = (nanoseconds: number) => duration(nanoseconds / 1e9);
const instant = (nanoseconds: number) =>
  `${(nanoseconds / 1e9).toFixed(9).replace(/(\d{3})(\d{3})(\d{3})$/, "$1\u2009$2\u2009$3")} s`;

export const hiddenKeys = (): Set<string> => new Set(setting("hide").split(",").filter(Boolean));

export function Details(props: {
  index: Index;
  items: Item[];
  colours: string[];
  at: [number, number];
  onZoom: (item: Item) => void;
}) {
  const [item, outer] = props.items;
  const state = item && props.index.states[item.kind.state];
  if (!item || !state) return null;
  const { kind } = item;
  const isMpi = state.subject.startsWith("mpi");
  const place = `${kind.caller}${kind.file && ` ${fileName(kind.file)}:${kind.line}`}`.trim();
  const bytes = item.value - 1;
  return (
    <div class="details" role="dialog" aria-label={state.name} style={{ left: props.at[0], top: props.at[1] }}>
      <h3>
        <Swatch fill={props.colours[kind.state] ?? ""} />
        <span>{state.name}</span>
        <button type="button" class="plain" aria-label="Close" onClick={() => choose({ pick: "" })}>
          ✕
        </button>
      </h3>
      <Facts
        facts={[
          ["On", `${formatThread(props.index.rows[item.row])}, ${props.index.rows[item.row]?.node}`],
          ["Start", instant(item.start)],
          [
            "Duration",
            state.subject !== "mark" && (
              <span key="duration" title={`${item.end - item.start} ns`}>
                {lasting(item.end - item.start)}
                {kind.form === "unfinished" && ", and not finished"}
              </span>
            ),
          ],
          ["Calls", kind.form === "many" && `${whole(item.value)}, with ${lasting(item.busy)} inside MPI`],
          ["Waiting", item.wait >= 0 && isMpi ? lasting(item.wait) : state.subject === "mpi" && "not known"],
          ["Transfer", state.subject === "mpi" && item.wait >= 0 && lasting(Math.max(item.busy - item.wait, 0))],
          ["Peer", isMpi && item.peer >= 0 && `rank ${item.peer}${item.tag >= 0 ? `, tag ${item.tag}` : ""}`],
          ["Goes on to", state.subject === "path" && formatThread(props.index.rows[item.peer])],
          ["Bytes", kind.form !== "many" && bytes >= 0 && `${whole(bytes)}${bytes >= 1000 ? ` (${size(bytes)})` : ""}`],
          ["File", kind.path],
          ["Inside", outer && props.index.states[outer.kind.state]?.name],
          [
            "Source",
            kind.caller ? (
              <a key="source" href={linkTo("code", { function: kind.caller, show: "source" })} title={kind.file}>
                {place}
              </a>
            ) : (
              place
            ),
          ],
        ]}
      />
      <button type="button" onClick={() => props.onZoom(item)}>
        Zoom to it
      </button>
    </div>
  );
}

// Of the range that was dragged, or else of what is in view.
export function Sums({ tiles, range, isDragged }: { tiles: Tiles; range: number[]; isDragged: boolean }) {
  const [from = 0, to = 0, first = 0, last = 0] = range;
  const [made, setMade] = useState<{ sums: Map<number, Sum>; index: Index; range: number[] }>();
  useEffect(() => {
    let isWanted = true;
    const timer = setTimeout(
      async () => {
        const sums = await sumOver(tiles, first, last, from, to);
        if (isWanted) setMade({ sums, index: tiles.index, range: [from, to, first, last] });
      },
      isDragged ? 0 : 200,
    );
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [tiles, first, last, from, to, isDragged]);
  if (!made) return <Loading />;
  const { sums, index } = made;
  const [start = 0, end = 0, top = 0, bottom = 0] = made.range;
  const column = (name: string, unit: Unit): Column => ({
    name,
    unit,
    estimatedIf: unit === "text" ? "" : "estimated",
    isShown: true,
    note: "",
    values: [],
  });
  const threads = bottom - top + 1;
  const rows = [...sums]
    .filter(([number]) => index.states[number]?.subject !== "path")
    .sort(([, a], [, b]) => b.busy - a.busy)
    .map(([number, sum]) => {
      const state = index.states[number];
      return {
        state: state?.name ?? "",
        calls: Math.round(sum.calls),
        time_s: sum.busy / 1e9,
        wait_s: sum.unknown > 0 && sum.wait === 0 ? null : sum.wait / 1e9,
        wait_estimated: sum.isEstimate || sum.unknown > 0,
        share: sum.busy / ((end - start) * threads),
        estimated: sum.isEstimate,
      };
    });
  const columns = [
    column("state", "text"),
    column("calls", "count"),
    column("time_s", "seconds"),
    { ...column("wait_s", "seconds"), estimatedIf: "wait_estimated" },
    column("share", "share"),
  ];
  const note =
    "These are the states that were logged. Each has the time of those inside it, and is counted where it starts.";
  return (
    <Card
      id="sum"
      title={isDragged ? `Sum of the chosen ${lasting(end - start)}` : "Sum of what is in view"}
      about={`From ${instant(start)}, over ${threads === index.rows.length ? "all rows" : `${counted(threads, "row")} from ${formatThread(index.rows[top])}`}`}
      tools={
        isDragged && (
          <>
            <button type="button" onClick={() => choose({ view: `${from},${to}` })}>
              Zoom to it
            </button>
            <button type="button" onClick={() => choose({ sum: "" })}>
              Close
            </button>
          </>
        )
      }
    >
      {rows.length > 0 ? (
        <Grid firstRows={8} id="sum" table={{ columns, rows, leftOut: 0, indented: "", note }} />
      ) : (
        <p class="faint">Nothing was logged in this range.</p>
      )}
    </Card>
  );
}

const families: Record<string, string> = {
  mpi: "MPI",
  summed: "MPI",
  "mpi-io": "MPI-IO",
  file: "Files",
  region: "Regions",
  mark: "Marks",
  openmp: "OpenMP",
  math: "Math",
  "gpu-call": "CUDA",
  kernel: "Kernels",
  "gpu-transfer": "Transfers",
};

export function Legend({ index, colours }: { index: Index; colours: string[] }) {
  const maxShown = 60;
  const hidden = hiddenKeys();
  const flip = (states: State[]) => {
    const keys = states.map(keyOf);
    const hides = keys.some((key) => !hidden.has(key));
    choose({ hide: [...new Set([...hidden, ...keys])].filter((key) => hides || !keys.includes(key)).join() });
  };
  const hasSummed = index.isThinned || index.shortest > 0;
  const listed = [...index.states.entries()].filter(
    ([, { name, subject, isInner }]) =>
      !isInner && subject !== "path" && (subject !== "summed" || hasSummed) && matches(name, setting("find")),
  );
  const familyOf = ({ subject }: State) => (Object.hasOwn(families, subject) && families[subject]) || subject;
  return (
    <div class="legend">
      {[...groupBy(listed, ([, state]) => familyOf(state))].map(([family, members]) => (
        <div key={family}>
          <button
            type="button"
            class="plain family"
            title="Show or hide all these"
            onClick={() => flip(members.map(([, state]) => state))}
          >
            {family}
          </button>
          <div>
            {members.slice(0, maxShown).map(([number, state]) => (
              <button
                key={keyOf(state) + state.colour}
                type="button"
                class="chip"
                aria-pressed={!hidden.has(keyOf(state))}
                onClick={() => flip([state])}
              >
                <Swatch fill={colours[number] ?? ""} />
                {state.name}
              </button>
            ))}
            {members.length > maxShown && (
              <span class="faint">and {whole(members.length - maxShown)} more, which a search finds</span>
            )}
          </div>
        </div>
      ))}
    </div>
  );
}
