// Where rows, lanes and times lie on the canvas, and the colours of states.
import { checkedColour, hashOf, nthColour, placeOf, themed } from "../colours";
import { firstNestedLane, type Index, pathLane, summedLane } from "./tiles";

export const stackLaneHeight = 15;
export const ticksHeight = 5; // of the strip above a row's stacks

export class Layout {
  readonly tops: number[] = [0]; // of each row, and then the end
  readonly laneHeight: number;
  readonly stackLanes: number;
  readonly gap: number;
  private readonly pathHeight: number;
  private readonly hasSummed: boolean;
  private readonly shown: Set<number>;

  // Only `rows` have a height. Flat, a row's lanes are drawn over each other, so that many rows fit. `stackLanesFor`
  // is told for how many lanes of stacks there is room, and says how many there are.
  constructor(
    private readonly index: Index,
    readonly rows: number[],
    readonly isFlat: boolean,
    room: number,
    stackLanesFor = (_fitting: number) => 0,
  ) {
    this.shown = new Set(rows);
    this.hasSummed = index.isThinned || index.shortest > 0;
    const lanes = rows.reduce((sum, row) => sum + this.lanesOf(row), 0);
    const sampled = isFlat ? 0 : rows.filter((row) => index.rows[row]?.isSampled).length;
    const free = room - (isFlat ? 1 : 16) * rows.length;
    const spare = Math.floor(((free - 22 * lanes) / sampled - ticksHeight) / stackLaneHeight);
    this.stackLanes = sampled && stackLanesFor(Math.max(spare, rows.length <= 8 ? 4 : rows.length <= 16 ? 2 : 1));
    const fitting = Math.floor((free - rows.reduce((sum, row) => sum + this.stacksHeight(row), 0)) / lanes);
    this.laneHeight = Math.max(Math.min(fitting, this.stackLanes > 0 ? 36 : 52), isFlat ? 4 : 16);
    this.pathHeight = this.laneHeight < 16 ? 0 : 4;
    this.gap = this.laneHeight < 16 ? 1 : this.laneHeight < 20 ? 4 : 10;
    for (let row = 0; row < index.rows.length; row++)
      this.tops.push(this.top(row) + (this.shows(row) ? this.bodyHeight(row) + this.pathHeight + this.gap : 0));
  }

  shows(row: number): boolean {
    return this.shown.has(row);
  }

  get height(): number {
    return this.tops.at(-1) ?? 0;
  }

  top(row: number): number {
    return this.tops[row] ?? this.height;
  }

  bodyHeight(row: number): number {
    return this.lanesOf(row) * this.laneHeight + this.stacksHeight(row);
  }

  stacksHeight(row: number): number {
    return this.stackLanes > 0 && this.index.rows[row]?.isSampled ? ticksHeight + this.stackLanes * stackLaneHeight : 0;
  }

  // Where the first lane of a row's stacks begins.
  stacksTop(row: number): number {
    return this.top(row) + this.lanesOf(row) * this.laneHeight + ticksHeight;
  }

  rowAt(y: number): number {
    return this.rows.find((row) => this.top(row + 1) > y) ?? this.rows.at(-1) ?? 0;
  }

  lane(row: number, lane: number): [top: number, height: number] {
    const end = this.top(row) + this.bodyHeight(row);
    if (lane === pathLane) return this.pathHeight > 0 ? [end + 1, this.pathHeight] : [end, 1];
    if (lane === summedLane)
      return [end - this.stacksHeight(row) - this.laneHeight, this.laneHeight - (this.isFlat ? 0 : 1)];
    if (this.isFlat) return [this.top(row), this.laneHeight];
    return [this.top(row) + (lane - firstNestedLane) * this.laneHeight, this.laneHeight - 1];
  }

  private lanesOf(row: number): number {
    return this.isFlat ? 1 : Math.max(this.index.rows[row]?.depth ?? 0, 1) + Number(this.hasSummed);
  }
}

export interface View {
  from: number;
  to: number;
  left: number; // where the labels end
  top: number; // where the axis ends
  width: number;
  height: number;
  scroll: number;
}

export const xOf = (view: View, time: number): number =>
  view.left + ((time - view.from) / (view.to - view.from)) * (view.width - view.left);
export const timeAt = (view: View, x: number): number =>
  view.from + ((x - view.left) / (view.width - view.left)) * (view.to - view.from);

const usual: [RegExp, string[]][] = [
  [/^MPI_File/, ["#a078d2", "#8b6fd8", "#b98fd9"]],
  [/^MPI_(Init|Init_thread|Finalize)$/, ["#8d99a8"]],
  [/^MPI_I?[bsr]?send/i, ["#e9a23b", "#f0b860"]],
  [/^MPI_(I?m?recv|I?m?probe)/i, ["#c9b23a", "#d9c964"]],
  [/^MPI_(Wait|Test)/, ["#45b5c4", "#7fcbd5"]],
  [/^MPI_I?(all|barrier|bcast|reduce|gather|scatter|scan|exscan|neighbor)/i, ["#4e8fd6", "#7079dd", "#6fb0ea"]],
  [/^MPI_/, ["#bd8a63", "#7f93ad", "#d583b4"]],
];
const ofFiles: Record<string, string> = { write: "#1f9e89", read: "#8fb84e", seek: "#c9b23a" };

export function colourOf({ name, subject, colour }: Index["states"][number]): string {
  if (subject === "path" || subject === "mark") return checkedColour(colour) ?? themed("ink");
  if (subject === "openmp" && name === "busy") return themed("compute");
  if (subject === "gpu-call") return /Synchronize$/.test(name) ? "#d583b4" : "#bd8a63";
  if (subject === "blocked") return "#7f9cc4";
  if (subject === "summed") return themed("other");
  if (subject === "file") return (Object.hasOwn(ofFiles, name) && ofFiles[name]) || nthColour(hashOf(name));
  const family = subject.startsWith("mpi") ? usual.find(([names]) => names.test(name))?.[1] : undefined;
  return (
    family?.[placeOf(family.join(), name) % family.length] ??
    checkedColour(colour) ??
    nthColour(placeOf("region", name))
  );
}
