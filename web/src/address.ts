// All that the reader has chosen is in the address, so that a refresh keeps it and it can be shared.
import { changed } from "./run";
import { holdView } from "./scrolling";

export const address = { page: "", settings: new URLSearchParams() };

let unwritten: number | undefined;

function read(): void {
  clearTimeout(unwritten);
  unwritten = undefined;
  const [, page, query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  address.page = page || "main";
  address.settings = new URLSearchParams(query);
}

// These hold on every page, and are written as the options of their names are: "0,4-7", "10-20", "1.5" and "solve".
export const selectionNames = ["ranks", "steps", "from", "to", "region"] as const;
export type Selection = Partial<Record<(typeof selectionNames)[number], string>>;

export const selection = (): Selection =>
  Object.fromEntries(selectionNames.filter(setting).map((name) => [name, setting(name)]));

export function isRankSelected(rank: number): boolean {
  const holds = (range: string) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return first <= rank && rank <= last;
  };
  return !setting("ranks") || setting("ranks").split(",").some(holds);
}

// It keeps the selection, unless a record of `settings` gives another.
export function linkTo(page: string, settings: Record<string, string> | URLSearchParams = {}): string {
  const own = settings instanceof URLSearchParams ? Object.fromEntries(settings) : { ...settings };
  if (settings instanceof URLSearchParams) for (const name of selectionNames) delete own[name];
  const all = Object.entries({ ...selection(), ...own }).filter(([, value]) => value !== "");
  const query = new URLSearchParams(all).toString().replaceAll("%2C", ",");
  return `#${page}${query && `?${query}`}`;
}

export const setting = (name: string): string => address.settings.get(name) ?? "";

function write(): void {
  clearTimeout(unwritten);
  unwritten = undefined;
  history.replaceState(history.state, "", linkTo(address.page, address.settings));
}

function change(settings: Record<string, string>): void {
  // A copy of the address opens at the card that the reader has turned to since a link was followed.
  const card = document.activeElement?.closest<HTMLElement>("[data-card]")?.dataset.card;
  if (card && setting("show")) address.settings.set("show", card);
  if (settings.show) holdView(settings.show);
  for (const [name, value] of Object.entries(settings)) {
    if (value === "") address.settings.delete(name);
    else address.settings.set(name, value);
  }
}

// Browsers limit how often the address may change, so it follows a moment later. If the reader has gone to another
// meanwhile, its event may still be on the way.
export function choose(settings: Record<string, string>): void {
  change(settings);
  clearTimeout(unwritten);
  const chosenAt = location.hash;
  unwritten = setTimeout(() => location.hash === chosenAt && write(), 150);
  changed();
}

// The same, for a choice that Back undoes.
export function goTo(settings: Record<string, string>): void {
  write();
  change(settings);
  const link = linkTo(address.page, address.settings);
  if (link !== location.hash) history.pushState(history.state, "", link);
  changed();
}

// Nothing unless there are so many.
export function numbersIn(name: string, count: number): number[] {
  const numbers = setting(name).split(",").map(Number.parseFloat);
  return numbers.length === count && numbers.every(Number.isFinite) ? numbers : [];
}

// Other schemes can run code.
export const isSafeAddress = (text: string): boolean => /^(https?:\/\/|file:\/\/|mailto:)/i.test(text);

read();
// What was chosen just before a link is followed must be there on the way back.
addEventListener("click", () => unwritten !== undefined && write(), { capture: true });
addEventListener("hashchange", () => {
  const before = address.page;
  read();
  if (address.page !== before) scrollTo(0, 0);
  holdView(setting("show"), history.state?.top);
  changed();
});
