// Works out from the address what is to be drawn.
import { useMemo } from "preact/hooks";
import { isRankSelected, numbersIn, setting } from "../address";
import { chosen, matches } from "../parts/basics";
import { theme } from "../theme";
import { useAsync } from "./async";
import { chosenRange, chosenView } from "./controls";
import { inView } from "./edition";
import { leadsOf } from "./following";
import { colourOf, Layout } from "./layout";
import { hiddenKeys } from "./legend";
import { type SampleFrame, type Scene, stepsHeight, timesHeight } from "./painting";
import { finestAt, locate } from "./queries";
import { regionOf } from "./scope";
import { chainOf, type Frame, Stacks, wholeLanes } from "./stacks";
import { bandsOf, type Index, type Item, keyOf, type Tiles, within } from "./tiles";

export const shapes: [string, string][] = [
  ["nested", "Nested"],
  ["whole", "Whole stacks"],
  ["flat", "Flat"],
];

function usePicked(tiles: Tiles) {
  const [row, start = 0, end = 0, key] = numbersIn("pick", 4);
  const [found, isStale] = useAsync(async () => {
    const keys = tiles.index.states.map(keyOf);
    const items = row === undefined ? [] : await locate(tiles, row, start, end, (state) => keys[state] === String(key));
    return { tiles, items, leads: items[0] ? await leadsOf(tiles, items[0]) : [] };
  }, [tiles, row, start, end, key]);
  if (row === undefined || !found) return { items: [], leads: [], isStale };
  // Until it is found in a new edition, its states have the numbers of the old one.
  const renumbered = (item: Item) => {
    const old = found.tiles.index.states[item.kind.state];
    const state = tiles.index.states.findIndex((one) => old && keyOf(one) === keyOf(old));
    return { ...item, kind: { ...item.kind, state } };
  };
  return { ...found, items: found.tiles === tiles ? found.items : found.items.map(renumbered), isStale };
}

// Each update knows the clocks a little better, which moves a sample slightly.
function useSampleFrame(tiles: Tiles, stacks: Stacks): [SampleFrame | undefined, isStale: boolean] {
  const [row, time = 0, depth = 0] = numbersIn("sample", 3);
  const [found, isStale] = useAsync(async () => {
    const samples = row === undefined ? [] : ((await finestAt(tiles, row, time))?.samples.get(row) ?? []);
    const [sample] = within(samples, time - 1e6, time + 1e6).sort(
      (a, b) => Math.abs(a.start - time) - Math.abs(b.start - time),
    );
    const frame = chainOf(stacks.frames[sample?.frame ?? 0])
      .slice(0, depth)
      .at(-1);
    return row !== undefined && sample && frame ? { stacks, row, sample, frame } : undefined;
  }, [tiles, row, time, depth]);
  return [row !== undefined && found?.stacks === stacks ? found : undefined, isStale];
}

function foundIn(index: Index, sought: string): Scene["found"] {
  if (!sought) return undefined;
  const states = index.states.map(({ name, subject }) => subject !== "path" && matches(name, sought));
  const bands = [...new Set(index.states.flatMap((state, number) => (states[number] ? state.bands : [])))];
  const functions = index.stacks.functions.filter(({ name, label }) => matches(name, sought) || matches(label, sought));
  return { states, bands, functions: new Set(functions) };
}

export function useScene(tiles: Tiles, width: number) {
  const { index } = tiles;
  const room = Math.max(Math.round(0.64 * innerHeight), 240);
  const [shape, showsSamples] = [chosen("shape", shapes), setting("samples") !== "off"];
  const [ranks, regionName, sought] = [setting("ranks"), setting("region"), setting("find").trim()];
  const stacks = useMemo(() => new Stacks(index.stacks), [index]);
  const chosenRows = useMemo(
    () => index.rows.flatMap(({ rank }, row) => (!ranks || isRankSelected(rank) ? [row] : [])),
    [index, ranks],
  );
  const { layout, framesOf } = useMemo(() => {
    let framesOf = (_: number): Frame[] => [];
    const layout = new Layout(index, chosenRows, shape === "flat", room, (fitting) => {
      if (!showsSamples) return 0;
      const { depth, of } = stacks.abridged(shape === "whole" ? wholeLanes : fitting);
      framesOf = of;
      return depth;
    });
    return { layout, framesOf };
  }, [index, chosenRows, stacks, shape, showsSamples, room]);
  const shade = theme();
  const colours = useMemo(() => (shade ? index.states.map(colourOf) : []), [index, shade]);
  const region = useMemo(() => regionOf(index, regionName), [index, regionName]);
  const found = useMemo(() => foundIn(index, sought), [index, sought]);
  const { items, leads, isStale } = usePicked(tiles);
  const [sampleFrame, isSampleFrameStale] = useSampleFrame(tiles, stacks);

  const [from, to] = chosenView(index);
  const top = timesHeight + (index.steps.done.length > 0 ? stepsHeight : 0);
  const height = Math.min(layout.height, room + 40) + top;
  const scroll = Math.round(Math.max(Math.min(Number(setting("top")) || 0, layout.height + top - height), 0));
  const hasStreams = index.rows.some((row) => row.gpu !== null);
  const hasLongNames = index.rows.some((row) => row.thread > 0 || row.child !== null);
  const left = width < 500 ? 56 : hasStreams ? 136 : hasLongNames ? 104 : 78;
  const view = { from, to, left, top, width, height, scroll };
  const [first, last] = [layout.rowAt(scroll), layout.rowAt(scroll + height - top)];
  const rows = layout.rows.filter((row) => row >= first && row <= last);
  const finest = (2 * (to - from)) / Math.max(width - left, 1);
  const bands = width > 0 ? bandsOf(rows) : [];
  const pieces = new Map(bands.map((band) => [band, tiles.cover(band, from, to, finest)]));
  Object.assign(inView, { bands, from, to, finest });
  const hidden = hiddenKeys();
  const scene: Scene = {
    ...{ index, layout, view, rows, pieces, colours, stacks, framesOf, sampleFrame },
    found,
    region,
    isHidden: index.states.map((state) =>
      state.subject === "path" ? setting("path") === "off" : hidden.has(keyOf(state)),
    ),
    showsArrows: setting("messages") !== "off",
    picked: items[0],
    pickedArrows: leads.flatMap(({ arrow }) => arrow ?? []),
    range: chosenRange(index),
  };
  const isCoarse =
    !tiles.isBusy &&
    [...pieces.values()].some((own) => own.length === 0 || own.some(({ tile }) => tile.isSummed && tile.bin > finest));
  return { scene, items, leads, isCoarse, isBusy: tiles.isBusy || isStale || isSampleFrameStale };
}
