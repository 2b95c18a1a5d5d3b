// What the pointer and the keys do on the timeline.
import { choose, numbersIn } from "../address";
import { axisHeight, timeAt } from "./layout";
import type { Scene } from "./painting";
import { seek } from "./queries";
import { bandOf, type Index, type Item, keyOf, type Tiles, within } from "./tiles";

const shortestView = 50;
const maxSummedRows = 64;

export function chosenView(index: Index): [from: number, to: number] {
  const [from = index.from, to = index.to] = numbersIn("view", 2);
  return to - from >= 1 && to > index.from && from < index.to ? [from, to] : [index.from, index.to];
}

// Its two times, and its first and last row.
export function chosenRange(index: Index): number[] {
  const [from = 0, to = 0, first = 0, last = 0] = numbersIn("sum", 4);
  return from < to && first >= 0 && first <= last && last < index.rows.length ? [from, to, first, last] : [];
}

// The whole run has no setting, and so follows a job that grows.
export function show(index: Index, from: number, to: number): void {
  const length = Math.max(to - from, shortestView);
  const start = Math.min(Math.max((from + to - length) / 2, index.from), index.to - length);
  choose({ view: length >= index.to - index.from ? "" : `${Math.round(start)},${Math.round(start + length)}` });
}

export function zoom(index: Index, factor: number, around?: number): void {
  const [from, to] = chosenView(index);
  const fixed = around ?? (from + to) / 2;
  show(index, fixed - (fixed - from) * factor, fixed + (to - fixed) * factor);
}

export function pan(index: Index, share: number): void {
  const [from, to] = chosenView(index);
  show(index, from + share * (to - from), to + share * (to - from));
}

export function zoomTo(index: Index, item: Item, margin = 0.15): void {
  const extra = Math.max(item.end - item.start, 200) * margin;
  show(index, item.start - extra, item.end + extra);
}

function pick(index: Index, item: Item): void {
  const state = index.states[item.kind.state];
  choose({ pick: `${item.row},${item.start},${item.end},${state ? keyOf(state) : 0}` });
}

export function rangeOf(scene: Scene, a: number, b: number): number[] {
  const rows = scene.index.rows.length <= maxSummedRows ? [0, scene.index.rows.length - 1] : scene.rows;
  const bounded = (time: number) => Math.round(Math.min(Math.max(time, scene.view.from), scene.view.to));
  return [bounded(Math.min(a, b)), bounded(Math.max(a, b)), ...rows];
}

// The item under a point, or else whether there are short ones that are only summed.
export function hit(scene: Scene, x: number, y: number): Item | boolean {
  const { layout, view } = scene;
  const top = y - axisHeight + view.scroll;
  const row = layout.rowAt(top);
  const time = timeAt(view, x);
  const near = timeAt(view, x + 2) - time;
  const lanes =
    scene.pieces
      .get(bandOf(row))
      ?.find((piece) => piece.to >= time)
      ?.tile.rows.get(row) ?? [];
  if (x < view.left || y < axisHeight) return false;
  for (let number = lanes.length - 1; number >= 0; number--) {
    const [laneTop, height] = layout.lane(row, number);
    const lane = lanes[number];
    if (!lane || top < laneTop || top > laneTop + height) continue;
    const distance = (item: Item) => Math.max(item.start - time, time - item.end, 0);
    const items = within(lane.items, time - near, time + near).filter((item) => !scene.isHidden[item.kind.state]);
    if (items.length > 0) return items.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    if (within(lane.cells, time - near, time + near).length > 0) return true;
  }
  return false;
}

export function click(scene: Scene, x: number, y: number): void {
  const found = hit(scene, x, y);
  if (found === true) zoom(scene.index, 1 / 16, timeAt(scene.view, x));
  else if (found) pick(scene.index, found);
  else choose({ pick: "" });
}

// To the next match of the search in any row, or else to the next state of one row.
export async function step(tiles: Tiles, scene: Scene, sign: number, toRow?: number): Promise<void> {
  const { index, isFound, isHidden, picked, view, layout } = scene;
  const row = Math.min(Math.max(toRow ?? picked?.row ?? scene.rows[0], 0), index.rows.length - 1);
  const isSearch = isFound !== undefined && toRow === undefined;
  const bands = isSearch ? [...scene.pieces.keys()] : [bandOf(row)];
  const isWanted = (any: number, state: number) =>
    !isHidden[state] && (isSearch ? isFound[state] === true : any === row);
  const since = !picked ? (sign > 0 ? view.from - 1 : view.to) : picked.start - (toRow === undefined ? 0 : 1);
  const item =
    (await seek(tiles, bands, isWanted, since, sign)) ?? (await seek(tiles, bands, isWanted, -sign * Infinity, sign));
  if (!item) return;
  pick(index, item);
  const length = view.to - view.from;
  if (item.end > item.start && item.end - item.start < length / 300) zoomTo(index, item, 8);
  else if (item.start > view.to || item.end < view.from)
    show(index, item.start - length / 3, item.start + (2 * length) / 3);
  const top = layout.top(item.row);
  if (top < view.scroll || layout.top(item.row + 1) > view.scroll + view.height - axisHeight)
    choose({ top: String(top) });
}

export function onKey(tiles: Tiles, scene: Scene, event: KeyboardEvent): void {
  const { index, picked, view } = scene;
  const closer = () =>
    zoom(index, 0.5, picked && picked.start > view.from && picked.start < view.to ? picked.start : undefined);
  const actions: Record<string, () => unknown> = {
    "+": closer,
    "=": closer,
    "-": () => zoom(index, 2),
    "0": () => choose({ view: "" }),
    arrowleft: () => pan(index, -0.2),
    arrowright: () => pan(index, 0.2),
    arrowup: () => step(tiles, scene, 1, (picked?.row ?? scene.rows[0] + 1) - 1),
    arrowdown: () => step(tiles, scene, 1, (picked?.row ?? scene.rows[0] - 1) + 1),
    n: () => step(tiles, scene, 1),
    p: () => step(tiles, scene, -1),
    s: () => choose({ sum: rangeOf(scene, view.from, view.to).join() }),
    escape: () => choose({ pick: "", sum: "" }),
  };
  const action = actions[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}
