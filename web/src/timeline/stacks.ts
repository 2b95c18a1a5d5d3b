// The sampled call stacks. A sample tells of one instant, so a frame reaches only from a sample to the next that has it.
import { nthColour, placeOf, themed } from "../colours";
import type { Scene } from "./painting";
import { bandOf, firstNestedLane, type Index, type Kind, type Piece, type Sample, type Sampled, within } from "./tiles";

export interface Frame {
  number: number;
  parent: Frame | undefined;
  function: Sampled;
  share: number; // of all samples, with its callees
  self: number;
  callsMpi: boolean;
}

export const labelOf = (own: Sampled): string => own.label || own.name;
const isMpi = (own: Sampled) => !own.module && /^(MPI_|mpi4py)/.test(own.name);

export function chainOf(frame: Frame | undefined): Frame[] {
  const chain: Frame[] = [];
  for (let one = frame; one?.parent; one = one.parent) chain.push(one);
  return chain.reverse();
}

export class Stacks {
  readonly frames: Frame[];
  readonly heaviest: Sampled[]; // by their own samples, but for MPI's and stand-ins
  private readonly leadingTo = new Map<string, Set<Frame>>();

  constructor({ functions, callers, called, shares }: Index["stacks"]) {
    const nothing = { name: "", label: "", module: "", language: "" };
    this.frames = [{ number: 0, parent: undefined, function: nothing, share: 1, self: 0, callsMpi: false }];
    for (const [place, back] of callers.entries()) {
      const [parent, share] = [this.frames[place + 1 - back] as Frame, (shares[place] ?? 0) / 1e5];
      const own = functions[called[place] ?? 0] ?? nothing;
      this.frames.push({ number: place + 1, parent, function: own, share, self: share, callsMpi: false });
      parent.self -= share;
      if (isMpi(own)) for (const outer of chainOf(parent)) outer.callsMpi = true;
    }
    const selves = new Map<Sampled, number>();
    for (const frame of this.frames.slice(1))
      selves.set(frame.function, (selves.get(frame.function) ?? 0) + frame.self);
    const sorted = [...selves]
      .filter(([own]) => !isMpi(own) && !labelOf(own).startsWith("("))
      .sort(([, a], [, b]) => b - a);
    this.heaviest = sorted.map(([own]) => own);
    // So the heaviest differ in colour.
    for (const own of this.heaviest) placeOf("function", labelOf(own));
  }

  // Whether a call of MPI or of the system by `caller` can lie below a frame. The caller may never have been sampled.
  mayCall(frame: Frame, caller: string): boolean {
    const own = () => this.frames.filter((one) => caller && one.function.name === caller);
    const leading = this.leadingTo.get(caller) ?? new Set(own().flatMap(chainOf));
    this.leadingTo.set(caller, leading);
    return leading.size > 0 ? leading.has(frame) : frame.callsMpi;
  }

  // Which frames of each stack get a lane. As far as is needed, those go that have nearly all their caller's samples,
  // since they say the same. The innermost always stays.
  abridged(lanes: number): { depth: number; of: (frame: number) => Frame[] } {
    let tells = (_: Frame) => true;
    let depth = 0;
    for (const most of [2, 0.99, 0.9, 0.7, 0.5]) {
      tells = (frame) => frame.share <= most * (frame.parent?.share ?? 0) || most > 1;
      const depths = [0];
      let fitting = 0;
      depth = 0;
      for (const frame of this.frames.slice(1)) {
        const outer = depths[frame.parent?.number ?? 0] ?? 0;
        depths.push(outer + Number(tells(frame)));
        if (outer < lanes) fitting += frame.self;
        if (frame.self >= 0.001 || lanes >= wholeLanes) depth = Math.max(depth, outer + 1);
      }
      if (fitting > 0.9) break;
    }
    depth = Math.min(Math.max(depth, 1), lanes);
    const known = new Map<number, Frame[]>();
    const of = (number: number) => {
      const frame = this.frames[number] as Frame;
      if (!known.has(number))
        known.set(number, [
          ...chainOf(frame.parent)
            .filter(tells)
            .slice(0, depth - 1),
          frame,
        ]);
      return known.get(number) ?? [];
    };
    return { depth, of };
  }
}

export const wholeLanes = 64;
export const farApart = 16; // pixels between samples

export const colourOfFunction = (own: Sampled): string =>
  isMpi(own) || labelOf(own).startsWith("(") ? themed("other") : nthColour(placeOf("function", labelOf(own)));

// Samples in a row that have one frame.
export interface Streak {
  frame: Frame;
  start: number;
  end: number;
  count: number;
  weight: number;
}

// With those just outside, to which a streak may reach.
export function samplesIn(pieces: Piece[], row: number): Sample[] {
  const margin = 1e8 + ((pieces.at(-1)?.to ?? 0) - (pieces[0]?.from ?? 0)) / 50;
  return pieces.flatMap(({ tile, from, to }, place) =>
    within(
      tile.samples.get(row) ?? [],
      from - (place === 0 ? margin : 0),
      to + (place === pieces.length - 1 ? margin : 0),
    ),
  );
}

// By lane. Where it would be seen, a streak ends at a time without samples, at a logged call that its frame did not
// make, and at the edge of a logged call of its own function.
export function streaksOf(scene: Scene, row: number): Streak[][] {
  const { index, view, stacks } = scene;
  const pieces = scene.pieces.get(bandOf(row)) ?? [];
  const pixel = (view.to - view.from) / (view.width - view.left);
  const edgesIn = (from: number, to: number) =>
    (pieces.find((piece) => piece.to >= from) ?? pieces.at(-1))?.tile.rows
      .get(row)
      ?.slice(firstNestedLane)
      .flatMap((lane) => within(lane?.items ?? [], from, to))
      .filter(
        ({ start, end }) => (start > from || end < to) && (end - start >= 2 * pixel || to - from > farApart * pixel),
      );
  const ends = (frame: Frame, { state, caller }: Kind) => {
    const { name, subject = "" } = index.states[state] ?? {};
    return name === frame.function.name || (/^(mpi|blocked)/.test(subject) && !stacks.mayCall(frame, caller));
  };
  const lanes: Streak[][] = [];
  let [before, earlier] = [-Infinity, [] as Frame[]];
  for (const { start: time, weight, frame } of samplesIn(pieces, row)) {
    const isSeen = time - before > 3 * pixel;
    const isParted = isSeen && (!index.stacks.weighsTime || time - before > 3 * weight);
    const kinds = [...new Set(isSeen && !isParted ? edgesIn(before, time)?.map(({ kind }) => kind) : [])];
    const frames = scene.framesOf(frame);
    let goesOn = !isParted;
    for (const [lane, one] of frames.entries()) {
      lanes[lane] ??= [];
      const last = lanes[lane].at(-1);
      goesOn &&= earlier[lane] === one && !kinds.some((kind) => ends(one, kind));
      if (last && goesOn) {
        last.end = time;
        last.count++;
        last.weight += weight;
      } else lanes[lane].push({ frame: one, start: time, end: time, count: 1, weight });
    }
    [before, earlier] = [time, frames];
  }
  return lanes;
}
