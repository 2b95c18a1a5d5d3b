// Draws the timeline. States go straight into pixels, since there may be a million of them. Where several share a
// column of pixels, each gets its share of the lane's height.
import { channels, inkOn, themed } from "../colours";
import { axisHeight, type Layout, type View, xOf } from "./layout";
import { itemsAt } from "./queries";
import { type Arrow, bandOf, formatThread, type Index, type Item, type Piece, pathLane, within } from "./tiles";

export interface Scene {
  index: Index;
  layout: Layout;
  view: View;
  rows: [first: number, last: number];
  pieces: Map<number, Piece[]>; // by band
  colours: string[];
  isHidden: boolean[];
  isFound: boolean[] | undefined;
  showsArrows: boolean;
  picked: Item | undefined;
  range: number[];
}

const maxArrows = 600;
const narrowest = 3;

function pixelOf(colour: string, towards = colour, part = 0): number {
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

class Raster {
  readonly image: ImageData;
  readonly labels: { item: Item; left: number; right: number; y: number; ink: string }[] = [];
  private readonly pixels: Uint32Array;
  private readonly paints: Paint[];
  private readonly shares = new Map<number, Float32Array>(); // by twice the state, plus 1 unless it is waiting
  private readonly spare: Float32Array[] = [];
  private readonly width: number;
  private readonly scale: number;

  constructor(private readonly scene: Scene) {
    const { view, colours, isFound } = scene;
    this.width = view.width - view.left;
    this.scale = this.width / (view.to - view.from);
    this.image = new ImageData(this.width, view.height - axisHeight);
    this.pixels = new Uint32Array(this.image.data.buffer);
    const [paper, waiting] = [themed("card"), themed("waiting")];
    this.paints = colours.map((colour, state) => {
      const fading = isFound && !isFound[state] ? 0.85 : 0;
      return {
        plain: pixelOf(colour, paper, fading),
        waiting: [pixelOf(waiting, paper, fading), pixelOf(waiting, paper, 0.3 + 0.7 * fading)],
      };
    });
  }

  paintRow(row: number, ground: number): void {
    const { layout, view, index, pieces } = this.scene;
    const thread = index.rows[row];
    if (!thread) return;
    const own = pieces.get(bandOf(row)) ?? [];
    if (own.length > 0)
      this.fill(this.x(thread.from), this.x(thread.to), layout.top(row) - view.scroll, layout.bodyHeight(row), ground);
    for (let lane = 0; lane < thread.depth + 2; lane++) {
      const [top, height] = layout.lane(row, lane);
      for (const piece of own) this.paintPiece(piece, row, lane, top - view.scroll, height);
      this.paintShares(top - view.scroll, height);
    }
  }

  private x(time: number): number {
    return (time - this.scene.view.from) * this.scale;
  }

  private fill(left: number, right: number, top: number, height: number, pixel: number, stripe = pixel): void {
    const [first, end] = [Math.max(Math.round(left), 0), Math.min(Math.round(right), this.width)];
    for (let y = Math.max(top, 0); y < Math.min(top + height, this.image.height); y++)
      for (let x = first; x < end; x++) this.pixels[y * this.width + x] = (x + y) % 7 < 2 ? stripe : pixel;
  }

  private paintPiece({ tile, from, to }: Piece, row: number, number: number, top: number, height: number): void {
    const lane = tile.rows.get(row)?.[number];
    if (!lane) return;
    const { isHidden, isFound, colours, view } = this.scene;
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
        if (height < 13 || shown[1] - shown[0] < 26 || !isFirstPiece || (isFound && !isFound[state])) continue;
        const ink = waited - shown[0] > 18 ? "#ffffff" : inkOn(colours[state] ?? "");
        this.labels.push({ item, left: shown[0], right: shown[1], y: top + Math.min(height / 2, 11), ink });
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
    const { isFound } = this.scene;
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

function paintAxis(pen: CanvasRenderingContext2D, view: View): void {
  const rough = ((view.to - view.from) * (view.to - view.from > 1e8 ? 70 : 120)) / (view.width - view.left);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2), 1);
  const decimals = Math.max(9 - Math.floor(Math.log10(step) + 1e-9), 0);
  const [line, faint] = [themed("line"), themed("faint")];
  for (let time = Math.ceil(view.from / step) * step; time <= view.to; time += step) {
    const x = Math.round(xOf(view, time));
    pen.fillStyle = line;
    pen.fillRect(x, 4, 1, view.height);
    pen.fillStyle = faint;
    const words = `${(time / 1e9).toFixed(decimals).replace(/(?<=\.(\d{3})+)(?=\d)/g, "\u2009")} s`;
    if (x + 5 + pen.measureText(words).width < view.width) pen.fillText(words, x + 5, 12);
  }
}

const yOf = ({ layout, view }: Scene, row: number, lane: number) => {
  const [top, height] = layout.lane(row, lane);
  return top + height / 2 - view.scroll + axisHeight;
};

// Nothing if they are too many to tell apart.
function arrowsIn({ pieces, view, rows }: Scene): Arrow[] | undefined {
  const arrows: Arrow[] = [];
  const isInView = (row: number) => row >= rows[0] && row <= rows[1];
  for (const [band, own] of pieces) {
    for (const { tile, from, to } of own) {
      if (!tile.arrows) return undefined;
      for (const arrow of tile.arrows) {
        const row = isInView(arrow.to) ? arrow.to : arrow.from;
        const endsHere = arrow.received >= from && (arrow.received < to || (to >= view.to && arrow.sent < to));
        if (endsHere && isInView(row) && bandOf(row) === band && arrows.push(arrow) > maxArrows) return undefined;
      }
    }
  }
  return arrows.length > 60 * (rows[1] - rows[0] + 1) ? undefined : arrows;
}

function paintArrows(pen: CanvasRenderingContext2D, scene: Scene, arrows: Arrow[]): void {
  const endAt = (row: number, time: number, inwards: number) => {
    const items = itemsAt(scene.pieces.get(bandOf(row)) ?? [], row, time + inwards);
    const call = items.findLast((item) => scene.index.states[item.kind.state]?.subject === "mpi");
    const lane =
      call?.lane ?? Math.min((items.at(-1)?.lane ?? 1) + 1, Math.max(scene.index.rows[row]?.depth ?? 0, 1) + 1);
    return [xOf(scene.view, time), yOf(scene, row, lane)] as const;
  };
  pen.globalAlpha = arrows.length > 60 ? 0.45 : 0.8;
  for (const arrow of arrows) {
    const [[fromX, fromY], [x, y]] = [endAt(arrow.from, arrow.sent, 1), endAt(arrow.to, arrow.received, -1)];
    const angle = Math.atan2(y - fromY, x - fromX);
    pen.beginPath();
    pen.moveTo(fromX, fromY);
    pen.lineTo(x, y);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x, y);
    for (const turn of [-0.4, 0.4]) pen.lineTo(x - 8 * Math.cos(angle + turn), y - 8 * Math.sin(angle + turn));
    pen.fill();
  }
  pen.globalAlpha = 1;
}

// Where the path goes over from one row to another.
function paintCrossings(pen: CanvasRenderingContext2D, scene: Scene): void {
  const segments = [...scene.pieces.values()]
    .flat()
    .flatMap(({ tile, from, to }) =>
      [...tile.rows.values()].flatMap((lanes) => within(lanes[pathLane]?.items ?? [], from, to)),
    );
  const isWide = (item: Item) => xOf(scene.view, item.end) - xOf(scene.view, item.start) > 24;
  pen.globalAlpha = 0.6;
  pen.setLineDash([3, 3]);
  pen.beginPath();
  for (const item of segments.filter(isWide)) {
    if (item.peer < 0 || scene.isHidden[item.kind.state]) continue;
    pen.moveTo(xOf(scene.view, item.end), yOf(scene, item.row, pathLane));
    pen.lineTo(xOf(scene.view, item.end), yOf(scene, item.peer, pathLane));
  }
  pen.stroke();
  pen.setLineDash([]);
  pen.globalAlpha = 1;
}

function paintChoices(pen: CanvasRenderingContext2D, scene: Scene): void {
  const { view, layout, picked } = scene;
  const x = (time: number) => Math.min(Math.max(xOf(view, time), -10), view.width + 10);
  const y = (top: number) => top - view.scroll + axisHeight;
  pen.lineWidth = 2;
  if (picked) {
    const [top, height] = layout.lane(picked.row, picked.lane);
    pen.strokeRect(x(picked.start) - 1, y(top), x(picked.end) - x(picked.start) + 1, height);
  }
  const [from, to = 0, first = 0, last = 0] = scene.range;
  if (from === undefined) return;
  const box = [x(from), y(layout.top(first)), x(to) - x(from), layout.top(last + 1) - layout.top(first)] as const;
  pen.fillStyle = `${themed("accent")}30`;
  pen.strokeStyle = themed("accent");
  pen.fillRect(...box);
  pen.strokeRect(...box);
}

function paintNames(pen: CanvasRenderingContext2D, { index, layout, view, rows }: Scene): void {
  let free = axisHeight;
  for (let row = rows[0]; row <= rows[1]; row++) {
    const y = layout.top(row) - view.scroll + axisHeight + Math.min(layout.laneHeight / 2, 28);
    if (y - 2 < free) continue;
    pen.fillText(formatThread(index.rows[row], true), 4, y, view.left - 10);
    free = y + 12;
  }
}

// Returns whether messages were left out for their number.
export function paint(canvas: HTMLCanvasElement, scene: Scene): boolean {
  const { view, index, rows } = scene;
  const pen = canvas.getContext("2d");
  const spare = document.createElement("canvas").getContext("2d");
  if (!pen || !spare) return false;
  canvas.width = Math.round(view.width * devicePixelRatio);
  canvas.height = Math.round(view.height * devicePixelRatio);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  paintAxis(pen, view);
  pen.fillStyle = pen.strokeStyle = themed("ink");
  paintNames(pen, scene);

  const raster = new Raster(scene);
  // Between its states a main thread computes, but another may as well be idle.
  const unknown = pixelOf(themed("sunken"));
  const ground = pixelOf(themed("card"), themed("compute"), 0.17);
  const isMain = (row: number) => index.rows[row]?.thread === 0 && index.rows[row]?.gpu === null;
  for (let row = rows[0]; row <= rows[1]; row++) raster.paintRow(row, isMain(row) ? ground : unknown);
  Object.assign(spare.canvas, { width: raster.image.width, height: raster.image.height });
  spare.putImageData(raster.image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(spare.canvas, view.left, axisHeight);

  pen.rect(view.left, axisHeight, view.width, view.height);
  pen.clip();
  const letterWidth = pen.measureText("MPI_Allreduce_dgemm").width / 19;
  for (const { item, left, right, y, ink } of scene.layout.isFlat ? [] : raster.labels) {
    const name = index.states[item.kind.state]?.name ?? "";
    const fitting = Math.floor((right - left - 7) / letterWidth);
    const brief = name.length > fitting ? name.replace(/^MPI_/, "") : name;
    if (brief.length > fitting && fitting < 6) continue;
    pen.fillStyle = ink;
    pen.fillText(
      brief.length > fitting ? `${brief.slice(0, fitting - 1)}…` : brief,
      view.left + left + 4,
      axisHeight + y + 0.5,
      right - left - 6,
    );
  }
  pen.fillStyle = pen.strokeStyle;
  const arrows = scene.showsArrows ? arrowsIn(scene) : [];
  paintArrows(pen, scene, arrows ?? []);
  paintCrossings(pen, scene);
  paintChoices(pen, scene);
  return arrows === undefined;
}
