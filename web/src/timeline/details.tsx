// The box about one state or one sample.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { choose, goTo, linkTo } from "../address";
import { counted, duration, fileName, size, whole } from "../format";
import { Facts, Swatch } from "../parts/basics";
import { rowsOf } from "../parts/table";
import { around, follow, nothingPicked } from "./controls";
import type { Lead } from "./following";
import { stackLaneHeight, xOf } from "./layout";
import type { SampleFrame, Scene } from "./painting";
import { chainOf, colourOfFunction, labelOf, streaksOf } from "./stacks";
import { formatThread, type Index, type Item, type Tiles, within } from "./tiles";

const maxLeads = 8;

export const lasting = (nanoseconds: number): string => duration(nanoseconds / 1e9);
export const instant = (nanoseconds: number): string =>
  `${(nanoseconds / 1e9).toFixed(9).replace(/(\d{3})(\d{3})(\d{3})$/, "$1\u2009$2\u2009$3")} s`;
const placeOfRow = (index: Index, row: number) => `${formatThread(index.rows[row])}, ${index.rows[row]?.node}`;

interface Framing {
  scene: Scene;
  name: string;
  fill: string;
  time: number;
  lane: [top: number, height: number];
  children: ComponentChildren;
}

// Below its subject, or beside that where the window ends too soon. On a phone the style sheet puts it at the bottom.
function Box({ scene: { view }, name, fill, time, lane: [top, height], children }: Framing) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [element, stage] = [box.current, box.current?.closest(".stage")];
    if (!element || !stage) return;
    const x = Math.min(Math.max(xOf(view, time), 0), view.width);
    const below = Math.min(Math.max(top + height - view.scroll, 0) + view.top, view.height) + 8;
    const lowest = Math.max(innerHeight - stage.getBoundingClientRect().top - element.offsetHeight - 8, 0);
    const wide = element.offsetWidth;
    const left = below <= lowest ? x - 40 : x + 30 + wide < view.width ? x + 30 : x - 30 - wide;
    element.style.setProperty("--left", `${Math.max(Math.min(left, view.width - wide - 10), 0)}px`);
    element.style.setProperty("--top", `${Math.min(below, lowest)}px`);
  });
  // There the rows move up, to stay in sight above it.
  useLayoutEffect(() => {
    const [element, stage] = [box.current, box.current?.closest(".stage")];
    if (!element || !stage || getComputedStyle(element).position !== "fixed") return;
    const bottom = stage.getBoundingClientRect().top + view.top + top + height - view.scroll;
    scrollBy(0, Math.max(bottom + 24 - element.getBoundingClientRect().top, 0));
  }, [top, height, view.top, view.scroll]);
  return (
    <div ref={box} class="details" role="dialog" aria-label={name}>
      <h3>
        <Swatch fill={fill} />
        <span>{name}</span>
        <button type="button" class="plain" aria-label="Close" onClick={() => choose(nothingPicked)}>
          ✕
        </button>
      </h3>
      {children}
    </div>
  );
}

// `items` are the picked one, and those that hold it.
export function Details({ tiles, scene, items, leads }: { tiles: Tiles; scene: Scene; items: Item[]; leads: Lead[] }) {
  const { index, view, layout } = scene;
  const [item, outer] = items;
  const state = item && index.states[item.kind.state];
  if (!item || !state) return null;
  const { kind } = item;
  const isMpi = state.subject.startsWith("mpi");
  const place = `${kind.caller}${kind.file && ` ${fileName(kind.file)}:${kind.line}`}`.trim();
  const bytes = item.value - 1;
  const time = (Math.max(item.start, view.from) + Math.min(item.end, view.to)) / 2;
  return (
    <Box
      {...{ scene, time }}
      name={state.name}
      fill={scene.colours[kind.state] ?? ""}
      lane={layout.lane(item.row, item.lane)}
    >
      <Facts
        facts={[
          ["On", placeOfRow(index, item.row)],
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
          ["Bytes", kind.form !== "many" && bytes >= 0 && `${whole(bytes)}${bytes >= 1000 ? ` (${size(bytes)})` : ""}`],
          ["Blocked", state.subject === "blocked" && "off the CPU for all of it"],
          [
            "File",
            kind.path ? (
              <a key="file" href={rowsOf("files", "files", `path=${kind.path}`)}>
                {kind.path}
              </a>
            ) : (
              state.subject === "mpi-io" && (
                <a key="file" href={rowsOf("files", "mpi-io", state.name)}>
                  See its file and disk
                </a>
              )
            ),
          ],
          ["Inside", outer && index.states[outer.kind.state]?.name],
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
      <div class="leads">
        {leads.slice(0, maxLeads).map((lead, number) => (
          <button key={number} type="button" onClick={() => void follow(tiles, scene, lead)}>
            {lead.words}
          </button>
        ))}
        {leads.length > maxLeads && <span class="faint">and {whole(leads.length - maxLeads)} more</span>}
        <button type="button" onClick={() => goTo(around(index, item))}>
          Zoom to it
        </button>
      </div>
    </Box>
  );
}

// A sample has no duration, and how often its function was called is not known.
export function SampleDetails({
  scene,
  sampleFrame: { row, sample, frame },
}: {
  scene: Scene;
  sampleFrame: SampleFrame;
}) {
  const { index, layout, stacks } = scene;
  const own = frame.function;
  const lane = Math.max(scene.framesOf(sample.frame).indexOf(frame), 0);
  const streak = within(streaksOf(scene, row)[lane] ?? [], sample.start, sample.end).find((one) => one.frame === frame);
  const amount = (weight: number) =>
    index.stacks.weighsTime ? `~${lasting(weight)} of CPU time` : `~${counted(weight, "event")}`;
  const isCut = streak && (streak.start < scene.view.from || streak.end > scene.view.to);
  const { count, weight } = streak ?? { count: 1, weight: sample.weight };
  return (
    <Box
      scene={scene}
      name={labelOf(own)}
      fill={colourOfFunction(own)}
      time={sample.start}
      lane={[layout.stacksTop(row) + lane * stackLaneHeight, stackLaneHeight]}
    >
      <Facts
        facts={[
          ["On", placeOfRow(index, row)],
          ["Sampled", `at ${instant(sample.start).replace(/\u2009\d+ s$/, " s")}`],
          [
            "Seen in",
            count > 1
              ? `${whole(count)} samples in a row, for ${amount(weight)}${isCut ? ", counting only those near the view" : ""}`
              : `1 sample, for ${amount(weight)}`,
          ],
          ["Module", own.module && `${own.module}${own.language && ` (${own.language})`}`],
        ]}
      />
      <p class="faint">Samples do not show when a call began or ended. The stack trace was:</p>
      <ol class="sampled">
        {chainOf(stacks.frames[sample.frame])
          .reverse()
          .map((one) => (
            <li key={one.number} aria-current={one === frame}>
              {one.function.name ? (
                <a href={linkTo("code", { function: one.function.name, show: "source" })}>{labelOf(one.function)}</a>
              ) : (
                labelOf(one.function)
              )}{" "}
              <small class="faint">{one.function.language}</small>
            </li>
          ))}
      </ol>
    </Box>
  );
}
