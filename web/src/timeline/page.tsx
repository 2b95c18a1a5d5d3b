// The Timeline page.
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { choose, linkTo, numbersIn, setting } from "../address";
import { duration, span } from "../format";
import { loadJson } from "../loading";
import { Card, Choice, chosen, Empty, Loading, matches, Prose, Search, Swatch, useWidth } from "../parts/basics";
import { askAgain, changed, useJob } from "../run";
import { theme } from "../theme";
import { chosenRange, chosenView, click, hit, onKey, pan, rangeOf, show, step, zoom, zoomTo } from "./controls";
import { Details, hiddenKeys, Legend, Sums } from "./details";
import { axisHeight, colourOf, Layout, timeAt, xOf } from "./layout";
import { paint, type Scene } from "./painting";
import { locate } from "./queries";
import { bandOf, type Index, type Item, keyOf, type Piece, Tiles } from "./tiles";

const shapes: [string, string][] = [
  ["nested", "Nested"],
  ["flat", "Flat"],
];

let current: Tiles | undefined;
let requested = "";
let inView = { bands: [0], from: 0, to: 0, finest: Infinity };

// The old edition stays on the screen until the new one can replace it without a flicker.
async function loadEdition(name: string): Promise<void> {
  requested = name;
  try {
    const tiles = new Tiles(name, await loadJson<Index>(name));
    while (current && requested === name) {
      await new Promise<void>((resolve) => {
        tiles.onArrival = resolve;
        for (const band of inView.bands) tiles.cover(band, inView.from, inView.to, inView.finest);
        if (!tiles.isBusy) resolve();
      });
      for (const band of inView.bands) tiles.cover(band, inView.from, inView.to, inView.finest);
      if (!tiles.isBusy) break;
    }
    tiles.onArrival = changed;
    if (requested === name || !current) current = tiles;
    changed();
  } catch {
    askAgain(() => {
      if (requested === name) requested = "";
      changed();
    });
  }
}

function usePicked(tiles: Tiles): Item[] {
  const [found, setFound] = useState<{ tiles?: Tiles; items: Item[] }>({ items: [] });
  const [row, start = 0, end = 0, key] = numbersIn("pick", 4);
  useEffect(() => {
    let isWanted = true;
    const keys = tiles.index.states.map(keyOf);
    if (row !== undefined)
      void locate(tiles, row, start, end, (state) => keys[state] === String(key)).then(
        (items) => isWanted && setFound({ tiles, items }),
      );
    return () => {
      isWanted = false;
    };
  }, [tiles, row, start, end, key]);
  // Until it is found in a new edition, its states have the numbers of the old one.
  const renumbered = (item: Item) => {
    const old = found.tiles?.index.states[item.kind.state];
    const state = tiles.index.states.findIndex((one) => old && keyOf(one) === keyOf(old));
    return { ...item, kind: { ...item.kind, state } };
  };
  return row === undefined ? [] : found.tiles === tiles ? found.items : found.items.map(renumbered);
}

const tooLong = "`parscope view --from A --to B` shows another part, and PARSCOPE_PATIENCE allows a longer one.";

function notesOn(index: Index, isCoarse: boolean, mode: string): string[] {
  const more = "`parscope view` has all of it, and `--from` and `--to` keep the detail of a part.";
  return [
    index.isExcerpt && `The log is too long to show at once, so this is an excerpt. ${tooLong}`,
    index.isThinned &&
      "The log was thinned: the lowest lane of a row shows, by its height, the time in MPI calls that were not logged singly. `--trace` logs every call.",
    index.shortest > 0 &&
      `To bound memory, calls under ${duration(index.shortest / 1e9)} are summed, and other states that short are left out. \`parscope view --from A --to B\` has a part in full.`,
    !index.isComplete &&
      `${isCoarse ? "Finer detail of this view was" : "Some fine detail was"} left out to keep ${mode === "file" ? "this file" : "these pages"} small. ${more}`,
  ].filter((note) => typeof note === "string");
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
  const room = Math.max(Math.round(0.6 * innerHeight), 240);
  const isFlat = chosen("shape", shapes) === "flat";
  const layout = useMemo(() => new Layout(index, isFlat, room), [index, isFlat, room]);
  const shade = theme();
  const colours = useMemo(() => (shade ? index.states.map(colourOf) : []), [index, shade]);
  const items = usePicked(tiles);

  const [from, to] = chosenView(index);
  const height = Math.min(layout.height, room + 40) + axisHeight;
  const scroll = Math.round(Math.max(Math.min(Number(setting("top")) || 0, layout.height + axisHeight - height), 0));
  const hasStreams = index.rows.some((row) => row.gpu !== null);
  const view = { from, to, left: width < 500 ? 52 : hasStreams ? 136 : 78, width, height, scroll };
  const rows: Scene["rows"] = [layout.rowAt(scroll), layout.rowAt(scroll + height - axisHeight)];
  const finest = (2 * (to - from)) / Math.max(width - view.left, 1);
  const pieces = new Map<number, Piece[]>();
  for (let band = bandOf(rows[0]); width > 0 && band <= bandOf(rows[1]); band++)
    pieces.set(band, tiles.cover(band, from, to, finest));
  inView = { bands: [...pieces.keys()], from, to, finest };
  const [hidden, sought, range] = [hiddenKeys(), setting("find"), chosenRange(index)];
  const scene: Scene = {
    ...{ index, layout, view, rows, pieces, colours },
    isHidden: index.states.map((state) =>
      state.subject === "path" ? setting("path") === "off" : hidden.has(keyOf(state)),
    ),
    isFound: sought ? index.states.map((state) => matches(state.name, sought)) : undefined,
    showsArrows: setting("messages") !== "off",
    picked: items[0],
    range: dragged ?? range,
  };

  useLayoutEffect(() => {
    if (!canvas.current || !scroller.current || width <= view.left) return;
    if (Math.abs(scroller.current.scrollTop - scroll) > 1) scroller.current.scrollTop = scroll;
    const began = performance.now();
    setHasManyArrows(paint(canvas.current, scene));
    Object.assign(canvas.current.dataset, { paintMs: (performance.now() - began).toFixed(1), view: `${from},${to}` });
  });

  const onWheel = (event: WheelEvent) => {
    if (event.offsetX < view.left) return;
    event.preventDefault();
    const unit = event.deltaMode === 0 ? 1 : 30;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      pan(index, (unit * (event.deltaX || event.deltaY)) / width);
    else zoom(index, Math.exp((unit * event.deltaY) / (event.ctrlKey ? 100 : 300)), timeAt(view, event.offsetX));
  };
  const onPointerDown = (event: PointerEvent) => {
    if (event.button > 1) return;
    const pans = event.shiftKey || event.button === 1 || event.pointerType === "touch" || event.offsetY < axisHeight;
    drag.current = { x: event.offsetX, lastX: event.offsetX, pans, hasMoved: false };
    canvas.current?.setPointerCapture(event.pointerId);
  };
  const onPointerMove = ({ offsetX, offsetY }: PointerEvent) => {
    const now = drag.current;
    if (!now) {
      const found = hit(scene, offsetX, offsetY);
      const words =
        typeof found === "object" &&
        `${index.states[found.kind.state]?.name}, ${duration((found.end - found.start) / 1e9)}`;
      canvas.current?.setAttribute("title", words || "");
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
    if (now && !now.hasMoved) click(scene, offsetX, offsetY);
    else if (now && !now.pans)
      choose({ sum: rangeOf(scene, timeAt(view, now.x), timeAt(view, offsetX)).join(), pick: "" });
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
  const isCoarse =
    !tiles.isBusy &&
    [...pieces.values()].some((own) => own.length === 0 || own.some(({ tile }) => tile.isSummed && tile.bin > finest));
  const [picked] = items;
  const [laneTop = 0, laneHeight = 0] = picked ? layout.lane(picked.row, picked.lane) : [];
  const middle = picked ? xOf(view, (Math.max(picked.start, from) + Math.min(picked.end, to)) / 2) : 0;
  const boxAt: [number, number] = [
    Math.max(Math.min(middle - 40, width - 350), 0),
    Math.min(Math.max(laneTop + laneHeight - scroll, 0) + axisHeight, height) + 8,
  ];
  const tools = (
    <>
      <Search
        name="find"
        label="Find a state"
        onEnter={(isBackwards) => void step(tiles, scene, isBackwards ? -1 : 1)}
      />
      {layout.height + axisHeight > height && (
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
      <Choice name="shape" label="Rows" options={shapes} />
      <fieldset class="choice" aria-label="Zoom">
        <button type="button" aria-label="Zoom out" onClick={() => zoom(index, 3)}>
          −
        </button>
        <button type="button" aria-label="Zoom in" onClick={() => zoom(index, 1 / 3)}>
          +
        </button>
        <button type="button" onClick={() => choose({ view: "" })}>
          All
        </button>
      </fieldset>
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
            <div style={{ height: layout.height + axisHeight }}>
              <canvas
                ref={canvas}
                tabIndex={0}
                aria-label="The timeline. N and P step through states, plus and minus zoom, and the arrow keys move."
                aria-busy={tiles.isBusy}
                style={{ width, height }}
                onKeyDown={(event) => onKey(tiles, scene, event)}
                onPointerCancel={endDrag}
                {...{ onWheel, onPointerDown, onPointerMove, onPointerUp }}
              />
            </div>
          </div>
          <div aria-live="polite">
            <Details index={index} items={items} colours={colours} at={boxAt} onZoom={(item) => zoomTo(index, item)} />
          </div>
        </div>
        <input
          type="range"
          class="position"
          aria-label="Position in the run"
          style={{
            marginLeft: view.left,
            width: width - view.left,
            "--part": `${(100 * (to - from)) / (index.to - index.from)}%`,
          }}
          min={index.from}
          max={index.to - (to - from)}
          step={Math.max(Math.round((to - from) / 20), 1)}
          value={from}
          onInput={({ currentTarget }) =>
            show(index, currentTarget.valueAsNumber, currentTarget.valueAsNumber + to - from)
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
          {job.hasMpi && <li>{toggle("path", "▬ Critical path")}</li>}
          {job.hasMpi && (
            <li>{toggle("messages", hasManyArrows ? "↘ Messages: zoom in to see them" : "↘ Messages")}</li>
          )}
          <li class="faint last">
            Scroll to zoom, click for details, drag to sum, shift-drag to pan.{" "}
            <a href={linkTo("help", { show: "keys" })}>Keys</a>
          </li>
        </ul>
        <Legend index={index} colours={colours} />
        {notesOn(index, isCoarse, job.mode).map((note) => (
          <p key={note} class="faint note">
            <Prose text={note} />
          </p>
        ))}
      </Card>
      <Sums tiles={tiles} range={range.length > 0 ? range : rangeOf(scene, from, to)} isDragged={range.length > 0} />
    </>
  );
}

export function Timeline() {
  const job = useJob();
  useEffect(() => {
    if (requested !== job.parts.timeline) void loadEdition(job.parts.timeline);
  });
  if (!current) return <Loading />;
  if (current.index.isExcerpt && current.index.rows.every((row) => row.depth === 0))
    return (
      <Card title="Timeline">
        <Empty>
          <Prose text={`The log is too long to show at once. ${tooLong}`} />
        </Empty>
      </Card>
    );
  if (current.index.rows.every((row) => row.depth === 0) && !current.index.isThinned && current.index.shortest === 0)
    return (
      <Card title="Timeline">
        <Empty>
          <Prose
            text={`Nothing has been logged${job.status === "running" ? " yet" : ""}. The timeline shows MPI calls, file calls, BLAS and OpenMP, and regions that are marked with \`parscope_begin\`.`}
          />
        </Empty>
      </Card>
    );
  return <Stage tiles={current} />;
}
