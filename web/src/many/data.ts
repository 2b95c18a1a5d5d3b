// What a page of `compare`, `sweep` or `list` holds, as src/report/web/many_runs.cpp writes it.
import { isEmbedded, loadJson } from "../loading";
import { addRows } from "../long_tables";
import type { Table } from "../run";

interface Common<Kind, Tables extends string> {
  kind: Kind;
  title: string;
  version: string;
  writtenAt: number;
  tables: Record<Tables, Table>;
}

export interface Comparison extends Common<"comparison", "runs" | "breakdown" | "changes" | "settings"> {
  explanation: string;
  first: string;
  last: string;
  isScaling: boolean;
}

export interface Sweep extends Common<"sweep", "sweep" | "breakdown" | "setting"> {
  advice: { heading: string; why: string; line: string }[];
  method: string;
  remarks: string[];
  isByStep: boolean;
  minEfficiency: number;
}

export type Grouping = "program" | "user" | "account" | "node";

export interface List extends Common<"list", "runs" | "all" | Grouping> {
  unreadable: string[];
}

export type Many = Comparison | Sweep | List;

export const isOfManyRuns = (): boolean => isEmbedded("many");

export async function loadMany(): Promise<Many> {
  const many = await loadJson<Many>("many");
  Object.values<Table>(many.tables).forEach(addRows);
  return many;
}
