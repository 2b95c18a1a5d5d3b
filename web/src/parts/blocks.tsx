// The program's matrices and vectors, as blocks in the colours and letters of their states.
import { inkOn, nthColour, placeOf } from "../colours";
import { whole } from "../format";
import { amount, groupBy, numberIn, type Row, textIn, useTable } from "../run";
import { Card, Empty, Prose } from "./basics";

const colourOf = (state: string) => nthColour(placeOf("block", state));

// The first of its letters that no earlier state has taken.
const letters = new Map<string, string>();
function letterOf(state: string): string {
  const taken = new Set(letters.values());
  const letter = letters.get(state) ?? [...state.toUpperCase().replaceAll(" ", "")].find((one) => !taken.has(one));
  letters.set(state, letter ?? "•");
  return letter ?? "•";
}

function Picture({ name, blocks, side }: { name: string; blocks: Row[]; side: number }) {
  const [rows, columns] = [amount(blocks[0], "rows"), amount(blocks[0], "columns")];
  const tile = numberIn(blocks[0], "tile") ?? 1;
  const gap = side >= 5 ? 0.05 : 0;
  const pattern = `blocks-${placeOf("matrix", name)}`;
  return (
    <figure style={{ flex: `${columns} 1 0`, maxWidth: `${columns * side}px` }}>
      <svg viewBox={`0 0 ${columns} ${rows}`} role="img" aria-label={`${name}, ${rows} by ${columns} blocks`}>
        <pattern id={pattern} width="1" height="1" patternUnits="userSpaceOnUse">
          <rect x={gap} y={gap} width={1 - 2 * gap} height={1 - 2 * gap} rx={2 * gap} fill="var(--sunken)" />
        </pattern>
        <rect width={columns} height={rows} fill={`url(#${pattern})`} />
        {blocks
          .filter((block) => block.state !== null && block.row !== null)
          .map((block) => {
            const [x, y, state] = [amount(block, "column"), amount(block, "row"), textIn(block, "state")];
            return (
              <g key={`${y} ${x} ${state}`}>
                <title>{`${name}(${y}, ${x}): ${state}`}</title>
                <rect
                  x={x + gap}
                  y={y + gap}
                  width={tile - 2 * gap}
                  height={tile - 2 * gap}
                  rx={2 * gap}
                  fill={colourOf(state)}
                />
                {side >= 9 && (
                  <text transform={`translate(${x + 0.5} ${y + 0.68}) scale(0.05)`} fill={inkOn(colourOf(state))}>
                    {letterOf(state)}
                  </text>
                )}
              </g>
            );
          })}
      </svg>
      <figcaption>{name}</figcaption>
    </figure>
  );
}

export function Blocks() {
  const table = useTable("blocks");
  const rows = table?.rows ?? [];
  const matrices = [...groupBy(rows, (row) => textIn(row, "name"))];
  const states = groupBy(
    rows.filter((row) => row.state !== null),
    (row) => textIn(row, "state"),
  );
  const tile = Math.max(...matrices.map(([, [row]]) => amount(row, "tile")));
  const longest = Math.max(...matrices.flatMap(([, [row]]) => [amount(row, "rows"), amount(row, "columns")]));
  return (
    <Card id="blocks" title="The matrix" about="Each block in the state that it has reached">
      {rows.length === 0 && (
        <Empty>
          <Prose text="The program describes no matrix. `parscope_blocks` and `parscope_block_state` draw one here." />
        </Empty>
      )}
      <div class="blocks">
        {matrices.map(([name, blocks]) => (
          <Picture key={name} name={name} blocks={blocks} side={Math.min(380 / longest, 44)} />
        ))}
      </div>
      <ul class="key">
        {[...states]
          .sort(([a], [b]) => placeOf("block", a) - placeOf("block", b))
          .map(([state, blocks]) => (
            <li key={state}>
              <i class="swatch lettered" style={{ background: colourOf(state), color: inkOn(colourOf(state)) }}>
                {letterOf(state)}
              </i>
              {state}{" "}
              <span class="faint">{whole(blocks.reduce((sum, row) => sum + (numberIn(row, "blocks") ?? 1), 0))}</span>
            </li>
          ))}
      </ul>
      {tile > 1 && (
        <p class="faint note">
          Each square of up to {tile} × {tile} blocks is drawn in the state that most of them have. The key counts all.
        </p>
      )}
      {table && table.leftOut > 0 && <p class="faint note">{whole(table.leftOut)} more blocks are not drawn.</p>}
    </Card>
  );
}
