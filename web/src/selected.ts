// The parts of the run for a selection. A server makes any on request, and a folder or a file holds a few in one piece.
import { useEffect } from "preact/hooks";
import { type Selection, selectionNames } from "./address";
import { loadJson } from "./loading";
import { unpackTables } from "./long_tables";
import { askAgain, changed, type Part, type PartName, type State, useJob } from "./run";

// Which part of the run the tables are of.
export interface About {
  title: string;
  caveat: string;
  ranks: number;
  steps: number | null;
}

// A refusal says why there is no such selection, or that these pages do not hold it.
export interface Answer {
  about?: About;
  part?: Part;
  refusal?: string;
}

// With `run` it is of the run that `view --against` names.
export type Asked = Selection & { run?: string };
const askedNames = () => [...selectionNames, "run"] as const;

const maxKept = 24;
const answers = new Map<string, Answer>();
const requested = new Map<string, string>();

const keyOf = (asked: Asked): string =>
  askedNames()
    .map((name) => asked[name] ?? "")
    .join("\n");

export const storedSelections = (job: State): Asked[] =>
  job.stored.map((key) =>
    Object.fromEntries(key.split("\n").flatMap((text, i) => (text ? [[askedNames()[i], text]] : []))),
  );

const shellWord = (text: string): string =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

function lacking(job: State, asked: Asked): Answer {
  const options = selectionNames.flatMap((name) => (asked[name] ? [` --${name} ${shellWord(asked[name])}`] : []));
  const holder =
    job.mode === "file" ? "This file does" : job.isOver ? "These pages do" : "While the job runs, these pages do";
  const run = shellWord(job.run);
  return {
    refusal: `${holder} not hold that selection. \`parscope view ${run}${asked.run ? ` --against ${shellWord(job.against)}` : ""}\` serves pages with any${asked.run ? "" : `, and \`parscope report ${run}${options.join("")}\` prints it`}.`,
  };
}

async function load(job: State, id: string, name: string): Promise<void> {
  requested.set(id, name);
  const keep = (key: string, answer: Answer) => {
    if (answer.part) unpackTables(answer.part, name);
    answers.set(key, answer);
  };
  try {
    if (job.mode === "served") {
      const answer = await loadJson<Answer>(name);
      if (requested.get(id) === name || !answers.has(id)) keep(id, answer);
      const [oldest = ""] = answers.size > maxKept ? answers.keys() : [];
      answers.delete(oldest);
      requested.delete(oldest);
    } else {
      const stored = await loadJson<Record<string, Answer>[]>(name);
      for (const [place, parts] of stored.entries())
        for (const [part, answer] of Object.entries(parts)) keep(`${name} ${part} ${job.stored[place]}`, answer);
    }
    changed();
  } catch {
    askAgain(() => {
      if (requested.get(id) === name) requested.delete(id);
      changed();
    });
  }
}

// The latest edition that has come. Undefined while it loads, and if nothing is asked.
export function useAnswer(part: PartName | null | undefined, asked: Asked): Answer | undefined {
  const job = useJob();
  const key = keyOf(asked);
  const isServed = job.mode === "served";
  const isDue = part && key.trim() !== "" && (isServed || job.stored.includes(key));
  const digits = [...new TextEncoder().encode(key)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const name = isServed ? `${job.parts[part ?? "quick"]}-for-${digits}` : `${job.parts.tables}-selections`;
  const id = isServed ? `${part} ${key}` : name;
  useEffect(() => {
    if (isDue && requested.get(id) !== name) void load(job, id, name);
  });
  if (!part || key.trim() === "") return undefined;
  if (isServed) return answers.get(id);
  if (!isDue) return lacking(job, asked);
  // Every stored selection has its samples.
  const hasCome = answers.has(`${name} code ${key}`);
  return answers.get(`${name} ${part} ${key}`) ?? (hasCome ? lacking(job, asked) : undefined);
}
