// The search for states and sampled functions, with the number of its matches.
import { useEffect } from "preact/hooks";
import { setting } from "../address";
import { counted } from "../format";
import { Search } from "../parts/basics";
import { useAsync } from "./async";
import { scrollToMatch, step } from "./controls";
import type { Scene } from "./painting";
import { sumOver } from "./queries";
import { boundsOf } from "./scope";
import { bandOf, type Tiles } from "./tiles";

// The index has the counts of all that there is. Those of a selection need its tiles.
async function matchesIn(tiles: Tiles, { index, layout, found, region }: Scene): Promise<string> {
  if (!found) return "";
  const [from, to] = boundsOf(index);
  const states = index.states.filter((_, number) => found.states[number]);
  let calls = states.reduce((sum, state) => sum + state.calls, 0);
  if (calls > 0 && (region || layout.rows.length < index.rows.length || from > index.from || to < index.to)) {
    const rows = layout.rows.filter((row) => found.bands.includes(bandOf(row)));
    const { sums } = await sumOver(tiles, rows, from, to, region);
    calls = [...sums].reduce((all, [state, sum]) => all + (found.states[state] ? sum.calls + sum.earlier : 0), 0);
  }
  const sampled = [...found.functions].filter((own) => calls === 0 || own.module).length;
  const words = [calls > 0 && counted(Math.round(calls), "call"), sampled > 0 && counted(sampled, "sampled function")];
  return words.filter(Boolean).join(", ") || "no match";
}

export function Finder({ tiles, scene }: { tiles: Tiles; scene: Scene }) {
  const sought = setting("find").trim();
  const inputs = [tiles, sought, scene.layout.rows, scene.region, ...boundsOf(tiles.index)];
  const [words, isStale] = useAsync(() => matchesIn(tiles, scene), inputs);
  useEffect(() => {
    const timer = setTimeout(() => void scrollToMatch(tiles, scene), 200);
    return () => clearTimeout(timer);
  }, [sought]);
  const go = (sign: number) => void step(tiles, scene, sign);
  return (
    <>
      {sought && (
        <output class="faint matches" aria-busy={isStale}>
          {words}
        </output>
      )}
      <Search name="find" label="Find a call or function" onEnter={(isBackwards) => go(isBackwards ? -1 : 1)} />
      {sought && words !== "no match" && (
        <fieldset class="choice" aria-label="Matches">
          <button type="button" aria-label="Previous match" onClick={() => go(-1)}>
            ‹
          </button>
          <button type="button" aria-label="Next match" onClick={() => go(1)}>
            ›
          </button>
        </fieldset>
      )}
    </>
  );
}
