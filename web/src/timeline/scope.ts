// What the selection of all pages means on the timeline: its times and its region. The layout has its ranks.
import { setting } from "../address";
import type { Index } from "./tiles";

// Between two steps that were timed, the others are spread evenly.
function afterSteps({ done, times }: Index["steps"], count: number): number | undefined {
  const next = done.findIndex((one) => one >= count);
  if (next <= 0) return times.at(next);
  const [least = 0, most = 0, early = 0, late = 0] = [done[next - 1], done[next], times[next - 1], times[next]];
  return Math.round(early + ((late - early) * (count - least)) / (most - least));
}

function timesOfSteps(steps: Index["steps"], text: string): (number | undefined)[] {
  if (/^set-?up$/.test(text)) return [undefined, steps.times[0]];
  const [first, last = first] = (text === "all" ? "1-" : text).split("-");
  return first ? [afterSteps(steps, Number(first) - 1), afterSteps(steps, last ? Number(last) : Infinity)] : [];
}

// The times that can be shown. They are all, if the selection has none of the run's.
export function boundsOf(index: Index): [from: number, to: number] {
  const time = (name: string) => (setting(name) ? Math.round(1e9 * Number.parseFloat(setting(name))) : undefined);
  const [from = index.from, to = index.to] = timesOfSteps(index.steps, setting("steps"));
  const bounds: [number, number] = [
    Math.max(from, time("from") ?? from, index.from),
    Math.min(to, time("to") ?? to, index.to),
  ];
  return bounds[0] < bounds[1] ? bounds : [index.from, index.to];
}

// A region that is not a state is a function of the sampled stacks.
export interface Region {
  name: string;
  states: Set<number>;
  frames: Set<number>; // all that lie below it
}

export function regionOf(index: Index, name: string): Region | undefined {
  if (!name) return undefined;
  const { functions, callers, called } = index.stacks;
  const isMeant = (state: Index["states"][number]) => state.name === name && !state.isInner && state.calls > 0;
  const states = new Set(index.states.flatMap((state, number) => (isMeant(state) ? [number] : [])));
  const frames = new Set<number>();
  for (const [place, back] of states.size === 0 ? callers.entries() : []) {
    const own = functions[called[place] ?? 0];
    if (own?.name === name || own?.name.endsWith(`::${name}`) || own?.label === name || frames.has(place + 1 - back))
      frames.add(place + 1);
  }
  return { name, states, frames };
}
