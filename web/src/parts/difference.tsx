// What the flame graph is held against: other ranks, other steps, or another run.
import { goTo, selection, setting } from "../address";
import { type Row, useJob, useSelected } from "../run";
import { useAnswer } from "../selected";
import { Field, useOffers } from "./selection";

export interface Other {
  title: string;
  rows: Row[];
  scale: number; // which makes its times those of as many ranks and steps as are selected
}

const kinds = ["ranks", "steps", "run"] as const;
const chosenKind = () => kinds.find((kind) => kind === setting("against"));

// A text says why there is none. Undefined while it loads, and null if none is chosen.
export function useOther(table: string): Other | string | undefined | null {
  const job = useJob();
  const own = useSelected();
  const kind = chosenKind();
  const value = kind === "run" ? "other" : setting("other");
  const answer = useAnswer(kind && value ? "code" : null, { ...selection(), [kind ?? "run"]: value });
  if (!kind || !value) return null;
  if (!answer?.about || !own) return answer?.refusal;
  const { title, ranks, steps } = answer.about;
  const perStep = kind !== "ranks" && own.steps && steps ? own.steps / steps : 1;
  return {
    title: kind === "run" ? job.against : title,
    rows: answer.part?.tables[`${table} all`]?.rows ?? [],
    scale: kind === "ranks" ? own.ranks / ranks : perStep,
  };
}

export function OtherChoice() {
  const job = useJob();
  const offers = useOffers(false);
  const kind = chosenKind();
  const options = [
    ["", "No difference"],
    ...(job.ranks > 1 ? [["ranks", "Against ranks…"]] : []),
    ["steps", "Against steps…"],
    ...(job.against ? [["run", `Against ${job.against}`]] : []),
  ];
  return (
    <>
      <select
        aria-label="Difference"
        value={kind ?? ""}
        onChange={(event) => goTo({ against: event.currentTarget.value, other: "" })}
      >
        {options.map(([value, words]) => (
          <option key={value} value={value}>
            {words}
          </option>
        ))}
      </select>
      {kind && kind !== "run" && (
        <Field name="other" label="" hint={kind === "ranks" ? "1 or 4-7" : "30-40"} offers={offers(kind)} />
      )}
    </>
  );
}
