// The states by family, each of which can be hidden, and the functions with most samples.
import { choose, setting } from "../address";
import { whole } from "../format";
import { Swatch } from "../parts/basics";
import { groupBy } from "../run";
import type { Scene } from "./painting";
import { colourOfFunction, labelOf } from "./stacks";
import { type Index, keyOf } from "./tiles";

type State = Index["states"][number];

export const hiddenKeys = (): Set<string> => new Set(setting("hide").split(",").filter(Boolean));

const families: Record<string, string> = {
  mpi: "MPI",
  summed: "MPI",
  "mpi-io": "MPI-IO",
  file: "Files",
  blocked: "Blocked",
  region: "Regions",
  mark: "Marks",
  openmp: "OpenMP",
  math: "Math",
  "gpu-call": "CUDA",
  kernel: "Kernels",
  "gpu-transfer": "Transfers",
};

export function Legend({ scene: { index, colours, found, stacks, layout } }: { scene: Scene }) {
  const maxShown = 60;
  const hidden = hiddenKeys();
  const flip = (states: State[]) => {
    const keys = states.map(keyOf);
    const hides = keys.some((key) => !hidden.has(key));
    choose({ hide: [...new Set([...hidden, ...keys])].filter((key) => hides || !keys.includes(key)).join() });
  };
  const hasSummed = index.isThinned || index.shortest > 0;
  const listed = [...index.states.entries()].filter(
    ([number, { subject, calls }]) => (subject === "summed" ? hasSummed : calls > 0) && found?.states[number] !== false,
  );
  const sampled = layout.stackLanes > 0 ? stacks.heaviest.filter((own) => found?.functions.has(own) !== false) : [];
  const familyOf = ({ subject }: State) => (Object.hasOwn(families, subject) && families[subject]) || subject;
  return (
    <div class="legend">
      {sampled.length > 0 && (
        <div>
          <span class="faint">Sampled</span>
          <div>
            {sampled.slice(0, found ? 12 : 5).map((own) => (
              <button
                key={own.module + own.name}
                type="button"
                class="chip"
                title="Find it"
                onClick={() => choose({ find: setting("find") === labelOf(own) ? "" : labelOf(own) })}
              >
                <Swatch fill={`${colourOfFunction(own)}b0`} />
                {labelOf(own)}
              </button>
            ))}
          </div>
        </div>
      )}
      {[...groupBy(listed, ([, state]) => familyOf(state))].map(([family, members]) => (
        <div key={family}>
          <button
            type="button"
            class="plain family"
            title="Show or hide all these"
            onClick={() => flip(members.map(([, state]) => state))}
          >
            {family}
          </button>
          <div>
            {members.slice(0, maxShown).map(([number, state]) => (
              <button
                key={keyOf(state) + state.colour}
                type="button"
                class="chip"
                aria-pressed={!hidden.has(keyOf(state))}
                onClick={() => flip([state])}
              >
                <Swatch fill={colours[number] ?? ""} />
                {state.name}
              </button>
            ))}
            {members.length > maxShown && (
              <span class="faint">and {whole(members.length - maxShown)} more, which a search finds</span>
            )}
          </div>
        </div>
      ))}
    </div>
  );
}
