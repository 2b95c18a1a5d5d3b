// The timeline's data, at several levels of detail. src/report/web/tiles.hpp describes it. Times are nanoseconds.
import { hashOf } from "../colours";
import { loadBytes } from "../loading";

const bandRows = 16;
export const children = 4;
const bins = 1024;
const maxCachedBytes = 300e6;

export const pathLane = 0;
export const summedLane = 1;
export const firstNestedLane = 2;

export interface Thread {
  world: number | null;
  rank: number;
  thread: number;
  gpu: number | null; // for a stream
  stream: number | null; // -1 stands for all further ones
  child: string | null;
  node: string;
  from: number;
  to: number;
  isSampled: boolean;
  depth: number;
}

export interface Kind {
  state: number;
  caller: string;
  file: string;
  line: number;
  path: string;
  form: "single" | "many" | "unfinished";
}

export interface Sampled {
  name: string;
  label: string; // what is shown instead, for a function without a name
  module: string;
  language: string;
}

export interface Index {
  asOf: number;
  from: number;
  to: number;
  rows: Thread[];
  // One that `isInner` lies inside a state of the same name, whose time includes its own.
  states: { name: string; subject: string; colour: string; isInner: boolean; calls: number; bands: number[] }[];
  kinds: Kind[];
  // The frames from number 1 on: how far back its caller is, its function, and its share of 100,000.
  stacks: {
    functions: Sampled[];
    callers: number[];
    called: number[];
    shares: number[];
    weighsTime: boolean; // else a counter's events
    lacksRanks: boolean;
  };
  // When so many steps were done, for some of them.
  steps: { done: number[]; times: number[]; areExact: boolean[] };
  unplacedBlocked: number;
  shortest: number;
  isThinned: boolean;
  isExcerpt: boolean;
  tiles: string[] | null;
  isComplete: boolean;
}

export interface Item {
  row: number;
  lane: number;
  kind: Kind;
  start: number;
  end: number;
  busy: number;
  wait: number; // negative if it is not known
  peer: number; // a rank; on the critical path, the row that it goes on to
  tag: number; // on the critical path, the row that it comes from
  value: number; // of many calls, their number; else one more than the bytes, or 0
}

// The short items of one state in one bin.
export interface Cell {
  state: number;
  start: number;
  end: number;
  calls: number;
  busy: number;
  wait: number;
  unknown: number; // calls whose waiting is not known
}

export interface Arrow {
  from: number;
  to: number;
  sent: number;
  received: number;
}

// It starts and ends at its instant. In a summed tile it may stand for its neighbours too.
export interface Sample {
  start: number;
  end: number;
  weight: number;
  frame: number;
}

interface Lane {
  items: Item[];
  cells: Cell[];
}

export interface Tile {
  band: number;
  level: number;
  place: number;
  from: number;
  to: number;
  bin: number;
  isSummed: boolean;
  rows: Map<number, (Lane | undefined)[]>;
  arrows: Arrow[] | undefined; // nothing if there are too many
  samples: Map<number, Sample[]>; // by row
  bytes: number;
}

// A range of time, and the tile from which to take it.
export interface Piece {
  tile: Tile;
  from: number;
  to: number;
}

// Of things that are in order, those that reach from `from` to `to`.
export function within<T extends { start: number; end: number }>(things: T[], from: number, to: number): T[] {
  const firstWith = (isPast: (thing: T) => boolean) => {
    let [low, high] = [0, things.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isPast(things[middle] as T)) high = middle;
      else low = middle + 1;
    }
    return low;
  };
  return things.slice(
    firstWith((thing) => thing.end >= from),
    firstWith((thing) => thing.start > to),
  );
}

class Reader {
  private at = 2;

  constructor(private readonly bytes: Uint8Array) {}

  // Times need more than the 32 bits of JavaScript's shifts.
  private next(): number {
    let byte = this.bytes[this.at++] ?? 0;
    const isNegative = byte & 1;
    let number = (byte & 127) >> 1;
    for (let scale = 64; byte > 127; scale *= 128) {
      byte = this.bytes[this.at++] ?? 0;
      number += (byte & 127) * scale;
    }
    return isNegative ? -number - 1 : number;
  }

  // Calls `visit` for each row, with a way to read its columns.
  rows(width: number, visit: (column: (place: number) => number) => void): number {
    const count = this.next();
    const numbers = new Float64Array(count * width);
    for (let i = 0; i < numbers.length; i++) numbers[i] = this.next();
    let row = 0;
    const column = (place: number) => numbers[place * count + row] ?? 0;
    for (; row < count; row++) visit(column);
    return count;
  }
}

function decode(bytes: Uint8Array, index: Index, band: number, level: number, place: number): Tile {
  const length = (index.to - index.from) / children ** level;
  const from = index.from + length * place;
  const bin = length / bins;
  const rows: Tile["rows"] = new Map();
  const laneAt = (row: number, number: number) => {
    let lanes = rows.get(row);
    if (!lanes) {
      lanes = [];
      rows.set(row, lanes);
    }
    lanes[number] ??= { items: [], cells: [] };
    return lanes[number];
  };
  const reader = new Reader(bytes);
  let end = 0;
  let count = reader.rows(10, (at) => {
    const start = end + at(3);
    end = start + at(4);
    const kind = index.kinds[at(2)] as Kind;
    const item = {
      row: at(0),
      lane: at(1),
      kind,
      start,
      end,
      busy: Math.max(at(4) - at(5), 0),
      wait: at(6),
      peer: at(7),
      tag: at(8),
      value: at(9),
    };
    laneAt(item.row, item.lane).items.push(item);
  });
  let number = 0;
  count += reader.rows(8, (at) => {
    number += at(3);
    const start = from + number * bin;
    laneAt(at(0), at(1)).cells.push({
      state: at(2),
      start,
      end: start + bin,
      calls: at(4),
      busy: at(5),
      wait: at(6),
      unknown: at(7),
    });
  });
  const arrows: Arrow[] = [];
  let received = 0;
  count += reader.rows(4, (at) => {
    received += at(2);
    arrows.push({ from: at(0), to: at(1), sent: received - at(3), received });
  });
  const samples: Tile["samples"] = new Map();
  let time = 0;
  count += reader.rows(4, (at) => {
    time += 1000 * at(1);
    const sample = { start: time, end: time, weight: at(2) * (index.stacks.weighsTime ? 1000 : 1), frame: at(3) };
    if (!samples.get(at(0))?.push(sample)) samples.set(at(0), [sample]);
  });
  return {
    band,
    level,
    place,
    from,
    to: from + length,
    bin,
    isSummed: bytes[0] === 1,
    rows,
    arrows: bytes[1] ? arrows : undefined,
    samples,
    bytes: 100 * count,
  };
}

export class Tiles {
  onArrival = () => {};
  private readonly offered: Set<string> | undefined;
  private readonly loaded = new Map<string, Tile>(); // the longest unused first
  private readonly loading = new Map<string, Promise<Tile | undefined>>();
  private readonly failed = new Set<string>();

  constructor(
    readonly name: string,
    readonly index: Index,
  ) {
    this.offered = index.tiles ? new Set(index.tiles) : undefined;
  }

  get isBusy(): boolean {
    return this.loading.size > 0;
  }

  has(band: number, level: number, place: number): boolean {
    const key = `${band}-${level}-${place}`;
    return (this.offered?.has(key) ?? true) && !this.failed.has(key);
  }

  load(band: number, level: number, place: number): Promise<Tile | undefined> {
    const key = `${band}-${level}-${place}`;
    if (this.loaded.has(key) || !this.has(band, level, place)) return Promise.resolve(this.loaded.get(key));
    const coming =
      this.loading.get(key) ??
      loadBytes(`${this.name}-${key}`)
        .then((bytes) => this.keep(key, decode(bytes, this.index, band, level, place)))
        .catch(() => {
          this.failed.add(key);
          setTimeout(() => this.failed.delete(key), 5000);
          return undefined;
        })
        .finally(() => {
          this.loading.delete(key);
          this.onArrival();
        });
    this.loading.set(key, coming);
    return coming;
  }

  // The best that is here for a band and a range, with bins of `finest` if possible. What is lacking is sent for.
  cover(band: number, from: number, to: number, finest: number): Piece[] {
    const pieces: Piece[] = [];
    const descend = (tile: Tile) => {
      const clipped = (start: number, end: number) => ({ tile, from: Math.max(start, from), to: Math.min(end, to) });
      if (!tile.isSummed || tile.bin <= finest) {
        pieces.push(clipped(tile.from, tile.to));
        return;
      }
      const length = (tile.to - tile.from) / children;
      for (let child = 0; child < children; child++) {
        const piece = clipped(tile.from + child * length, tile.from + (child + 1) * length);
        if (piece.from >= piece.to) continue;
        const finer = this.take(band, tile.level + 1, tile.place * children + child);
        if (finer) descend(finer);
        else pieces.push(piece);
      }
    };
    const root = this.take(band, 0, 0);
    if (root) descend(root);
    return pieces;
  }

  private take(band: number, level: number, place: number): Tile | undefined {
    const key = `${band}-${level}-${place}`;
    const tile = this.loaded.get(key);
    if (tile && this.loaded.delete(key)) this.loaded.set(key, tile);
    else void this.load(band, level, place);
    return tile;
  }

  private keep(key: string, tile: Tile): Tile {
    const minKept = 80; // more than one view needs
    this.loaded.set(key, tile);
    let bytes = [...this.loaded.values()].reduce((sum, one) => sum + one.bytes, 0);
    for (const [oldKey, old] of this.loaded) {
      if (bytes <= maxCachedBytes || this.loaded.size <= minKept) break;
      bytes -= old.bytes;
      this.loaded.delete(oldKey);
    }
    return tile;
  }
}

// States are numbered anew by each update, so the address knows them by this.
export const keyOf = (state: Index["states"][number]): string => String(hashOf(`${state.subject} ${state.name}`));

export const bandOf = (row: number): number => Math.floor(row / bandRows);

export const bandsOf = (rows: number[]): number[] => [...new Set(rows.map(bandOf))];

export function formatThread(thread: Thread | undefined, isBrief = false): string {
  if (!thread) return "";
  const rank = `${thread.world === null ? "" : `World ${thread.world}, `}Rank ${thread.rank}`;
  const stream =
    thread.gpu !== null && `GPU ${thread.gpu}, ${thread.stream === -1 ? "other streams" : `stream ${thread.stream}`}`;
  const inner = [thread.child, thread.thread > 0 && `thread ${thread.thread}`, stream].filter(Boolean).join(", ");
  if (isBrief) return inner ? `${thread.rank}: ${inner}` : rank.replace(/^World (\d+), Rank /, "Rank $1.");
  return inner ? `${rank}, ${inner}` : rank;
}
