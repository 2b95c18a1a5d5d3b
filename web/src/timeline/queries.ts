// Questions to the timeline that may need finer tiles than those in view.
import type { Region } from "./scope";
import {
  bandOf,
  bandsOf,
  children,
  firstNestedLane,
  type Item,
  keyOf,
  type Piece,
  type Sample,
  type Tile,
  type Tiles,
  within,
} from "./tiles";

// A row's nested items at a time, the outermost first, as far as they are listed singly.
export function itemsAt(pieces: Piece[], row: number, time: number): Item[] {
  const lanes = pieces.find((piece) => piece.from <= time && time <= piece.to)?.tile.rows.get(row) ?? [];
  return lanes.slice(firstNestedLane).flatMap((lane) => within(lane?.items ?? [], time, time).slice(-1));
}

const childAt = (tile: Tile, time: number) =>
  tile.place * children +
  Math.min(Math.max(Math.floor(((time - tile.from) / (tile.to - tile.from)) * children), 0), children - 1);

export async function finestAt(tiles: Tiles, row: number, time: number): Promise<Tile | undefined> {
  let tile = await tiles.load(bandOf(row), 0, 0);
  for (
    let finer = tile;
    finer;
    finer = finer.isSummed ? await tiles.load(finer.band, finer.level + 1, childAt(finer, time)) : undefined
  )
    tile = finer;
  return tile;
}

// The item that is most like one of an earlier update, and those that hold it. Each update knows the clocks a little
// better, which moves all times slightly, and what was unfinished has grown.
export async function locate(
  tiles: Tiles,
  row: number,
  start: number,
  end: number,
  isMeant: (state: number) => boolean,
): Promise<Item[]> {
  const slack = 1e6;
  const unlikeness = (item: Item) =>
    Math.abs(item.start - start) + Math.min(100 * Math.abs(item.end - item.start - (end - start)), slack);
  for (let tile = await tiles.load(bandOf(row), 0, 0); tile; ) {
    const near = (tile.rows.get(row) ?? []).flatMap((lane) => within(lane?.items ?? [], start - slack, start + slack));
    const item = near
      .filter((one) => isMeant(one.kind.state) && Math.abs(one.start - start) <= slack)
      .reduce<Item | undefined>((best, one) => (best && unlikeness(best) < unlikeness(one) ? best : one), undefined);
    const needsFiner: boolean = tile.isSummed && !(item && unlikeness(item) === 0);
    tile = needsFiner ? await tiles.load(tile.band, tile.level + 1, childAt(tile, start)) : undefined;
    if (tile || !item) continue;
    const holds = (one: Item) =>
      one.lane >= firstNestedLane && one.lane < item.lane && one.start <= item.start && one.end >= item.end;
    return [item, ...near.filter(holds).reverse()];
  }
  return [];
}

// Things that start together are in the order of their rows and lanes.
export interface Place {
  start: number;
  row: number;
  lane: number;
}
const order = (a: Place, b: Place) => a.start - b.start || a.row - b.row || a.lane - b.lane;
export const instantAt = (start: number): Place => ({ start, row: -1, lane: 0 });

// The wanted item that comes next after `since`, or with a sign of -1 before it.
export async function seek(
  tiles: Tiles,
  bands: number[],
  isWanted: (row: number, state: number) => boolean,
  since: Place,
  sign: number,
): Promise<Item | undefined> {
  let best: Item | undefined;
  const visit = async (tile: Tile | undefined): Promise<void> => {
    if (!tile) return;
    const promising = new Set<number>();
    const length = (tile.to - tile.from) / children;
    for (const [row, lanes] of tile.rows) {
      for (const lane of lanes.slice(firstNestedLane)) {
        for (const item of lane?.items ?? [])
          if (
            sign * order(item, since) > 0 &&
            (!best || sign * order(item, best) < 0) &&
            isWanted(row, item.kind.state)
          )
            best = item;
        for (const cell of lane?.cells ?? [])
          if ((sign > 0 ? cell.end > since.start : cell.start <= since.start) && isWanted(row, cell.state))
            promising.add(Math.floor((cell.start + tile.bin / 2 - tile.from) / length));
      }
    }
    for (const child of [...promising].sort((a, b) => sign * (a - b)))
      if (!best || sign * (tile.from + (sign > 0 ? child : child + 1) * length - best.start) <= 0)
        await visit(await tiles.load(tile.band, tile.level + 1, tile.place * children + child));
  };
  for (const band of bands) await visit(await tiles.load(band, 0, 0));
  return best;
}

export interface Sum {
  calls: number;
  earlier: number; // those that had begun before the range
  busy: number;
  wait: number;
  unknown: number; // calls whose waiting is not known
  isEstimate: boolean;
}

// When a row was in a region. Where its calls are only summed, that is a share of a bin.
interface Period {
  start: number;
  end: number;
  share: number;
}

export function periodsIn(tile: Tile, row: number, { states }: Region, from: number, to: number): Period[] {
  return (tile.rows.get(row) ?? []).flatMap((lane) => [
    ...within(lane?.items ?? [], from, to).flatMap(({ start, end, kind }) =>
      states.has(kind.state) ? [{ start, end, share: 1 }] : [],
    ),
    ...within(lane?.cells ?? [], from, to).flatMap(({ start, end, state, busy }) =>
      states.has(state) ? [{ start, end, share: Math.min(busy / tile.bin, 0.999) }] : [],
    ),
  ]);
}

// By state, and the samples. Finer tiles are needed only at the two ends and for a region's short calls, and what an
// end still cuts there is shared out by length.
export async function sumOver(tiles: Tiles, rows: number[], from: number, to: number, region?: Region) {
  const sums = new Map<number, Sum>();
  const samples: Sample[] = [];
  const { states } = tiles.index;
  const outermost = new Map(states.flatMap((state, number) => (state.isInner ? [] : [[keyOf(state), number]])));
  const summedAs = states.map((state, number) => (state.isInner ? (outermost.get(keyOf(state)) ?? number) : number));
  const add = (own: number, some: Omit<Sum, "isEstimate">, share: number, isEstimate: boolean) => {
    const state = summedAs[own] ?? own;
    const sum = sums.get(state) ?? { calls: 0, earlier: 0, busy: 0, wait: 0, unknown: 0, isEstimate };
    sums.set(state, sum);
    sum.calls += share * some.calls;
    sum.earlier += some.earlier;
    sum.isEstimate ||= isEstimate;
    if (state !== own) return;
    sum.busy += share * some.busy;
    sum.wait += share * some.wait;
    sum.unknown += share * some.unknown;
  };
  const addItem = (item: Item, start: number, end: number, period: Period) => {
    const inside = (until: number) => Math.max(Math.min(until, end) - Math.max(item.start, start), 0);
    const startsHere = item.start >= start && (item.start < end || end === tiles.index.to);
    const share = inside(item.end) / (item.end - item.start || 1);
    if (!startsHere && share === 0) return;
    const isMany = item.kind.form === "many";
    const isCut = isMany && (item.start < Math.max(from, period.start) || item.end > Math.min(to, period.end));
    const calls = isMany ? share * item.value : Number(startsHere);
    const wait = isMany ? share * Math.max(item.wait, 0) : inside(item.start + item.wait);
    const unknown = item.wait < 0 ? Math.max(calls, 1e-3) : 0;
    const earlier = Number(!isMany && !startsHere && start === from);
    const some = { calls: isMany && !isCut ? Number(startsHere) * item.value : calls, earlier, wait, unknown };
    add(item.kind.state, { ...some, busy: share * item.busy }, period.share, isCut || period.share < 1);
  };
  const periodsOf = (tile: Tile, row: number, start: number, end: number) =>
    region?.states.size ? periodsIn(tile, row, region, start, end) : [{ start: from, end: to, share: 1 }];
  const addPart = (tile: Tile, row: number, least: number, most: number) => {
    for (const period of periodsOf(tile, row, least, most)) {
      const [start, end] = [Math.max(period.start, least), Math.min(period.end, most)];
      for (const lane of start < end ? (tile.rows.get(row) ?? []) : []) {
        for (const item of within(lane?.items ?? [], start, end)) addItem(item, start, end, period);
        for (const cell of within(lane?.cells ?? [], start, end)) {
          const part = (Math.min(cell.end, end) - Math.max(cell.start, start)) / tile.bin;
          const share = region?.states.has(cell.state) ? part : part * period.share;
          if (part > 1e-3) add(cell.state, { ...cell, earlier: 0 }, share, share < 0.999);
        }
      }
      for (const sample of within(tile.samples.get(row) ?? [], start, end))
        if (sample.start < end && (!region || region.states.size > 0 || region.frames.has(sample.frame)))
          samples.push({ ...sample, weight: period.share * sample.weight });
    }
  };
  let patience = 64; // tiles, for a region
  const visit = async (tile: Tile | undefined, own: number[]): Promise<void> => {
    const parts = tile?.isSummed ? children : 1;
    for (let child = 0; tile && child < parts; child++) {
      const [start = 0, end = 0] = [child, child + 1].map((edge) => tile.from + (edge * (tile.to - tile.from)) / parts);
      if (end <= from || start >= to) continue;
      const isBlurred = (row: number) => periodsOf(tile, row, start, end).some(({ share }) => share < 1);
      const needsFiner = tile.isSummed && (start < from || end > to || (own.some(isBlurred) && patience-- > 0));
      const finer = needsFiner && (await tiles.load(tile.band, tile.level + 1, tile.place * children + child));
      if (finer) await visit(finer, own);
      else for (const row of own) addPart(tile, row, Math.max(start, from), Math.min(end, to));
    }
  };
  for (const band of bandsOf(rows))
    await visit(
      await tiles.load(band, 0, 0),
      rows.filter((row) => bandOf(row) === band),
    );
  return { sums, samples };
}
