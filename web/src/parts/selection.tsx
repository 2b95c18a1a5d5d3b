// The bar in which ranks, steps, seconds and a region are chosen for all pages, and what it says of that choice.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { goTo, type Selection, selection, selectionNames, setting } from "../address";
import { textIn, useJob, useSelected, useWholePart } from "../run";
import { storedSelections, useAnswer } from "../selected";
import { Card, Empty, Loading, Prose } from "./basics";

const nothing = Object.fromEntries(selectionNames.map((name) => [name, ""]));

// It takes effect when it is left, or by Enter.
export function Field(props: { name: string; label: string; hint: string; offers?: string[]; onFocus?: () => void }) {
  const { name, offers = [] } = props;
  return (
    <label class="field" data-field={name}>
      <span class="faint">{props.label}</span>
      <input
        key={setting(name)}
        defaultValue={setting(name)}
        placeholder={props.hint}
        list={`offers-${name}`}
        autocomplete="off"
        spellcheck={false}
        onFocus={props.onFocus}
        onChange={(event) => goTo({ [name]: event.currentTarget.value.trim() })}
      />
      <datalist id={`offers-${name}`}>
        {[...new Set(offers)].map((offer) => (
          <option key={offer} value={offer} />
        ))}
      </datalist>
    </label>
  );
}

// What a folder or a file holds of one kind, or else some of all that a server can make.
export function useOffers(isWanted: boolean): (name: keyof Selection) => string[] {
  const job = useJob();
  const isServed = job.mode === "served";
  const parts = [
    useWholePart(isServed && isWanted ? "quick" : null),
    useWholePart(isServed && isWanted ? "tables" : null),
  ];
  const names = (table: string, column: string) =>
    parts.flatMap((part) => part?.tables[`${table} all`]?.rows ?? []).map((row) => textIn(row, column));
  const offers = (name: keyof Selection) =>
    name === "ranks"
      ? Array.from({ length: Math.min(job.ranks, 16) }, (_, rank) => String(rank))
      : name === "steps"
        ? ["all", "setup"]
        : [...names("regions", "name").slice(0, 200), ...names("phases", "function").filter((one) => one[0] !== "(")];
  return (name) => (isServed ? offers(name) : storedSelections(job).flatMap((stored) => stored[name] ?? []));
}

export function SelectionBar() {
  const job = useJob();
  const [wantsRegions, setWantsRegions] = useState(false);
  const offers = useOffers(wantsRegions);
  return (
    <fieldset class="selection" aria-label="Selection, for all pages">
      {(job.ranks > 1 || setting("ranks")) && <Field name="ranks" label="Ranks" hint="all" offers={offers("ranks")} />}
      <Field name="steps" label="Steps" hint="10-20" offers={offers("steps")} />
      <Field name="from" label="Seconds" hint="start" />
      <Field name="to" label="to" hint="end" />
      <Field
        name="region"
        label="Region"
        hint="or a function"
        offers={offers("region")}
        onFocus={() => setWantsRegions(true)}
      />
      {selectionNames.some(setting) && (
        <button type="button" class="plain" onClick={() => goTo(nothing)}>
          Clear
        </button>
      )}
    </fieldset>
  );
}

export function SelectionNote() {
  const about = useSelected();
  if (!about?.title) return null;
  return (
    <p class="warning selected" role="status">
      Only {about.title}. <span class="faint">{about.caveat}</span>
    </p>
  );
}

// A page is drawn only if there are numbers for what is selected. The timeline can show any part by itself.
export function WithinSelection({ page, children }: { page: string; children: ComponentChildren }) {
  const job = useJob();
  const isOwn = ["links", "help"].includes(page) || (page === "timeline" && job.mode !== "served");
  const isSelecting = !isOwn && selectionNames.some(setting);
  const answer = useAnswer(isSelecting ? "quick" : null, selection());
  if (!isSelecting || answer?.about || (page === "timeline" && !answer)) return <>{children}</>;
  if (!answer?.refusal) return <Loading />;
  const held = storedSelections(job).filter((stored) => !stored.run);
  return (
    <Card id="refusal" title="No numbers for this selection">
      <Empty>
        <Prose
          text={answer.refusal.replace(/^./, (first) =>
            answer.refusal?.startsWith(job.run) ? first : first.toUpperCase(),
          )}
        />
      </Empty>
      <p class="offers">
        {[{}, ...held].map((stored) => {
          const words = Object.entries(stored).flat().join(" ") || "the whole run";
          return (
            <button key={words} type="button" onClick={() => goTo({ ...nothing, ...stored })}>
              {words}
            </button>
          );
        })}
      </p>
    </Card>
  );
}
