// Draws the timeline: its axis, the pixels of its rows, and what lies over those.
import { themed } from "../colours";
import { whole } from "../format";
import { type Layout, stackLaneHeight, type View, xOf } from "./layout";
import { itemsAt, periodsIn } from "./queries";
import { type Label, pixelOf, Raster } from "./raster";
import type { Region } from "./scope";
import { type Frame, type Stacks, samplesIn } from "./stacks";
import {
  type Arrow,
  bandOf,
  type Index,
  type Item,
  type Piece,
  pathLane,
  type Sample,
  type Sampled,
  within,
} from "./tiles";

// One frame of one sample.
export interface SampleFrame {
  row: number;
  sample: Sample;
  frame: Frame;
}

export interface Scene {
  index: Index;
  layout: Layout;
  view: View;
  rows: number[]; // in view
  pieces: Map<number, Piece[]>; // by band
  colours: string[];
  isHidden: boolean[];
  stacks: Stacks;
  framesOf: (frame: number) => Frame[]; // those of its stack that have a lane
  found: { states: boolean[]; bands: number[]; functions: Set<Sampled> } | undefined;
  region: Region | undefined;
  showsArrows: boolean;
  picked: Item | undefined;
  pickedArrows: Arrow[];
  sampleFrame: SampleFrame | undefined;
  range: number[];
}

export const timesHeight = 26;
export const stepsHeight = 16;
const maxArrows = 600;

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

// Each line is the start of a step whose time is known. Of those that are too close, the rounder numbers stay.
function paintSteps(pen: CanvasRenderingContext2D, { index, view }: Scene): void {
  const { done, times, areExact } = index.steps;
  const places = [...times.keys()].filter((i) => (times[i] ?? 0) >= view.from && (times[i] ?? 0) <= view.to);
  const roundness = (i: number) =>
    [1e5, 1e4, 1000, 500, 100, 50, 10, 5, 1].findIndex((n) => ((done[i] ?? 0) + 1) % n === 0);
  const [line, faint] = [themed("other"), themed("faint")];
  const taken: number[] = [];
  const [first = 0, last = 0] = [times[0], times.at(-1)].map((time) =>
    Math.min(Math.max(xOf(view, time ?? 0), view.left), view.width),
  );
  pen.fillStyle = themed("sunken");
  pen.fillRect(first, timesHeight - 4, last - first, stepsHeight);
  for (const i of places.sort((a, b) => Number(b === 0) - Number(a === 0) || roundness(a) - roundness(b))) {
    const x = Math.round(xOf(view, times[i] ?? 0));
    const words = `${areExact[i] ? "" : "~"}${whole((done[i] ?? 0) + 1)}`;
    const hasRoom = i + 1 < times.length && taken.every((other) => Math.abs(other - x) > 26 + 6 * words.length);
    pen.fillStyle = line;
    if (hasRoom || places.length < (view.width - view.left) / 12)
      pen.fillRect(x, timesHeight - 4 + (hasRoom ? 0 : stepsHeight - 3), 1, hasRoom ? stepsHeight : 3);
    if (!hasRoom) continue;
    taken.push(x);
    pen.fillStyle = faint;
    if (x + 4 + 6 * words.length < view.width) pen.fillText(words, x + 4, timesHeight + 4);
  }
  pen.fillStyle = faint;
  pen.fillText("Step", 4, timesHeight + 4);
}

const yOf = ({ layout, view }: Scene, row: number, lane: number) => {
  const [top, height] = layout.lane(row, lane);
  return top + height / 2 - view.scroll + view.top;
};

// Nothing if they are too many to tell apart.
export function arrowsIn({ pieces, view, rows, layout, showsArrows }: Scene): Arrow[] | undefined {
  if (!showsArrows) return [];
  const arrows: Arrow[] = [];
  const isInView = (row: number) => rows.includes(row);
  for (const [band, own] of pieces) {
    for (const { tile, from, to } of own) {
      if (!tile.arrows) return undefined;
      for (const arrow of tile.arrows) {
        if (!layout.shows(arrow.from) || !layout.shows(arrow.to)) continue;
        const row = isInView(arrow.to) ? arrow.to : arrow.from;
        const endsHere = arrow.received >= from && (arrow.received < to || (to >= view.to && arrow.sent < to));
        if (endsHere && isInView(row) && bandOf(row) === band && arrows.push(arrow) > maxArrows) return undefined;
      }
    }
  }
  return arrows.length > 60 * rows.length ? undefined : arrows;
}

export function endsOf(scene: Scene, arrow: Arrow) {
  const endAt = (row: number, time: number, inwards: number) => {
    const items = itemsAt(scene.pieces.get(bandOf(row)) ?? [], row, time + inwards);
    const call = items.findLast((item) => scene.index.states[item.kind.state]?.subject === "mpi");
    const lane =
      call?.lane ?? Math.min((items.at(-1)?.lane ?? 1) + 1, Math.max(scene.index.rows[row]?.depth ?? 0, 1) + 1);
    return [xOf(scene.view, time), yOf(scene, row, lane)] as const;
  };
  return [endAt(arrow.from, arrow.sent, 1), endAt(arrow.to, arrow.received, -1)] as const;
}

function paintArrows(pen: CanvasRenderingContext2D, scene: Scene, arrows: Arrow[]): void {
  pen.globalAlpha = arrows.length > 60 ? 0.45 : 0.8;
  for (const arrow of arrows) {
    const [[fromX, fromY], [x, y]] = endsOf(scene, arrow);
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
    if (!scene.layout.shows(item.row) || !scene.layout.shows(item.peer) || scene.isHidden[item.kind.state]) continue;
    pen.moveTo(xOf(scene.view, item.end), yOf(scene, item.row, pathLane));
    pen.lineTo(xOf(scene.view, item.end), yOf(scene, item.peer, pathLane));
  }
  pen.stroke();
  pen.setLineDash([]);
  pen.globalAlpha = 1;
}

function paintChoices(pen: CanvasRenderingContext2D, scene: Scene): void {
  const { view, layout, picked, sampleFrame } = scene;
  const x = (time: number) => Math.min(Math.max(xOf(view, time), -10), view.width + 10);
  const y = (top: number) => top - view.scroll + view.top;
  pen.lineWidth = 2;
  if (picked && layout.shows(picked.row)) {
    const [top, height] = layout.lane(picked.row, picked.lane);
    pen.strokeRect(x(picked.start) - 1, y(top), x(picked.end) - x(picked.start) + 1, height);
  }
  const lane = sampleFrame ? scene.framesOf(sampleFrame.sample.frame).indexOf(sampleFrame.frame) : -1;
  if (sampleFrame && layout.shows(sampleFrame.row) && layout.stacksHeight(sampleFrame.row) > 0) {
    const top = y(layout.stacksTop(sampleFrame.row)) + Math.max(lane, 0) * stackLaneHeight;
    pen.strokeRect(x(sampleFrame.sample.start) - 3, top, 6, (lane < 0 ? layout.stackLanes : 1) * stackLaneHeight - 1);
  }
  pen.fillStyle = pen.strokeStyle = themed("accent");
  paintArrows(
    pen,
    scene,
    scene.pickedArrows.filter(({ from, to }) => layout.shows(from) && layout.shows(to)),
  );
  const [from, to = 0, first = 0, last = 0] = scene.range;
  if (from === undefined) return;
  const box = [x(from), y(layout.top(first)), x(to) - x(from), layout.top(last + 1) - layout.top(first)] as const;
  pen.fillStyle = `${themed("accent")}30`;
  pen.fillRect(...box);
  pen.strokeRect(...box);
}

// All that lies outside the selected region.
function paintVeil(pen: CanvasRenderingContext2D, { view, layout, rows, pieces }: Scene, region: Region): void {
  pen.fillStyle = `${themed("card")}c4`;
  for (const row of rows) {
    const own = pieces.get(bandOf(row)) ?? [];
    const periods = [
      ...own.flatMap(({ tile, from, to }) => periodsIn(tile, row, region, from, to)),
      ...samplesIn(own, row).flatMap(({ start, weight, frame }) =>
        region.frames.has(frame) ? [{ start: start - weight / 2, end: start + weight / 2 }] : [],
      ),
    ].sort((a, b) => a.start - b.start);
    let left = view.left;
    for (const { start, end } of [...periods, { start: view.to, end: view.to }]) {
      const right = Math.floor(xOf(view, start));
      if (right > left)
        pen.fillRect(left, layout.top(row) - view.scroll + view.top, right - left, layout.bodyHeight(row));
      left = Math.max(left, Math.ceil(xOf(view, end)));
    }
  }
}

// A name that is too long loses its namespaces first.
function paintLabels(pen: CanvasRenderingContext2D, view: View, labels: Label[]): void {
  const letterWidth = pen.measureText("MPI_Allreduce_dgemm").width / 19;
  for (const { name, left, right, y, ink } of labels) {
    const fitting = Math.floor((right - left - 7) / letterWidth);
    const outer = /^(MPI_|\w+::|\w+\.(?=[A-Za-z_]\w*(\.\w+)*$))/;
    let brief = name;
    while (brief.length > fitting && outer.test(brief)) brief = brief.replace(outer, "");
    if (brief.length > fitting && fitting < 6) continue;
    pen.fillStyle = ink;
    const words = brief.length > fitting ? `${brief.slice(0, fitting - 1)}…` : brief;
    pen.fillText(words, view.left + left + 4, view.top + y + 0.5, right - left - 6);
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
  if (view.top > timesHeight) paintSteps(pen, scene);

  const raster = new Raster(scene);
  // Between its states a main thread computes, but another may as well be idle.
  const unknown = pixelOf(themed("sunken"));
  const ground = pixelOf(themed("card"), themed("compute"), 0.17);
  const paler = pixelOf(themed("card"), themed("compute"), 0.06);
  const isMain = (row: number) => index.rows[row]?.thread === 0 && index.rows[row]?.gpu === null;
  for (const row of rows) raster.paintRow(row, isMain(row) ? ground : unknown, paler);
  Object.assign(spare.canvas, { width: raster.image.width, height: raster.image.height });
  spare.putImageData(raster.image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(spare.canvas, view.left, view.top);

  pen.rect(view.left, view.top, view.width, view.height);
  pen.clip();
  if (!scene.layout.isFlat) paintLabels(pen, view, raster.labels);
  if (scene.region) paintVeil(pen, scene, scene.region);
  pen.fillStyle = pen.strokeStyle = themed("ink");
  const arrows = arrowsIn(scene);
  paintArrows(pen, scene, arrows ?? []);
  paintCrossings(pen, scene);
  paintChoices(pen, scene);
  return arrows === undefined;
}
