// The call tree as a flame graph that hangs from its root. A click zooms in.
import { useMemo, useRef } from "preact/hooks";
import { choose, setting } from "../address";
import { hashOf } from "../colours";
import { duration, percent, whole } from "../format";
import { amount, type Row, textIn, type Value } from "../run";
import { matches, useWidth } from "./basics";

interface Frame {
  name: string;
  label: string; // what is shown, which differs for a function without a name
  module: string;
  key: string; // of its path, which a refresh keeps while numbers change
  weight: number;
  depth: number;
  parent?: Frame;
  children: Frame[];
}

const frameHeight = 20;

export function treeOf(rows: Row[], column: string): { root: Frame; byKey: Map<string, Frame> } {
  const root: Frame = {
    name: "All samples",
    label: "All samples",
    module: "",
    key: "",
    weight: 0,
    depth: 0,
    children: [],
  };
  const byId = new Map<Value | undefined, Frame>([[null, root]]);
  for (const row of rows) {
    const parent = byId.get(row.parent);
    if (!parent) continue;
    const [name, module, weight] = [textIn(row, "function"), textIn(row, "module"), amount(row, column)];
    const key = hashOf(`${parent.key} ${module} ${name}`).toString(36);
    const label = textIn(row, "label") || name;
    const frame = { name, label, module, key, weight, depth: parent.depth + 1, parent, children: [] };
    parent.children.push(frame);
    byId.set(row.id, frame);
    if (parent === root) root.weight += weight;
  }
  return { root, byKey: new Map([...byId.values()].map((frame) => [frame.key, frame])) };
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

export function Flames({ rows, isWall }: { rows: Row[]; isWall: boolean }) {
  const element = useRef<HTMLDivElement>(null);
  const width = useWidth(element);
  const isTime = rows[0]?.total_s !== null;
  const column = !isTime ? "total_events" : isWall ? "wall_s" : "total_s";
  const { root, byKey } = useMemo(() => treeOf(rows, column), [rows, column]);
  const zoomed = byKey.get(setting("zoom")) ?? root;
  const sought = setting("find");
  const words = (weight: number) => `${isTime ? duration(weight) : whole(weight)}, ${percent(weight / root.weight)}`;
  const isFound = (frame: Frame) => frame !== root && [frame.name, frame.label].some((text) => matches(text, sought));
  const found = (frame: Frame): number =>
    isFound(frame) ? frame.weight : frame.children.reduce((sum, child) => sum + found(child), 0);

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
              title={`${frame.label === frame.name ? "" : `${frame.label}, `}${frame.name}${frame.module && ` (${frame.module})`}: ${words(frame.weight)}`}
              style={{
                left: `${100 * left}%`,
                width: `${100 * share}%`,
                top: frame.depth * frameHeight,
                background: fillOf(frame),
              }}
              onClick={() => choose({ zoom: frame.key, function: frame === root ? "" : frame.name })}
            >
              {share * width > 28 && frame.label}
            </button>
          ))}
        </div>
      </div>
      <p class="faint note" aria-live="polite">
        {sought ? `“${sought}” and what it calls: ${words(found(root))}. ` : ""}
        {zoomed.label}: {words(zoomed.weight)}. A click zooms in, and a click higher up zooms out.
      </p>
    </>
  );
}
