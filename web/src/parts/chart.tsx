// Metrics over the job's time. Dragging zooms, and a double click undoes that.
import { useEffect, useMemo, useRef } from "preact/hooks";
import uPlot from "uplot";
import { choose, numbersIn, setting } from "../address";
import { nthColour, themed } from "../colours";
import { span } from "../format";
import { amount, numberIn, type Row } from "../run";
import { theme } from "../theme";
import { useWidth } from "./basics";

export interface Series {
  name: string;
  of: (row: Row) => number | undefined;
  colour?: string; // a variable of the style sheet
}

interface ChartProps {
  id: string;
  rows: Row[]; // intervals, with from_s and to_s
  series: Series[];
  words: (value: number) => string;
  isStacked?: boolean;
  top?: number;
}

export const perSecond = (column: string) => (row: Row) => {
  const length = amount(row, "to_s") - amount(row, "from_s");
  return numberIn(row, column) === undefined || length <= 0 ? undefined : amount(row, column) / length;
};

const timeSteps = [0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800].concat(
  [1, 2, 3, 6, 12, 24, 48, 120, 240, 720].map((hours) => 3600 * hours),
);
export const brief = (words: string) => words.replace(/(\.\d*?)0+(?=\D|$)/, "$1").replace(/\.(?=\D|$)| 0 \w+$/, "");

function hatched(colour: string): CanvasPattern | string {
  const side = Math.round(7 * devicePixelRatio);
  const pen = Object.assign(document.createElement("canvas"), { width: side, height: side }).getContext("2d");
  if (!pen) return colour;
  pen.fillStyle = colour;
  pen.fillRect(0, 0, side, side);
  pen.fillStyle = "#ffffff55";
  for (let x = 0; x < side; x++) for (const y of [side - x, -x]) pen.fillRect(x, y - 1, 1, side / 4);
  return pen.createPattern(pen.canvas, "repeat") ?? colour;
}

// A stack is drawn from its top down, each layer over the one before.
function optionsOf({ id, series, words, isStacked, top }: ChartProps, width: number): uPlot.Options {
  const axis = {
    stroke: themed("faint"),
    font: `11px ${getComputedStyle(document.body).fontFamily}`,
    grid: { stroke: themed("line"), width: 1 },
    ticks: { show: false },
  };
  const lines = series.map(({ name, colour }, place): uPlot.Series => {
    const stroke = colour ? themed(colour) : nthColour(place);
    const fill = !isStacked ? `${stroke}${series.length === 1 ? "30" : "00"}` : stroke;
    return {
      label: name,
      stroke,
      fill: colour === "waiting" ? hatched(fill) : fill,
      width: isStacked ? 0 : 2,
      dash: isStacked ? [] : ([[], [7, 4], [2, 3], [9, 3, 2, 3]][place % 4] ?? []),
      paths: uPlot.paths.stepped?.({ align: 1 }),
      points: { show: false },
      value: (plot, value, number, at) =>
        at === null || value === null ? "" : words(value - (isStacked ? (plot.data[number + 1]?.[at] ?? 0) : 0)),
    };
  });
  return {
    width,
    height: 190,
    padding: [10, 18, 0, 0],
    series: [
      { label: "At", value: (_, time) => (time === null ? "" : span(time)) },
      ...(isStacked ? lines.reverse() : lines),
    ],
    scales: { x: { time: false }, y: { range: (_plot, _least, most) => [0, top ?? (1.08 * most || 1)] } },
    axes: [
      { ...axis, size: 28, space: 80, incrs: timeSteps, values: (_, times) => times.map((time) => brief(span(time))) },
      { ...axis, size: 66, values: (_, values) => values.map((value) => brief(words(value))) },
    ],
    legend: {
      markers: {
        width: isStacked ? 0 : 2,
        dash: (_, number) => ["solid", "dashed", "dotted", "double"][(number - 1) % 4] ?? "solid",
        fill: (_, number) => (isStacked ? `var(--${series.at(-number)?.colour}-fill)` : "none"),
      },
    },
    cursor: { y: false, points: { show: false }, drag: { x: true, y: false, setScale: false } },
    hooks: {
      setSelect: [
        (plot) => {
          const { left, width: chosenWidth } = plot.select;
          if (chosenWidth < 4) return;
          choose({ [`${id}.zoom`]: [left, left + chosenWidth].map((x) => plot.posToVal(x, "x").toFixed(3)).join() });
          plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
        },
      ],
    },
  };
}

export function dataOf({ rows, series, isStacked }: ChartProps): uPlot.AlignedData {
  const steps = [...rows, ...rows.slice(-1)];
  const times = steps.map((row, place) => amount(row, place < rows.length ? "from_s" : "to_s"));
  if (!isStacked) return [times, ...series.map(({ of }) => steps.map((row) => of(row) ?? null))];
  const upTo = (place: number) => (row: Row) =>
    series.slice(0, place + 1).reduce((sum, { of }) => sum + (of(row) ?? 0), 0);
  return [times, ...series.map((_, place) => steps.map(upTo(place))).reverse()];
}

export function Chart(props: ChartProps) {
  const element = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const width = useWidth(element);
  const shape = `${theme()} ${props.series.map((series) => series.name)}`;
  const plot = useMemo(
    () =>
      element.current && width > 0 && shape ? new uPlot(optionsOf(latest.current, width), [[]], element.current) : null,
    [width, shape],
  );
  useEffect(() => () => plot?.destroy(), [plot]);
  const zoomName = `${props.id}.zoom`;
  const zoom = setting(zoomName);
  useEffect(() => {
    const [min, max] = zoom ? numbersIn(zoomName, 2) : [];
    plot?.batch(() => {
      plot.setData(dataOf({ ...latest.current, rows: props.rows }));
      if (min !== undefined && max !== undefined && min < max) plot.setScale("x", { min, max });
    });
  }, [plot, props.rows, zoom, zoomName]);
  const names = props.series.map((series) => series.name).join(", ");
  return (
    <div class="chart">
      {zoom && (
        <button type="button" onClick={() => choose({ [zoomName]: "" })}>
          Show all
        </button>
      )}
      <div ref={element} role="img" aria-label={`${names} over time`} onDblClick={() => choose({ [zoomName]: "" })} />
    </div>
  );
}
