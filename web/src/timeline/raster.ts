// States and samples go straight into pixels, since there may be a million of them. Where several states share a column
// of pixels, each gets its share of the lane's height.
import { channels, inkOn, themed } from "../colours";
import { stackLaneHeight, ticksHeight } from "./layout";
import type { Scene } from "./painting";
import { colourOfFunction, farApart, labelOf, samplesIn, streaksOf } from "./stacks";
import { bandOf, type Piece, pathLane, type Sampled, within } from "./tiles";

const narrowest = 3;
const notFound = 0.45; // how far such a state fades

export interface Label {
  name: string;
  left: number;
  right: number;
  y: number;
  ink: string;
}

export function pixelOf(colour: string, towards = colour, part = 0): number {
  const other = channels(towards);
  const [red = 0, green = 0, blue = 0] = channels(colour).map((own, i) =>
    Math.round(own + part * ((other[i] ?? 0) - own)),
  );
  return (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;
}

interface Paint {
  plain: number;
  waiting: [number, number];
}

export class Raster {
  readonly image: ImageData;
  readonly labels: Label[] = [];
  private readonly pixels: Uint32Array;
  private readonly paints: Paint[];
  private readonly shares = new Map<number, Float32Array>(); // by twice the state, plus 1 unless it is waiting
  private readonly spare: Float32Array[] = [];
  private readonly ofFunctions = new Map<Sampled, Map<number, number>>(); // by fading
  private readonly faint = themed("faint");
  private readonly paper = themed("card");
  private readonly width: number;
  private readonly scale: number;

  constructor(private readonly scene: Scene) {
    const { view, colours, found } = scene;
    this.width = view.width - view.left;
    this.scale = this.width / (view.to - view.from);
    this.image = new ImageData(this.width, view.height - view.top);
    this.pixels = new Uint32Array(this.image.data.buffer);
    const [paper, waiting] = [this.paper, themed("waiting")];
    this.paints = colours.map((colour, state) => {
      const fading = found && !found.states[state] ? notFound : 0;
      return {
        plain: pixelOf(colour, paper, fading),
        waiting: [pixelOf(waiting, paper, fading), pixelOf(waiting, paper, 0.3 + 0.7 * fading)],
      };
    });
  }

  paintRow(row: number, ground: number, stacksGround: number): void {
    const { layout, view, index, pieces, found } = this.scene;
    const thread = index.rows[row];
    if (!thread) return;
    const own = pieces.get(bandOf(row)) ?? [];
    if (own.length > 0)
      this.fill(this.x(thread.from), this.x(thread.to), layout.top(row) - view.scroll, layout.bodyHeight(row), ground);
    // In a flat row, what is sought goes on top of what it holds.
    for (const only of layout.isFlat && found ? [undefined, found.states] : [undefined]) {
      for (let lane = 0; lane < thread.depth + 2; lane++) {
        const [top, height] = layout.lane(row, lane);
        for (const piece of own) this.paintPiece(piece, row, lane, top - view.scroll, height, only);
        this.paintShares(top - view.scroll, height);
      }
    }
    if (layout.stacksHeight(row) === 0) return;
    const top = layout.stacksTop(row) - view.scroll;
    this.fill(this.x(thread.from), this.x(thread.to), top - ticksHeight, layout.stacksHeight(row), stacksGround);
    this.paintStacks(row, top);
  }

  // Samples that can be told apart are marks, and what lies between two with the same frame is paler.
  private paintStacks(row: number, top: number): void {
    const { pieces, index, found, view } = this.scene;
    const samples = samplesIn(pieces.get(bandOf(row)) ?? [], row);
    const reach = (weight: number) =>
      Math.min(Math.max(index.stacks.weighsTime ? (weight * this.scale) / 2 : 1, 0.5), 2);
    const [ink, faint] = [themed("ink"), this.faint];
    const tick = pixelOf(faint, this.paper, 0.25);
    const inView = within(samples, view.from, view.to);
    const gaps = inView.map(({ start }, i) => (start - (inView[i - 1]?.start ?? -Infinity)) * this.scale);
    const areMostOver = (pixels: number) => gaps.filter((gap) => gap > pixels).length >= 0.7 * gaps.length;
    const areApart = areMostOver(farApart);
    for (const { start } of areMostOver(4) ? inView : [])
      this.fill(this.x(start) - 1, this.x(start) + 1, top - ticksHeight + 1, ticksHeight - 2, tick);
    for (const [lane, streaks] of streaksOf(this.scene, row).entries()) {
      const y = top + lane * stackLaneHeight;
      for (const [place, { frame, start, end, count, weight }] of streaks.entries()) {
        const [left, right] = [this.x(start) - reach(weight / count), this.x(end) + reach(weight / count)];
        const fading = !found ? (areApart ? 0.25 : 0.45) : found.functions.has(frame.function) ? 0 : 0.78;
        const mark = this.pixelFor(frame.function, fading);
        const between = this.pixelFor(frame.function, (1 + fading) / 2);
        this.fill(left + Number(right - left > 26), right, y, stackLaneHeight - 1, areApart ? between : mark);
        for (const sample of areApart ? within(samples, start, end) : [])
          this.fill(this.x(sample.start) - 1.5, this.x(sample.start) + 1.5, y, stackLaneHeight - 1, mark);
        const isInside = Math.min(right, this.width) - Math.max(left, 0) > 40;
        const free = Math.min(isInside ? right : this.x(streaks[place + 1]?.start ?? Infinity), this.width);
        const from = Math.max(isInside ? left : right, 0);
        if (free - from > 40 && right > 0 && (isInside || areApart))
          this.labels.push({
            name: labelOf(frame.function),
            left: from,
            right: free,
            y: y + 7,
            ink: isInside ? ink : faint,
          });
      }
    }
  }

  private pixelFor(own: Sampled, fading: number): number {
    const known = this.ofFunctions.get(own) ?? new Map<number, number>();
    this.ofFunctions.set(own, known);
    if (!known.has(fading)) known.set(fading, pixelOf(colourOfFunction(own), this.paper, fading));
    return known.get(fading) ?? 0;
  }

  private x(time: number): number {
    return (time - this.scene.view.from) * this.scale;
  }

  private fill(left: number, right: number, top: number, height: number, pixel: number, stripe = pixel): void {
    const [first, end] = [Math.max(Math.round(left), 0), Math.min(Math.round(right), this.width)];
    for (let y = Math.max(top, 0); y < Math.min(top + height, this.image.height); y++)
      for (let x = first; x < end; x++) this.pixels[y * this.width + x] = (x + y) % 7 < 2 ? stripe : pixel;
  }

  private paintPiece(
    { tile, from, to }: Piece,
    row: number,
    number: number,
    top: number,
    height: number,
    only?: boolean[],
  ): void {
    const lane = tile.rows.get(row)?.[number];
    if (!lane) return;
    const { found, colours, view, index } = this.scene;
    const isHidden = only ? this.scene.isHidden.map((is, state) => is || !only[state]) : this.scene.isHidden;
    const [least, most] = [this.x(from), this.x(to)];
    for (const cell of within(lane.cells, from, to)) {
      if (isHidden[cell.state]) continue;
      const left = Math.max(this.x(cell.start), least);
      const right = Math.min(this.x(cell.end), most);
      if (cell.wait > 0) this.share(2 * cell.state, left, right, cell.wait / tile.bin);
      this.share(2 * cell.state + 1, left, right, (cell.busy - cell.wait) / tile.bin);
    }
    for (const item of within(lane.items, from, to)) {
      const state = item.kind.state;
      const paint = this.paints[state];
      if (isHidden[state] || !paint) continue;
      const length = item.end - item.start;
      const wait = Math.max(item.wait, 0);
      const left = Math.max(this.x(item.start), least);
      const right = Math.min(this.x(item.end), most);
      if (length === 0) {
        this.fill(left - 1, left + 1, top, height, paint.plain);
      } else if (length * this.scale < narrowest || item.kind.form === "many") {
        if (wait > 0) this.share(2 * state, left, right, wait / length);
        this.share(2 * state + 1, left, right, (item.busy - wait) / length);
      } else {
        const end = Math.min(this.x(item.end) - (number === pathLane ? 0 : 1), most);
        const waited = Math.min(this.x(item.start + wait), end);
        this.fill(left, end, top, height, paint.plain);
        this.fill(left, waited, top, height, ...paint.waiting);
        const shown = [Math.max(this.x(item.start), 0), Math.min(this.x(item.end), this.width)] as const;
        const isFirstPiece = item.start >= from || from <= view.from;
        if (height < 13 || shown[1] - shown[0] < 26 || !isFirstPiece) continue;
        const isFaded = found && !found.states[state];
        const ink = isFaded ? this.faint : waited - shown[0] > 18 ? "#ffffff" : inkOn(colours[state] ?? "");
        this.labels.push({
          name: index.states[state]?.name ?? "",
          left: shown[0],
          right: shown[1],
          y: top + Math.min(height / 2, 11),
          ink,
        });
      }
    }
  }

  private share(slot: number, left: number, right: number, density: number): void {
    let shares = this.shares.get(slot);
    if (!shares) {
      shares = this.spare.pop() ?? new Float32Array(this.width);
      this.shares.set(slot, shares);
    }
    for (let x = Math.max(Math.floor(left), 0); x < right && x < this.width; x++)
      shares[x] = (shares[x] ?? 0) + Math.max(density, 1e-6) * (Math.min(right, x + 1) - Math.max(left, x));
  }

  // From the bottom up, waiting first. However little there is shows, and more so what is sought.
  private paintShares(top: number, height: number): void {
    if (this.shares.size === 0) return;
    const isFound = this.scene.found?.states;
    const rank = (slot: number) => (isFound?.[slot >> 1] ? 0 : 2) + (slot & 1);
    const filled = new Float32Array(this.width);
    const painted = new Uint16Array(this.width);
    for (const [slot, shares] of [...this.shares].sort(([a], [b]) => rank(a) - rank(b) || a - b)) {
      const paint = this.paints[slot >> 1] as Paint;
      const [pixel, stripe] = slot & 1 ? [paint.plain, paint.plain] : paint.waiting;
      const least = isFound?.[slot >> 1] ? Math.ceil(height / 3) : Number(height > 8);
      for (let x = 0; x < this.width; x++) {
        const share = shares[x] ?? 0;
        if (share <= 0) continue;
        filled[x] = (filled[x] ?? 0) + share * height;
        const done = painted[x] ?? 0;
        const until = Math.min(Math.max(Math.round(filled[x] ?? 0), least), height);
        for (let y = top + height - until; y < top + height - done; y++)
          if (y >= 0 && y < this.image.height) this.pixels[y * this.width + x] = (x + y) % 7 < 2 ? stripe : pixel;
        painted[x] = Math.max(until, done);
      }
      this.spare.push(shares.fill(0));
    }
    this.shares.clear();
  }
}
