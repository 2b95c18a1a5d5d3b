// The manual, which travels with the pages, and what its reference says of the tables' columns.
import { useEffect, useState } from "preact/hooks";
import { fromBase64 } from "./loading";

declare const MANUAL: string;

export interface Chapter {
  name: string;
  title: string;
  html: string;
}

export async function readManual(): Promise<Chapter[]> {
  const text = new Blob([fromBase64(MANUAL)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(text).json()) as Chapter[];
}

// As GitHub names a heading.
export const slugOf = (title: string | null) =>
  title
    ?.toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");

// By "SECTION COLUMN". The sections before the first table's have what any table may gain, and go by "".
type Meanings = Map<string, string>;

// They are taken from the manual so that no page holds them twice.
async function readMeanings(): Promise<Meanings> {
  const html = (await readManual()).find(({ name }) => name === "reference/tables")?.html ?? "";
  const page = new DOMParser().parseFromString(html.replaceAll("<br>", "\n"), "text/html");
  const meanings: Meanings = new Map();
  let section = "";
  for (const element of page.querySelectorAll("h3, tr")) {
    const [name, , meaning] = element.children;
    if (element.matches("h3") && element.firstChild?.nodeName === "CODE") section = slugOf(element.textContent) ?? "";
    if (element.matches("tr")) meanings.set(`${section} ${name?.textContent}`, meaning?.textContent ?? "");
  }
  return meanings;
}

let reading: Promise<Meanings> | undefined;

// `section` is the table's anchor in the reference. A meaning is empty until that is read, or if it has none.
export function useMeanings(section: string): (column: string) => string {
  const [meanings, setMeanings] = useState<Meanings>();
  useEffect(() => {
    reading ??= readMeanings();
    void reading.then(setMeanings);
  }, []);
  return (column) => meanings?.get(`${section} ${column}`) ?? meanings?.get(` ${column}`) ?? "";
}
