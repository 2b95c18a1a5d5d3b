// The call tree as a flame graph that hangs from its root, or the difference between two. A click zooms in.
import { useMemo, useRef } from "preact/hooks";
import { choose, setting } from "../address";
import { hashOf } from "../colours";
import { duration, percent, whole } from "../format";
import { amount, type Row, textIn, type Value } from "../run";
import { matches, useWidth } from "./basics";
import type { Other } from "./difference";

interface Frame {
  name: string;
  label: string; // what is shown, which differs for a function without a name
  module: string;
  key: string; // of its path, which a refresh keeps while numbers change
  weight: number; // its width. In a difference that is both sides together, so that what only one has is seen too
  own: number;
  other: number;
  depth: number;
  parent?: Frame;
  children: Frame[];
}

const frameHeight = 20;

export function treeOf(rows: Row[], column: string, other?: Other): { root: Frame; byKey: Map<string, Frame> } {
  const blank = () => ({ weight: 0, own: 0, other: 0, children: [] });
  const root: Frame = { name: "All samples", label: "All samples", module: "", key: "", depth: 0, ...blank() };
  const byKey = new Map([["", root]]);
  const add = (side: "own" | "other", all: Row[], scale: number) => {
    const byId = new Map<Value | undefined, Frame>([[null, root]]);
    for (const row of all) {
      const parent = byId.get(row.parent);
      if (!parent) continue;
      const [name, module] = [textIn(row, "function"), textIn(row, "module")];
      // Another run may have another build or version of the same code.
      const key = hashOf(`${parent.key} ${other ? "" : module} ${name}`).toString(36);
      const label = textIn(row, "label") || name;
      const known = parent.children.find((child) => child.key === key);
      const frame = known ?? { name, label, module, key, depth: parent.depth + 1, parent, ...blank() };
      if (!known) parent.children.push(frame);
      byId.set(row.id, frame);
      byKey.set(key, frame);
      for (const holder of parent === root ? [frame, root] : [frame]) {
        holder[side] += scale * amount(row, column);
        holder.weight = holder.own + holder.other;
      }
    }
  };
  add("own", rows, 1);
  if (other) add("other", other.rows, other.scale);
  return { root, byKey };
}

// The frames that are at least two pixels wide, below those that lead to `zoomed`.
export function layOut(zoomed: Frame, width: number): [Frame, left: number, share: number][] {
  const placed: [Frame, number, number][] = [];
  for (let outer = zoomed.parent; outer; outer = outer.parent) placed.unshift([outer, 0, 1]);
  const place = (frame: Frame, left: number) => {
    const share = frame.weight / zoomed.weight;
    if (!(share * width >= 2)) return;
    placed.push([frame, left, share]);
    let next = left;
    for (const child of frame.children) {
      place(child, next);
      next += child.weight / zoomed.weight;
    }
  };
  place(zoomed, 0);
  return placed;
}

// Each module has a hue, and MPI that of transfer.
function fillOf(frame: Frame): string {
  if (!frame.parent || frame.name.startsWith("(")) return "var(--sunken)";
  const hue =
    !frame.module && frame.name.startsWith("MPI")
      ? 38
      : 130 + (hashOf(frame.module) % 7) * 18 + (hashOf(frame.name) % 5) * 6;
  return `hsl(${hue} var(--flame-saturation) calc(var(--flame-lightness) + ${hashOf(frame.name) % 9}%))`;
}

// Red for more than the other side has, and blue for less.
function differenceFill({ own, other }: Frame): string {
  const strength = Math.round((75 * Math.abs(own - other)) / Math.max(own, other));
  return `color-mix(in srgb, ${own > other ? "#e0483c" : "#3b82e0"} ${strength}%, var(--sunken))`;
}

export function Flames({ rows, isWall, other }: { rows: Row[]; isWall: boolean; other?: Other | undefined }) {
  const element = useRef<HTMLDivElement>(null);
  const width = useWidth(element);
  const isTime = rows[0]?.total_s !== null;
  const column = !isTime ? "total_events" : isWall ? "wall_s" : "total_s";
  const { root, byKey } = useMemo(() => treeOf(rows, column, other), [rows, column, other?.rows, other?.scale]);
  const zoomed = byKey.get(setting("zoom")) ?? root;
  const sought = setting("find");
  const spelled = isTime ? duration : whole;
  const words = ({ own, other: theirs }: { own: number; other: number }) =>
    other
      ? `${spelled(own)} against ${spelled(theirs)}, ${own < theirs ? "−" : "+"}${spelled(Math.abs(own - theirs))}`
      : `${spelled(own)}, ${percent(own / root.own)}`;
  const isFound = (frame: Frame) => frame !== root && [frame.name, frame.label].some((text) => matches(text, sought));
  const found = (frame: Frame, side: "own" | "other"): number =>
    isFound(frame) ? frame[side] : frame.children.reduce((sum, child) => sum + found(child, side), 0);

  const placed = layOut(zoomed, width);
  const depth = Math.max(0, ...placed.map(([frame]) => frame.depth)) + 1;
  return (
    <>
      <div class="flames">
        <div ref={element} style={{ height: depth * frameHeight }}>
          {placed.map(([frame, left, share]) => (
            <button
              key={frame.key}
              type="button"
              class={!sought ? "" : isFound(frame) ? "found" : "dimmed"}
              tabIndex={share * width > 40 ? 0 : -1}
              title={`${frame.label === frame.name ? "" : `${frame.label}, `}${frame.name}${frame.module && ` (${frame.module})`}: ${words(frame)}`}
              style={{
                left: `${100 * left}%`,
                width: `${100 * share}%`,
                top: frame.depth * frameHeight,
                background: other ? differenceFill(frame) : fillOf(frame),
              }}
              onClick={() => choose({ zoom: frame.key, function: frame === root ? "" : frame.name })}
            >
              {share * width > 28 && frame.label}
            </button>
          ))}
        </div>
      </div>
      <p class="faint note" aria-live="polite">
        {sought
          ? `“${sought}” and what it calls: ${words({ own: found(root, "own"), other: found(root, "other") })}. `
          : ""}
        {zoomed.label}: {words(zoomed)}. A click zooms in, and a click higher up zooms out.
        {other && ` Red has more here than in ${other.title}, and blue less.`}
        {other && other.scale !== 1 && " Those times are scaled to as many ranks and steps as are selected."}
      </p>
    </>
  );
}
