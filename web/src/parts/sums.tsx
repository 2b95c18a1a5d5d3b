// A sum over a table that has lost rows is too small, which the page must say.
import { useTable } from "../run";
import { counted } from "../words";

export function PartialSums({ of }: { of: string }) {
  const leftOut = useTable(of)?.leftOut ?? 0;
  if (leftOut === 0) return null;
  return (
    <p class="faint note">
      Figures from <code>{of}</code> lack {counted(leftOut, "row")}, for which this page had no room.{" "}
      <code>parscope report --table {of}</code> has all.
    </p>
  );
}
