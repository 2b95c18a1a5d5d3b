// The run as it is known now. The state is asked for again and again; a part is loaded while a page shows it.
import { useEffect, useLayoutEffect, useReducer } from "preact/hooks";
import { selection, selectionNames, setting } from "./address";
import { failures, freshnessOf, noteAnswer, noteAsking, notePart } from "./freshness";
import { loadJson } from "./loading";
import { type Rest, unpackTables } from "./long_tables";
import { type About, useAnswer } from "./selected";

export type Value = string | number | boolean | null;
export type Unit = "text" | "id" | "flag" | "count" | "bytes" | "seconds" | "share" | "number";
export type Row = Record<string, Value>;
export type By = "all" | "rank" | "node" | "totals";
export type PartName = "quick" | "tables" | "code" | "ranks" | "timeline";

export interface Column {
  name: string;
  unit: Unit;
  estimatedIf: string;
  isShown: boolean;
  note: string;
  values: Value[];
}

export interface Table {
  columns: Column[];
  rows: Row[];
  leftOut: number;
  rest?: Rest;
  indented: string;
  note: string;
}

export interface Matrix {
  world: number | null;
  ranks: number;
  group: number;
  cells: [from: number, to: number, messages: number, bytes: number][];
}

export interface Part {
  asOf: number;
  tables: Record<string, Table>;
  rests?: Record<string, Rest>;
  rankGroups?: { first: number; last: number; table: string }[];
  matrix?: Matrix | null;
  sources?: { file: string; isNewer: boolean; lines: [number, string][] }[] | null;
  withoutLines?: string[];
  refusal?: string; // why it has no tables
}

export interface State {
  // "unknown" if it ran at the last update, which may be long ago.
  status: "running" | "finished" | "failed" | "killed" | "imported" | "unknown";
  // What an imported run was made from. Its `startedAt` is when that was done.
  source: string;
  ending: string;
  program: string;
  command: string;
  run: string;
  runPath: string;
  library: string;
  version: string;
  hasMpi: boolean;
  ranks: number;
  nodes: string[];
  startedAt: number;
  wall: number;
  about: About;
  stored: string[]; // the keys of the selections that a folder or a file holds
  against: string;
  silence: number;
  deadlocks: { ranks: number[]; polls: boolean }[];
  rankStates: { verdict: string; places: { ranks: string; words: string }[]; leftOut: number } | null;
  links: { title: string; address: string }[];
  updatedAt: number;
  writtenAt: number;
  heartbeat: number;
  mode: "served" | "folder" | "file";
  isOver: boolean;
  updates: number;
  interval: number;
  isPaceSet: boolean;
  parts: Record<PartName, string>;
  // As the analysis declares them.
  tables: Record<string, { description: string; page: string } & Record<By, PartName | null>>;
  rules: Record<string, { table: string; evidence: string }>;
}

export const run = {
  state: undefined as State | undefined,
  isPaused: false,
};

const listeners = new Set<() => void>();
const parts = new Map<PartName, Part>();
const requested = new Map<PartName, string>();
let timer: number | undefined;

export function changed(): void {
  for (const listener of listeners) listener();
}

export function useChanges(): void {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useLayoutEffect(() => {
    const listener = () => redraw(undefined);
    listeners.add(listener);
    return () => void listeners.delete(listener);
  }, []);
}

export async function refresh(wantsFresh = false): Promise<void> {
  clearTimeout(timer);
  noteAsking();
  const heard = await loadJson<State>("state", `?${wantsFresh ? "fresh&" : ""}at=${Date.now()}`).catch(() => undefined);
  noteAnswer(heard);
  if (heard && heard.updatedAt !== run.state?.updatedAt) run.state = heard;
  const state = run.state;
  if (state) state.writtenAt = heard?.writtenAt ?? state.writtenAt;
  const isFresh = state && freshnessOf(state) === "fresh";
  if (state?.status === "running" || state?.status === "unknown") state.status = isFresh ? "running" : "unknown";
  changed();
  // A server may be stopped, and a folder taken over by the next job, so they are watched even when this one is over.
  if (state?.mode === "file") return;
  const usual = state?.isOver ? 5 : Math.min((state?.interval ?? 1) / 2, Math.max((state?.wall ?? 0) / 10, 1), 5);
  clearTimeout(timer);
  timer = setTimeout(tick, 1000 * (failures() > 0 ? Math.min(failures(), 10) : isFresh ? Math.max(usual, 0.1) : 1));
}

function tick(): void {
  if (document.hidden || run.isPaused) timer = setTimeout(tick, 500);
  else void refresh();
}

// A part that was replaced before it could be loaded is asked for again, under the name in the next state.
export function askAgain(retry: () => void): void {
  setTimeout(() => void refresh().then(retry), 1000);
}

async function loadPart(part: PartName, name: string): Promise<void> {
  requested.set(part, name);
  try {
    const loaded = await loadJson<Part>(name);
    unpackTables(loaded, name);
    notePart(true);
    if (requested.get(part) === name || !parts.has(part)) parts.set(part, loaded);
    changed();
  } catch {
    notePart(false);
    askAgain(() => {
      if (requested.get(part) === name) requested.delete(part);
      changed();
    });
  }
}

export function useJob(): State {
  if (!run.state) throw new Error("a page was drawn before the state had come");
  return run.state;
}

// The latest edition that has come, whatever is selected.
export function useWholePart(part: PartName | null | undefined): Part | undefined {
  const { parts: names } = useJob();
  useEffect(() => {
    if (part && requested.get(part) !== names[part]) void loadPart(part, names[part]);
  });
  return part ? parts.get(part) : undefined;
}

// The same for what is selected.
export function usePart(part: PartName | null | undefined): Part | undefined {
  const isSelecting = selectionNames.some(setting);
  const whole = useWholePart(isSelecting ? null : part);
  const answer = useAnswer(part, selection());
  return answer?.refusal ? { asOf: 0, tables: {}, refusal: answer.refusal } : isSelecting ? answer?.part : whole;
}

// By how many seconds a part is older than the state, where that is enough to matter.
export function lagOf(part: PartName | null | undefined): number {
  const { wall = 0, isOver = true, interval = 0 } = run.state ?? {};
  const lag = wall - ((part && parts.get(part)?.asOf) || wall);
  return !isOver && lag > 2 * interval + 2 ? Math.round(lag) : 0;
}

const noTable: Table = { columns: [], rows: [], leftOut: 0, indented: "", note: "" };

// The tables that the page at hand has asked for, since its drawing began.
export const usedTables = new Set<string>();

// Undefined while it loads.
export function useTable(name: string, by: By = "all"): Table | undefined {
  usedTables.add(name);
  const holder = useJob().tables[name]?.[by];
  const part = usePart(holder);
  return holder && !part
    ? undefined
    : (part?.tables[`${name} ${by}`] ?? (part?.refusal ? { ...noTable, note: part.refusal } : noTable));
}

// What the tables are about. Undefined while that loads, and if there are none for what is selected.
export function useSelected(): About | undefined {
  const { about } = useJob();
  const answer = useAnswer("quick", selection());
  return selectionNames.some(setting) ? answer?.about : about;
}

export const useRows = (name: string, by: By = "all"): Row[] => (useTable(name, by) ?? noTable).rows;

export function numberIn(row: Row | undefined, column: string): number | undefined {
  const value = row?.[column];
  return typeof value === "number" ? value : undefined;
}

export const amount = (row: Row | undefined, column: string): number => numberIn(row, column) ?? 0;
export const textIn = (row: Row | undefined, column: string): string => String(row?.[column] ?? "");
export const tilde = (row: Row | undefined): string => (row?.estimated ? "~" : "");

export function groupBy<T, Key>(things: T[], keyOf: (thing: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const thing of things) {
    const key = keyOf(thing);
    if (!groups.get(key)?.push(thing)) groups.set(key, [thing]);
  }
  return groups;
}
