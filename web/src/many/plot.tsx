// Points and lines over any quantity. It is SVG that needs no style sheet, so that it can be printed, and saved for a
// document.
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { nthColour } from "../colours";
import { Card, useWidth } from "../parts/basics";
import { brief } from "../parts/chart";
import { saveFile } from "../saving";

export interface Point {
  x: number;
  y: number;
  note?: string;
  flag?: string | undefined; // written beside it
}

export interface Line {
  name: string;
  points: Point[];
  isGuide?: boolean;
}

export interface Axis {
  name: string;
  words: (value: number) => string;
  isLogarithmic?: boolean;
  ticks?: number[]; // then it ends at the first and the last; otherwise it begins at 0
}

function ticksOf({ ticks, isLogarithmic }: Axis, values: number[]): number[] {
  if (ticks) return [...new Set(ticks)].sort((a, b) => a - b);
  const greatest = values.reduce((a, b) => Math.max(a, b), 0) || 1;
  if (isLogarithmic) {
    const from = Math.floor(Math.log2(values.reduce((a, b) => Math.min(a, b), greatest)));
    return Array.from({ length: Math.ceil(Math.log2(greatest)) - from + 1 }, (_, i) => 2 ** (from + i));
  }
  const power = 10 ** Math.floor(Math.log10(greatest / 6));
  const step = ([1, 2, 5].find((times) => times * power * 6 >= greatest) ?? 10) * power;
  return Array.from({ length: Math.ceil(greatest / step - 1e-9) + 1 }, (_, i) => Number((i * step).toPrecision(6)));
}

// It leaves out the ticks whose labels would touch.
function scaleOf(axis: Axis, values: number[], from: number, to: number, gap: number) {
  const all = ticksOf(axis, values);
  const bent = axis.isLogarithmic ? Math.log : (value: number) => value;
  const [least, greatest] = [bent(all[0] ?? 1), bent(all.at(-1) ?? 1)];
  const at = (value: number) =>
    from + (to - from) * (greatest > least ? (bent(value) - least) / (greatest - least) : 0.5);
  const ticks: number[] = [];
  for (const tick of all) if (ticks.every((kept) => Math.abs(at(kept) - at(tick)) >= gap)) ticks.push(tick);
  return { at, ticks };
}

// Lines differ in their marks as well as in colour.
const marks = [
  "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "m-4-4h8v8h-8z",
  "m0-5l5 9h-10z",
  "m0-5l5 5l-5 5l-5-5z",
  "m0 5l5-9h-10z",
];

function Curve({ line, place, points }: { line: Line; place: number; points: Point[] }) {
  const colour = line.isGuide ? "#8d99a8" : nthColour(place);
  const dashes = !line.isGuide ? undefined : line.name === "Ideal" ? "6 4" : "2 3";
  const path = points.map(({ x, y }) => `${x},${y}`).join(" ");
  return (
    <g fill={colour}>
      <polyline
        points={path}
        fill="none"
        stroke={colour}
        stroke-width={line.isGuide ? 1.5 : 2}
        stroke-dasharray={dashes}
      />
      {points.map(
        ({ x, y, note }, at) =>
          !line.isGuide &&
          note !== undefined && (
            <path key={at} data-point={note} d={`M${x} ${y}${marks[place % marks.length]}`}>
              <title>{note}</title>
            </path>
          ),
      )}
    </g>
  );
}

function save(name: string, picture: Element | null | undefined): void {
  if (picture) saveFile(`${name}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(picture));
}

export function PlotCard(props: {
  id: string;
  title: string;
  about: string;
  x: Axis;
  y: Axis;
  lines: Line[];
  tools?: ComponentChildren;
}) {
  const element = useRef<HTMLDivElement>(null);
  const width = Math.max(useWidth(element), 280);
  const [left, right, top, bottom] = [70, width - 34, 20, 230];
  const lines = props.lines.filter((line) => line.points.length > 0);
  const points = lines.flatMap((line) => line.points);
  const labelWidth = 16 + 7 * props.x.words(points[0]?.x ?? 0).length;
  const x = scaleOf(
    props.x,
    points.map((point) => point.x),
    left + 12,
    right,
    Math.max(labelWidth, 40),
  );
  const y = scaleOf(
    props.y,
    points.map((point) => point.y),
    bottom,
    top,
    22,
  );
  let [keyX, keyY] = [8, bottom + 62];
  const keys = lines.map((line) => {
    const length = 48 + 6.6 * line.name.length;
    if (keyX > 8 && keyX + length > width) [keyX, keyY] = [8, keyY + 20];
    keyX += length;
    return { line, x: keyX - length, y: keyY };
  });
  const saving = (
    <button type="button" class="plain" onClick={() => save(props.id, element.current?.firstElementChild)}>
      Save as SVG
    </button>
  );
  return (
    <Card id={props.id} title={props.title} about={props.about} tools={[props.tools, saving]}>
      <div ref={element} class="plot">
        <svg
          viewBox={`0 0 ${width} ${keyY + 10}`}
          role="img"
          aria-label={`${props.y.name} by ${props.x.name.toLowerCase()}`}
          font-size="12"
          font-family="Inter, system-ui, sans-serif"
          fill="currentColor"
        >
          {y.ticks.map((tick) => (
            <g key={tick}>
              <path d={`M${left} ${y.at(tick)}H${right + 12}`} stroke="currentColor" opacity="0.14" />
              <text x={left - 6} y={y.at(tick) + 4} text-anchor="end">
                {brief(props.y.words(tick))}
              </text>
            </g>
          ))}
          {x.ticks.map((tick) => (
            <g key={tick}>
              <path d={`M${x.at(tick)} ${bottom}v5`} stroke="currentColor" opacity="0.5" />
              <text x={x.at(tick)} y={bottom + 19} text-anchor="middle">
                {props.x.words(tick)}
              </text>
            </g>
          ))}
          <g text-anchor="middle" font-weight="600">
            <text x={(left + right) / 2} y={bottom + 38}>
              {props.x.name}
            </text>
            <text transform={`translate(11 ${(top + bottom) / 2}) rotate(-90)`}>{props.y.name}</text>
          </g>
          {keys.map((key, place) => (
            <g key={key.line.name}>
              <Curve
                {...{ line: key.line, place }}
                points={key.line.points.map((point) => ({
                  x: x.at(point.x),
                  y: y.at(point.y),
                  note: `${point.note ?? key.line.name}: ${props.y.words(point.y)}`,
                }))}
              />
              <Curve
                {...{ line: key.line, place }}
                points={[0, 13, 26].map((step) => ({ x: key.x + step, y: key.y, note: step === 13 ? "" : undefined }))}
              />
              <text x={key.x + 32} y={key.y + 4}>
                {key.line.name}
              </text>
            </g>
          ))}
          {points
            .filter((point) => point.flag)
            .map((point) => (
              <g key={point.flag} transform={`translate(${x.at(point.x)} ${y.at(point.y)})`}>
                <circle r="8.5" fill="none" stroke="currentColor" stroke-width="1.5" />
                <text
                  x={x.at(point.x) > right - 30 ? 12 : 0}
                  y={y.at(point.y) > bottom - 30 ? -14 : 23}
                  text-anchor={x.at(point.x) > right - 30 ? "end" : "middle"}
                  font-weight="600"
                >
                  {point.flag}
                </text>
              </g>
            ))}
        </svg>
      </div>
    </Card>
  );
}
