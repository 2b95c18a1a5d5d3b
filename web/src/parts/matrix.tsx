// Who sends how much to whom. A stronger colour is more, on a scale that is logarithmic where amounts differ widely.
import { useLayoutEffect, useRef } from "preact/hooks";
import { choose, numbersIn } from "../address";
import { themed } from "../colours";
import { counted, plain, size } from "../format";
import { type Matrix, usePart } from "../run";
import { theme } from "../theme";
import { Card, Choice, chosen, Empty, useWidth } from "./basics";

const measures: [string, string][] = [
  ["bytes", "Bytes"],
  ["messages", "Messages"],
];
const margin = 40;

function paint(canvas: HTMLCanvasElement, matrix: Matrix, side: number, isBytes: boolean, picked: number[]): void {
  const pen = canvas.getContext("2d");
  if (!pen) return;
  canvas.width = canvas.height = Math.round((side + margin) * devicePixelRatio);
  pen.scale(devicePixelRatio, devicePixelRatio);
  const count = Math.ceil(matrix.ranks / matrix.group);
  const step = side / count;
  const gap = step > 8 ? 1 : 0;
  const amounts = matrix.cells.map((cell) => cell[isBytes ? 3 : 2]);
  const [least, most] = [Math.max(Math.min(...amounts), 1), Math.max(...amounts, 1)];
  const depth = (value: number) =>
    most > 30 * least ? Math.log(Math.max(value / least, 1)) / Math.log(most / least) : value / most;
  const [accent, ink, paper] = [themed("accent"), themed("ink"), themed("card")];
  pen.fillStyle = themed("sunken");
  pen.fillRect(margin, margin, side, side);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  pen.textAlign = "center";
  matrix.cells.forEach(([from, to], place) => {
    const value = amounts[place] ?? 0;
    pen.globalAlpha = 0.2 + 0.8 * depth(value);
    pen.fillStyle = accent;
    pen.fillRect(margin + to * step + gap, margin + from * step + gap, step - 2 * gap, step - 2 * gap);
    pen.globalAlpha = 1;
    pen.fillStyle = depth(value) > 0.55 ? paper : ink;
    if (step >= 54)
      pen.fillText(isBytes ? size(value) : plain(value), margin + (to + 0.5) * step, margin + (from + 0.5) * step);
  });
  pen.fillStyle = themed("faint");
  for (let place = 0; place < count; place += 2 ** Math.max(Math.ceil(Math.log2(34 / step)), 0)) {
    pen.fillText(String(place * matrix.group), margin + (place + 0.5) * step, margin - 9);
    pen.fillText(String(place * matrix.group), margin - 16, margin + (place + 0.5) * step);
  }
  pen.fillText("to rank", margin + side / 2, 9);
  pen.fillText("from", margin - 20, margin - 16);
  const [from, to] = picked;
  pen.strokeStyle = ink;
  pen.lineWidth = 2;
  if (from !== undefined && to !== undefined) pen.strokeRect(margin + to * step, margin + from * step, step, step);
}

function Picture({ matrix }: { matrix: Matrix }) {
  const holder = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const count = Math.ceil(matrix.ranks / matrix.group);
  const side = Math.min(useWidth(holder) - margin, 90 * count, 400);
  const picked = numbersIn("pair", 2);
  const [from = 0, to = 0] = picked;
  useLayoutEffect(() => {
    if (canvas.current && side > 0 && theme())
      paint(canvas.current, matrix, side, chosen("matrix", measures) === "bytes", picked);
  });
  const pick = (...pair: number[]) =>
    choose({ pair: pair.map((one) => Math.min(Math.max(Math.floor(one), 0), count - 1)).join() });
  const ranks = (place: number) =>
    matrix.group === 1
      ? `rank ${place}`
      : `ranks ${place * matrix.group}–${Math.min((place + 1) * matrix.group, matrix.ranks) - 1}`;
  const [, , messages = 0, bytes = 0] = matrix.cells.find((cell) => cell[0] === from && cell[1] === to) ?? [];
  const onKeyDown = (event: KeyboardEvent) => {
    const [down, right] =
      { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
    if (down === undefined || right === undefined) return;
    event.preventDefault();
    pick(from + down, to + right);
  };
  return (
    <div ref={holder} class="matrix">
      <canvas
        ref={canvas}
        tabIndex={0}
        aria-label="Traffic from each rank to each other. The arrow keys choose a pair."
        style={{ width: side + margin, height: side + margin }}
        onClick={(event) => pick(...[event.offsetY, event.offsetX].map((at) => ((at - margin) / side) * count))}
        onKeyDown={onKeyDown}
      />
      <p class="faint note" aria-live="polite">
        {picked.length === 0
          ? "A stronger colour is more. Click on a pair for its numbers."
          : `From ${ranks(from)} to ${ranks(to)}: ${counted(messages, "message")}, ${size(bytes)}.`}
        {matrix.group > 1 && ` Ranks are summed in groups of ${matrix.group}.`}
        {matrix.world !== null && ` This is world ${matrix.world}, the largest.`}
      </p>
    </div>
  );
}

export function MatrixCard() {
  const matrix = usePart("tables")?.matrix;
  return (
    <Card
      id="matrix"
      title="Rank to rank"
      about="Point-to-point traffic"
      tools={matrix && <Choice name="matrix" label="Measure" options={measures} />}
    >
      {matrix ? <Picture matrix={matrix} /> : <Empty>No rank has sent a point-to-point message.</Empty>}
    </Card>
  );
}
