// The loops that were found in the machine code: their tables, and a note under each one's line in the source.
import { amount, type Row, textIn, useRows } from "../run";
import { type Looks, TableCard } from "./table";

export function LoopTables(looks: Looks) {
  return (
    <>
      <TableCard name="loops" title="Loops" hide={["address"]} firstRows={10} {...looks} />
      <TableCard name="builds" title="Builds" firstRows={5} isOptional />
    </>
  );
}

// Those of the function whose `lines` these are, by their first lines.
export function useLoops([line]: Row[]): Map<number, Row> {
  const isOwn = (loop: Row) => ["function", "module", "file"].every((column) => loop[column] === line?.[column]);
  return new Map(
    useRows("loops")
      .filter(isOwn)
      .map((loop) => [amount(loop, "line"), loop]),
  );
}

export function LoopNote({ loop, unit, words }: { loop?: Row; unit: string; words: (weight: number) => string }) {
  if (!loop) return null;
  const times = `${words(amount(loop, `total${unit}`))} total, ${words(amount(loop, `self${unit}`))} self`;
  return (
    <div class="loop">
      Loop of depth {amount(loop, "depth")}: {[times, textIn(loop, "summary")].filter(Boolean).join("; ")}
    </div>
  );
}
