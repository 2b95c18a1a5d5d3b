// The Timeline page.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { choose, goTo, isRankSelected, linkTo, setting } from "../address";
import { counted, duration, span } from "../format";
import { Card, Choice, Empty, Loading, Prose, Swatch, useWidth } from "../parts/basics";
import { useJob } from "../run";
import { click, type Hit, hit, nothingPicked, onKey, pan, rangeOf, viewOf, zoom } from "./controls";
import { Details, lasting, SampleDetails } from "./details";
import { useEdition } from "./edition";
import { ticksHeight, timeAt } from "./layout";
import { Legend } from "./legend";
import { paint, type Scene } from "./painting";
import { shapes, useScene } from "./scene";
import { boundsOf } from "./scope";
import { Finder } from "./search";
import { labelOf } from "./stacks";
import { Sums } from "./sums";
import { formatThread, type Index, type Tiles } from "./tiles";

const tooLong = "`parscope view --from A --to B` shows another part, and PARSCOPE_PATIENCE allows a longer one.";

function notesOn({ index, region }: Scene, isCoarse: boolean, mode: string): string[] {
  const more = "`parscope view` has all of it, and `--from` and `--to` keep the detail of a part.";
  return [
    index.isExcerpt && `The log is too long to show at once, so this is an excerpt. ${tooLong}`,
    index.isThinned &&
      "The log was thinned: the lowest lane of a row shows, by its height, the time in MPI calls that were not logged one by one. `--trace` logs every call.",
    index.shortest > 0 &&
      `To bound memory, calls under ${duration(index.shortest / 1e9)} are summed, and other states that short are left out. \`parscope view --from A --to B\` has a part in full.`,
    index.unplacedBlocked > 0.01 * (index.to - index.from) * index.rows.length &&
      `Threads were also blocked for ${lasting(index.unplacedBlocked)} in calls that are not drawn: those under 1 ms, and those of workers. The Code page has them.`,
    ["steps", "from", "to"].some(setting) &&
      boundsOf(index).join() === [index.from, index.to].join() &&
      "The selected times or steps cut nothing off this run, so all of it is shown.",
    index.stacks.lacksRanks &&
      "There are too many samples, so only some ranks have their stacks. PARSCOPE_PATIENCE allows more.",
    region && region.states.size + region.frames.size === 0 && `Neither the log nor the samples have “${region.name}”.`,
    !index.isComplete &&
      `${isCoarse ? "Finer detail of this view was" : "Some fine detail was"} left out to keep ${mode === "file" ? "this file" : "these pages"} small. ${more}`,
  ].filter((note) => typeof note === "string");
}

function wordsFor(index: Index, found: Hit | undefined): string {
  if (typeof found !== "object") return "";
  if ("item" in found)
    return `${index.states[found.item.kind.state]?.name}, ${lasting(found.item.end - found.item.start)}`;
  if ("streak" in found) return `${labelOf(found.streak.frame.function)}, in ${counted(found.streak.count, "sample")}`;
  return `Message from ${formatThread(index.rows[found.arrow.from])} to ${formatThread(index.rows[found.arrow.to])}`;
}

// Where rows are lower than a line of text, only some are named. A node is named at its first row in view.
function RowNames({ scene: { index, layout, view, rows } }: { scene: Scene }) {
  const hasNodes = index.rows.some(({ node }) => node !== index.rows[0]?.node);
  const every = Math.ceil(14 / (layout.laneHeight + layout.gap));
  const named = rows.filter((row) => every === 1 || layout.rows.indexOf(row) % every === 0);
  return (
    <ul class="row-names" style={{ top: view.top, width: view.left - 4, height: view.height - view.top }}>
      {named.map((row, place) => {
        const thread = index.rows[row];
        const [top, height] = [layout.top(row), Math.max(layout.bodyHeight(row), 14)];
        const hasRoom = height >= 28;
        return (
          <li key={row} style={{ top: top - view.scroll, height }} title={`${formatThread(thread)}, ${thread?.node}`}>
            <span>{formatThread(thread, true)}</span>
            {hasNodes && hasRoom && thread?.node !== index.rows[named[place - 1] ?? -1]?.node && (
              <small>{thread?.node}</small>
            )}
            {layout.stacksHeight(row) > 0 && height >= 60 && (
              <i style={{ top: Math.max(layout.stacksTop(row) - top, 28 + ticksHeight) }}>samples</i>
            )}
          </li>
        );
      })}
    </ul>
  );
}

function Stage({ tiles }: { tiles: Tiles }) {
  const { index } = tiles;
  const job = useJob();
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const drag = useRef<{ x: number; lastX: number; pans: boolean; hasMoved: boolean }>();
  const [dragged, setDragged] = useState<number[]>();
  const [hasManyArrows, setHasManyArrows] = useState(false);
  const width = useWidth(scroller);
  const { scene, items, leads, isCoarse, isBusy } = useScene(tiles, width);
  const { layout, view, range } = scene;
  const { from, to, height, scroll } = view;
  const [least, most] = boundsOf(index);
  const hasStreams = index.rows.some((row) => row.gpu !== null);
  const hasSamples = index.rows.some((row) => row.isSampled);

  useLayoutEffect(() => {
    if (!canvas.current || !scroller.current || width <= view.left) return;
    if (Math.abs(scroller.current.scrollTop - scroll) > 1) scroller.current.scrollTop = scroll;
    const began = performance.now();
    setHasManyArrows(paint(canvas.current, { ...scene, range: dragged ?? range }));
    Object.assign(canvas.current.dataset, { paintMs: (performance.now() - began).toFixed(1), view: `${from},${to}` });
  });

  const onWheel = (event: WheelEvent) => {
    if (event.offsetX < view.left) return;
    event.preventDefault();
    const unit = event.deltaMode === 0 ? 1 : 30;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      pan(index, (unit * (event.deltaX || event.deltaY)) / width);
    else zoom(index, Math.exp((unit * event.deltaY) / (event.ctrlKey ? 100 : 300)), timeAt(view, event.offsetX), true);
  };
  const onPointerDown = (event: PointerEvent) => {
    if (event.button > 1) return;
    const pans = event.shiftKey || event.button === 1 || event.pointerType === "touch" || event.offsetY < view.top;
    drag.current = { x: event.offsetX, lastX: event.offsetX, pans, hasMoved: false };
    canvas.current?.setPointerCapture(event.pointerId);
  };
  const onPointerMove = ({ offsetX, offsetY }: PointerEvent) => {
    const now = drag.current;
    if (!now) {
      const found = hit(scene, offsetX, offsetY);
      const words = wordsFor(index, found);
      canvas.current?.setAttribute("title", words);
      canvas.current?.style.setProperty("cursor", words ? "pointer" : found ? "zoom-in" : "crosshair");
      return;
    }
    now.hasMoved ||= Math.abs(offsetX - now.x) > 4;
    if (!now.hasMoved) return;
    if (now.pans) pan(index, (now.lastX - offsetX) / (width - view.left));
    else setDragged(rangeOf(scene, timeAt(view, now.x), timeAt(view, offsetX)));
    now.lastX = offsetX;
  };
  const endDrag = () => {
    drag.current = undefined;
    setDragged(undefined);
  };
  const onPointerUp = ({ offsetX, offsetY }: PointerEvent) => {
    const now = drag.current;
    if (now && !now.hasMoved) click(tiles, scene, offsetX, offsetY);
    else if (now && !now.pans)
      choose({ sum: rangeOf(scene, timeAt(view, now.x), timeAt(view, offsetX)).join(), ...nothingPicked });
    endDrag();
  };

  const toggle = (name: string, words: string) => (
    <button
      type="button"
      class="chip"
      aria-pressed={setting(name) !== "off"}
      onClick={() => choose({ [name]: setting(name) ? "" : "off" })}
    >
      {words}
    </button>
  );
  const tools = (
    <>
      <Finder tiles={tiles} scene={scene} />
      {layout.height + view.top > height && (
        <input
          type="number"
          min={0}
          placeholder="Go to rank"
          aria-label="Go to rank"
          onInput={({ currentTarget }) => {
            const row = index.rows.findIndex(({ rank }) => rank >= currentTarget.valueAsNumber);
            if (row >= 0) choose({ top: String(layout.top(row)) });
          }}
        />
      )}
      <fieldset class="choice" aria-label="Zoom">
        <button type="button" aria-label="Zoom out" onClick={() => zoom(index, 3)}>
          −
        </button>
        <button type="button" aria-label="Zoom in" onClick={() => zoom(index, 1 / 3)}>
          +
        </button>
        <button type="button" onClick={() => goTo({ view: "" })}>
          All
        </button>
      </fieldset>
      <Choice name="shape" label="Rows" options={shapes.filter(([name]) => name !== "whole" || hasSamples)} />
    </>
  );
  const about = `${duration((to - from) / 1e9)} in view${job.status === "running" ? `, as of ${span(index.asOf)}` : ""}`;
  return (
    <>
      <Card id="timeline" title="Timeline" about={about} tools={tools}>
        <div class="stage">
          <div
            ref={scroller}
            class="rows"
            style={{ height }}
            onScroll={(event) => choose({ top: String(Math.round(event.currentTarget.scrollTop) || "") })}
          >
            <div style={{ height: layout.height + view.top }}>
              <canvas
                ref={canvas}
                tabIndex={0}
                aria-label="The timeline. N and P step through states, plus and minus zoom, and the arrow keys move."
                aria-busy={isBusy}
                style={{ width, height }}
                onKeyDown={(event) => onKey(tiles, scene, event)}
                onPointerCancel={endDrag}
                {...{ onWheel, onPointerDown, onPointerMove, onPointerUp }}
              />
            </div>
          </div>
          <RowNames scene={scene} />
          <div aria-live="polite">
            <Details {...{ tiles, scene, items, leads }} />
            {scene.sampleFrame && <SampleDetails scene={scene} sampleFrame={scene.sampleFrame} />}
          </div>
        </div>
        <input
          type="range"
          class="position"
          aria-label="Position in the run"
          style={{
            marginLeft: view.left,
            width: width - view.left,
            "--part": `${(100 * (to - from)) / (most - least)}%`,
          }}
          min={least}
          max={most - (to - from)}
          step={Math.max(Math.round((to - from) / 20), 1)}
          value={from}
          onInput={({ currentTarget }) =>
            choose(viewOf(index, currentTarget.valueAsNumber, currentTarget.valueAsNumber + to - from))
          }
        />
        <ul class="key">
          <li>
            <Swatch fill="var(--ground)" /> Compute
          </li>
          {(hasStreams || index.rows.some((row) => row.thread > 0)) && (
            <li>
              <Swatch fill="var(--sunken)" /> {hasStreams ? "Idle, or work that is not logged" : "Idle or computing"}
            </li>
          )}
          {job.hasMpi && (
            <li>
              <Swatch fill="var(--waiting-fill)" /> Waiting, in any call
            </li>
          )}
          {hasSamples && !layout.isFlat && <li>{toggle("samples", "┆ Sampled stacks")}</li>}
          {job.hasMpi && <li>{toggle("path", "▬ Critical path")}</li>}
          {job.hasMpi && (
            <li>{toggle("messages", hasManyArrows ? "↘ Messages: zoom in to see them" : "↘ Messages")}</li>
          )}
          <li class="faint last">
            Scroll to zoom, click for details, drag to sum, shift-drag to pan.{" "}
            <a href={linkTo("help", { show: "keys" })}>Keys</a>
          </li>
        </ul>
        <Legend scene={scene} />
        {notesOn(scene, isCoarse, job.mode).map((note) => (
          <p key={note} class="faint note">
            <Prose text={note} />
          </p>
        ))}
      </Card>
      <Sums
        tiles={tiles}
        scene={scene}
        range={range.length > 0 ? range : rangeOf(scene, from, to)}
        isDragged={range.length > 0}
      />
    </>
  );
}

export function Timeline() {
  const job = useJob();
  const current = useEdition(job.parts.timeline);
  if (!current) return <Loading />;
  if (current.index.isExcerpt && current.index.rows.every((row) => row.depth === 0))
    return (
      <Card title="Timeline">
        <Empty>
          <Prose text={`The log is too long to show at once. ${tooLong}`} />
        </Empty>
      </Card>
    );
  if (
    current.index.rows.every((row) => row.depth === 0 && !row.isSampled) &&
    !current.index.isThinned &&
    current.index.shortest === 0
  )
    return (
      <Card title="Timeline">
        <Empty>
          <Prose
            text={`Nothing has been logged${job.status === "running" ? " yet" : ""}. The timeline shows samples, MPI calls, file calls, BLAS and OpenMP, and regions that are marked with \`parscope_begin\`.`}
          />
        </Empty>
      </Card>
    );
  if (!current.index.rows.some(({ rank }) => isRankSelected(rank)))
    return (
      <Card title="Timeline">
        <Empty>The run has none of the selected ranks.</Empty>
      </Card>
    );
  return <Stage tiles={current} />;
}
