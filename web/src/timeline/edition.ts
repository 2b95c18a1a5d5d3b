// The edition of the timeline that is on the screen.
import { useEffect } from "preact/hooks";
import { loadJson } from "../loading";
import { askAgain, changed } from "../run";
import { type Index, Tiles } from "./tiles";

let current: Tiles | undefined;
let requested = "";
export const inView = { bands: [0], from: 0, to: 0, finest: Infinity };

// The old edition stays on the screen until the new one can replace it without a flicker.
async function loadEdition(name: string): Promise<void> {
  requested = name;
  try {
    const tiles = new Tiles(name, await loadJson<Index>(name));
    while (current && requested === name) {
      await new Promise<void>((resolve) => {
        tiles.onArrival = resolve;
        for (const band of inView.bands) tiles.cover(band, inView.from, inView.to, inView.finest);
        if (!tiles.isBusy) resolve();
      });
      for (const band of inView.bands) tiles.cover(band, inView.from, inView.to, inView.finest);
      if (!tiles.isBusy) break;
    }
    tiles.onArrival = changed;
    if (requested === name || !current) current = tiles;
    changed();
  } catch {
    askAgain(() => {
      if (requested === name) requested = "";
      changed();
    });
  }
}

export function useEdition(name: string): Tiles | undefined {
  useEffect(() => {
    if (requested !== name) void loadEdition(name);
  });
  return current;
}
