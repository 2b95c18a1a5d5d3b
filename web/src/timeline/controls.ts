// What the pointer and the keys do on the timeline.
import { choose, goTo, isRankSelected, numbersIn, setting } from "../address";
import { alongPath, itemAt, receiverOf, senderOf, type Target } from "./following";
import { stackLaneHeight, timeAt } from "./layout";
import { arrowsIn, endsOf, type SampleFrame, type Scene } from "./painting";
import { finestAt, instantAt, itemsAt, type Place, seek } from "./queries";
import { boundsOf } from "./scope";
import { chainOf, type Streak, samplesIn, streaksOf } from "./stacks";
import { type Arrow, bandOf, bandsOf, type Index, type Item, keyOf, pathLane, type Tiles, within } from "./tiles";

type Settings = Record<string, string>;

const shortestView = 50;
const maxSummedRows = 64;
const maxSoughtBands = 16;
export const nothingPicked = { pick: "", sample: "" };

export function chosenView(index: Index): [from: number, to: number] {
  const [least, most] = boundsOf(index);
  const [from = least, to = most] = numbersIn("view", 2);
  return to - from >= 1 && to > least && from < most ? [Math.max(from, least), Math.min(to, most)] : [least, most];
}

// Its two times, and its first and last row.
export function chosenRange(index: Index): number[] {
  const [from = 0, to = 0, first = 0, last = 0] = numbersIn("sum", 4);
  return from < to && first >= 0 && first <= last && last < index.rows.length ? [from, to, first, last] : [];
}

// The whole run has no setting, and so follows a job that grows.
export function viewOf(index: Index, from: number, to: number): Settings {
  const [least, most] = boundsOf(index);
  const length = Math.max(to - from, shortestView);
  const start = Math.round(Math.min(Math.max((from + to - length) / 2, least), most - length));
  return { view: length >= most - least ? "" : `${start},${start + Math.round(length)}` };
}

let zoomedAt = -Infinity;

// Back undoes a zoom, and all of one turn of the wheel.
export function zoom(index: Index, factor: number, around?: number, isGradual = false): void {
  const [from, to] = chosenView(index);
  const fixed = around ?? (from + to) / 2;
  const goesOn = isGradual && performance.now() - zoomedAt < 500;
  (goesOn ? choose : goTo)(viewOf(index, fixed - (fixed - from) * factor, fixed + (to - fixed) * factor));
  zoomedAt = isGradual ? performance.now() : -Infinity;
}

export function pan(index: Index, share: number): void {
  const [from, to] = chosenView(index);
  choose(viewOf(index, from + share * (to - from), to + share * (to - from)));
}

export function around(index: Index, item: Item, margin = 0.15): Settings {
  const extra = Math.max(item.end - item.start, 200) * margin;
  return viewOf(index, item.start - extra, item.end + extra);
}

function picking(index: Index, one: Item | SampleFrame): Settings {
  if ("sample" in one) return { pick: "", sample: `${one.row},${one.sample.start},${chainOf(one.frame).length}` };
  const state = index.states[one.kind.state];
  return { pick: `${one.row},${one.start},${one.end},${state ? keyOf(state) : 0}`, sample: "" };
}

// Brings a moment of a row into view, at the same zoom. Its rank joins the selected ones.
function revealing({ index, view, layout }: Scene, row: number, time?: number): Settings {
  const rank = index.rows[row]?.rank ?? 0;
  const [top, length] = [layout.top(row), view.to - view.from];
  const isCut = top < view.scroll || layout.top(row + 1) > view.scroll + view.height - view.top;
  const isAway = time !== undefined && (time < view.from || time > view.to);
  return {
    ...(!isRankSelected(rank) && { ranks: `${setting("ranks")},${rank}` }),
    ...(isCut && { top: String(top) }),
    ...(isAway && viewOf(index, time - length / 2, time + length / 2)),
  };
}

export function rangeOf({ layout, rows, view }: Scene, a: number, b: number): number[] {
  const summed = layout.rows.length <= maxSummedRows ? layout.rows : rows;
  const bounded = (time: number) => Math.round(Math.min(Math.max(time, view.from), view.to));
  return [bounded(Math.min(a, b)), bounded(Math.max(a, b)), summed[0] ?? 0, summed.at(-1) ?? 0];
}

const nearest = <T>(things: T[], distance: (thing: T) => number): T | undefined =>
  things.reduce<T | undefined>((best, one) => (best && distance(best) <= distance(one) ? best : one), undefined);
const distanceTo = (time: number) => (one: { start: number; end: number }) =>
  Math.max(one.start - time, time - one.end, 0);

// "summed" stands for states that are too short to tell apart.
export type Hit =
  { item: Item } | { sampleFrame: SampleFrame; streak: Streak } | { arrow: Arrow; far: Target } | "summed";

function hitInStacks(scene: Scene, row: number, top: number, time: number, near: number): Hit | undefined {
  const lane = Math.max(Math.floor((top - scene.layout.stacksTop(row)) / stackLaneHeight), 0);
  const streak = nearest(within(streaksOf(scene, row)[lane] ?? [], time - 3 * near, time + 3 * near), distanceTo(time));
  const samples = streak ? within(samplesIn(scene.pieces.get(bandOf(row)) ?? [], row), streak.start, streak.end) : [];
  const sample = nearest(samples, distanceTo(time));
  return streak && sample && { streak, sampleFrame: { row, sample, frame: streak.frame } };
}

function hitInRow(scene: Scene, x: number, y: number): Hit | undefined {
  const { layout, view } = scene;
  const top = y - view.top + view.scroll;
  const row = layout.rowAt(top);
  const time = timeAt(view, x);
  const near = timeAt(view, x + 2) - time;
  const end = layout.top(row) + layout.bodyHeight(row);
  if (top < end && top >= end - layout.stacksHeight(row)) return hitInStacks(scene, row, top, time, near);
  const lanes =
    scene.pieces
      .get(bandOf(row))
      ?.find((piece) => piece.to >= time)
      ?.tile.rows.get(row) ?? [];
  for (let number = lanes.length - 1; number >= 0; number--) {
    const [laneTop, height] = layout.lane(row, number);
    const lane = lanes[number];
    // The path is thin, so the gap below it counts too.
    const isThere =
      number === pathLane ? top >= end && top < layout.top(row + 1) : top >= laneTop && top <= laneTop + height;
    if (!lane || !isThere) continue;
    const items = within(lane.items, time - near, time + near).filter((item) => !scene.isHidden[item.kind.state]);
    const item = nearest(items, distanceTo(time));
    if (item) return { item };
    if (within(lane.cells, time - near, time + near).some((cell) => !scene.isHidden[cell.state])) return "summed";
  }
  return undefined;
}

// An arrow leads to its farther end.
function hitArrow(scene: Scene, x: number, y: number): Hit | undefined {
  const measured = [...(arrowsIn(scene) ?? []), ...scene.pickedArrows].map((arrow) => {
    const [[fromX, fromY], [toX, toY]] = endsOf(scene, arrow);
    const [wide, high] = [toX - fromX, toY - fromY];
    const along = Math.min(Math.max(((x - fromX) * wide + (y - fromY) * high) / (wide ** 2 + high ** 2 || 1), 0), 1);
    const distance = Math.hypot(fromX + along * wide - x, fromY + along * high - y);
    return { arrow, distance, far: along < 0.5 ? receiverOf(arrow) : senderOf(arrow) };
  });
  const best = nearest(measured, ({ distance }) => distance);
  return best && best.distance <= 3 ? best : undefined;
}

// Arrows lie over all but the calls that they join.
export function hit(scene: Scene, x: number, y: number): Hit | undefined {
  if (x < scene.view.left || y < scene.view.top) return undefined;
  const found = hitInRow(scene, x, y);
  const state = typeof found === "object" && "item" in found ? scene.index.states[found.item.kind.state] : undefined;
  return state?.subject === "mpi" ? found : (hitArrow(scene, x, y) ?? found);
}

// Where a file lacks the detail, it still goes to the place.
export async function follow(tiles: Tiles, scene: Scene, target: Target): Promise<void> {
  if (target.row < 0) return;
  const item = await itemAt(tiles, target);
  goTo({ ...(item ? picking(scene.index, item) : nothingPicked), ...revealing(scene, target.row, target.time) });
}

export function click(tiles: Tiles, scene: Scene, x: number, y: number): void {
  const found = hit(scene, x, y);
  if (!found) choose(nothingPicked);
  else if (found === "summed") zoom(scene.index, 1 / 16, timeAt(scene.view, x));
  else if ("far" in found) void follow(tiles, scene, found.far);
  else choose(picking(scene.index, "item" in found ? found.item : found.sampleFrame));
}

// In a very large job, those in view if they have a match, and else the next that have one.
function soughtBands({ found, layout, rows }: Scene): number[] {
  const bands = bandsOf(layout.rows).filter((band) => found?.bands.includes(band));
  if (bands.length <= maxSoughtBands) return bands;
  const inView = bandsOf(rows).filter((band) => bands.includes(band));
  const later = bands.filter((band) => band > bandOf(rows[0] ?? 0));
  return inView.length > 0 ? inView : [...later, ...bands].slice(0, maxSoughtBands);
}

// After the last comes the first again.
async function seekAround(
  tiles: Tiles,
  bands: number[],
  isWanted: (row: number, state: number) => boolean,
  since: Place,
  sign: number,
) {
  const [from, to] = boundsOf(tiles.index);
  const inBounds = (item: Item | undefined) => (item && item.start <= to && item.end >= from ? item : undefined);
  for (const place of [since, instantAt(sign > 0 ? from : to), instantAt(-sign * Infinity)]) {
    const item = inBounds(await seek(tiles, bands, isWanted, place, sign));
    if (item) return item;
  }
  return undefined;
}

// The next sample in which a sought function appears anew.
async function seekSample(tiles: Tiles, scene: Scene, rows: number[], sign: number): Promise<SampleFrame | undefined> {
  const { found, stacks, sampleFrame, view } = scene;
  const [from, to] = boundsOf(tiles.index);
  const frames = stacks.frames.map((frame) => chainOf(frame).find((one) => found?.functions.has(one.function)));
  const firsts: SampleFrame[] = [];
  for (const row of rows) {
    const samples = within((await tiles.load(bandOf(row), 0, 0))?.samples.get(row) ?? [], from, to);
    for (const [place, sample] of samples.entries()) {
      const frame = frames[sample.frame];
      if (frame && frame !== frames[samples[place - 1]?.frame ?? 0]) firsts.push({ row, sample, frame });
    }
  }
  firsts.sort((a, b) => sign * (a.sample.start - b.sample.start));
  const since = sampleFrame?.sample.start ?? (sign > 0 ? view.from - 1 : view.to);
  return firsts.find(({ sample }) => sign * (sample.start - since) > 0) ?? firsts[0];
}

async function seekMatch(tiles: Tiles, scene: Scene, sign: number, rows = scene.layout.rows) {
  const { found, isHidden, picked, view } = scene;
  const wanted = new Set(rows);
  const isWanted = (row: number, state: number) => wanted.has(row) && !isHidden[state] && found?.states[state] === true;
  const bands = soughtBands(scene).filter((band) => bandsOf(rows).includes(band));
  const item = await seekAround(tiles, bands, isWanted, picked ?? instantAt(sign > 0 ? view.from : view.to), sign);
  const near = rows.filter((row) => rows.length <= 256 || Math.abs(row - (scene.rows[0] ?? 0)) < 128);
  return item ?? (found?.functions.size ? await seekSample(tiles, scene, near, sign) : undefined);
}

// If no row in view has one.
export async function scrollToMatch(tiles: Tiles, scene: Scene): Promise<void> {
  if (!scene.found || scene.rows.length === scene.layout.rows.length) return;
  if (await seekMatch(tiles, scene, 1, scene.rows.slice(0, -1))) return;
  const match = await seekMatch(tiles, scene, 1);
  if (match) choose(revealing(scene, match.row));
}

// Along the critical path, to the next match of the search in any row, or else to the next state of one row.
export async function step(tiles: Tiles, scene: Scene, sign: number): Promise<void> {
  const { index, found, isHidden, picked, view } = scene;
  if (picked?.lane === pathLane && !found) return follow(tiles, scene, alongPath(picked, sign));
  const row = picked?.row ?? scene.sampleFrame?.row ?? scene.rows[0] ?? 0;
  const since = picked ?? instantAt(scene.sampleFrame?.sample.start ?? (sign > 0 ? view.from : view.to));
  const isWanted = (any: number, state: number) => any === row && !isHidden[state];
  const next = await (found ? seekMatch(tiles, scene, sign) : seekAround(tiles, [bandOf(row)], isWanted, since, sign));
  if (!next) return;
  const time =
    "sample" in next ? next.sample.start : next.end < view.from ? next.start : Math.max(next.start, view.from);
  const isTiny = "kind" in next && next.end > next.start && next.end - next.start < (view.to - view.from) / 300;
  const settings = { ...picking(index, next), ...revealing(scene, next.row, time) };
  if (isTiny) goTo({ ...settings, ...around(index, next, 8) });
  else choose(settings);
}

// What a row has at a time, or else the nearest that it has in view.
async function inRowAt(tiles: Tiles, scene: Scene, row: number, time: number): Promise<Item | SampleFrame | undefined> {
  const { view, isHidden, picked, sampleFrame, stacks } = scene;
  const tile = await finestAt(tiles, row, time);
  const sample = nearest(within(tile?.samples.get(row) ?? [], view.from, view.to), distanceTo(time));
  const frame = stacks.frames[sample?.frame ?? -1];
  const seen = sample && frame && scene.layout.stacksHeight(row) > 0 ? { row, sample, frame } : undefined;
  if (sampleFrame && seen) return seen;
  const there = tile ? itemsAt([{ tile, from: time, to: time }], row, time) : [];
  const isWanted = (any: number, state: number) => any === row && !isHidden[state];
  const item = nearest(
    there.filter(({ kind }) => isWanted(row, kind.state)),
    ({ lane }) => Math.abs(lane - (picked?.lane ?? 0)),
  );
  if (item) return item;
  const beside = await Promise.all([1, -1].map((sign) => seek(tiles, [bandOf(row)], isWanted, instantAt(time), sign)));
  const inView = beside.flatMap((one) => (one && one.end >= view.from && one.start <= view.to ? [one] : []));
  return nearest(inView, distanceTo(time)) ?? seen;
}

// The times in view stay as they are, so rows that have nothing there are passed over.
async function changeRow(tiles: Tiles, scene: Scene, sign: number): Promise<void> {
  const { layout, view, picked, sampleFrame } = scene;
  const { start = view.from, end = view.to } = picked ?? sampleFrame?.sample ?? {};
  const time = Math.min(Math.max((Math.max(start, view.from) + Math.min(end, view.to)) / 2, view.from), view.to);
  const own = picked?.row ?? sampleFrame?.row ?? (scene.rows[0] ?? 0) - sign;
  const rows = layout.rows.filter((row) => sign * (row - own) > 0).sort((a, b) => sign * (a - b));
  for (const row of rows.slice(0, 64)) {
    const next = await inRowAt(tiles, scene, row, time);
    if (next) return choose({ ...picking(scene.index, next), ...revealing(scene, row) });
  }
}

export function onKey(tiles: Tiles, scene: Scene, event: KeyboardEvent): void {
  const { index, picked, sampleFrame, view } = scene;
  const time = picked?.start ?? sampleFrame?.sample.start ?? -Infinity;
  const closer = () => zoom(index, 0.5, time > view.from && time < view.to ? time : undefined, event.repeat);
  const actions: Record<string, () => unknown> = {
    "+": closer,
    "=": closer,
    "-": () => zoom(index, 2, undefined, event.repeat),
    "0": () => goTo({ view: "" }),
    arrowleft: () => pan(index, -0.2),
    arrowright: () => pan(index, 0.2),
    arrowup: () => changeRow(tiles, scene, -1),
    arrowdown: () => changeRow(tiles, scene, 1),
    n: () => step(tiles, scene, 1),
    p: () => step(tiles, scene, -1),
    s: () => choose({ sum: rangeOf(scene, view.from, view.to).join() }),
  };
  const action = actions[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}
