// Numbers, spelt as src/analysis/table/format.cpp spells them. test/numbers.tsv holds both to the same examples.
import type { Unit, Value } from "./run";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

// As in C, an exact tie goes to the even digit.
function fixed(number: number, decimals: number): string {
  const scaled = number * 10 ** decimals;
  const goesDown = Number.isInteger(number * 2 ** (decimals + 1)) && scaled % 2 === 0.5;
  return (goesDown ? Math.floor(scaled) / 10 ** decimals : number).toFixed(decimals);
}

const threeDigits = (number: number) => fixed(number, number < 9.995 ? 2 : number < 99.95 ? 1 : 0);

export const whole = (number: number): string => grouped.format(number);
export const counted = (count: number, thing: string): string =>
  `${whole(count)} ${thing}${count === 1 ? "" : thing.endsWith("s") ? "es" : "s"}`;
export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const fileName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

// The end of a long path says most.
export const endOfPath = (path: string): string =>
  path.length > 44 ? `…${path.slice(-43).replace(/^[^/]+(?=\/.)/, "")}` : path;

export function duration(seconds: number): string {
  if (seconds < 0) return `−${duration(-seconds)}`;
  if (seconds === 0) return "0 s";
  if (seconds >= 7200) return `${threeDigits(seconds / 3600)} h`;
  if (seconds >= 0.0995) return `${threeDigits(seconds)} s`;
  if (seconds >= 0.9995e-3) return `${threeDigits(seconds * 1e3)} ms`;
  return seconds >= 0.9995e-6 ? `${threeDigits(seconds * 1e6)} µs` : `${fixed(seconds * 1e9, 0)} ns`;
}

// As on a clock: "2 d 3 h", "4 min 10 s".
export function span(seconds: number): string {
  const all = Math.round(seconds);
  if (all < 100) return duration(seconds);
  if (all < 3600) return `${Math.floor(all / 60)} min ${all % 60} s`;
  if (all < 86400) return `${Math.floor(all / 3600)} h ${Math.floor(all / 60) % 60} min`;
  return `${Math.floor(all / 86400)} d ${Math.floor(all / 3600) % 24} h`;
}

function prefixed(number: number, unit: string): string {
  const power = Math.min(Math.floor(Math.log10(number / 0.9995) / 3), 6);
  return `${threeDigits(number / 1000 ** power)} ${" kMGTPE"[power]}${unit}`;
}

export const size = (bytes: number): string =>
  bytes < 0 ? `−${size(-bytes)}` : bytes < 999.5 ? counted(Math.round(bytes), "byte") : prefixed(bytes, "B");

export function percent(share: number): string {
  const isSlight = (share >= 0.0005 && share < 0.0095) || (share > 0.9905 && share < 0.9995);
  return `${fixed(100 * share, isSlight ? 1 : 0)}%`;
}

export function plain(number: number): string {
  const magnitude = Math.abs(number);
  if (magnitude >= 1e6) return `${number < 0 ? "−" : ""}${prefixed(magnitude, "")}`;
  return Number.isInteger(number) || magnitude >= 100 ? whole(number) : number.toPrecision(3);
}

// For an estimate.
export const roughly = (seconds: number): string =>
  `~${seconds < 99.5 ? `${Math.max(Math.round(seconds), 0)} s` : span(seconds)}`;

// The day is left out if it is today.
export function moment(secondsSince1970: number, hasDay = false): string {
  const date = new Date(1000 * secondsSince1970);
  const time = date.toLocaleTimeString("en-GB");
  if (!hasDay && date.toDateString() === new Date().toDateString()) return time;
  return `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric" })}, ${time}`;
}

export function formatValue(value: Value, unit: Unit, column = ""): string {
  if (value === null) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string" || unit === "id") return String(value);
  if (/bytes_per_s$/.test(column)) return `${size(value)}/s`;
  if (unit === "count" && /flops$/.test(column)) return plain(value);
  const spell = {
    seconds: duration,
    bytes: size,
    share: percent,
    count: whole,
    number: plain,
    text: plain,
    flag: plain,
  };
  return spell[unit](value);
}

const spellings: Record<string, string> = {
  mpi: "MPI",
  rss: "RSS",
  cpu: "CPU",
  cpus: "CPUs",
  gpu: "GPU",
  pci: "PCI",
  uuid: "UUID",
  smi: "SMI",
  nvidia: "NVIDIA",
  w: "W",
  c: "°C",
  io: "I/O",
  gflops: "GFLOP/s",
  flops: "operations",
  pid: "PID",
  tcp: "TCP",
  numa: "NUMA",
  mhz: "MHz",
  openmp: "OpenMP",
};

// The cells carry the unit.
export function heading(column: string): string {
  if (column === "step_s") return "Time per step";
  if (/^(min|mean|max)_(s|bytes|events)$/.test(column)) return `Rank ${column.split("_")[0]}`;
  const words = column
    .replace(/^written(?=_bytes_per_s$)/, "write")
    .replace(/_?bytes_per_s$/, "_rate")
    .replace(/(?<!_per)_(s|bytes)$|^_|^is_/g, "");
  return capitalised(
    words.replace(/[^_]+/g, (word) => (Object.hasOwn(spellings, word) && spellings[word]) || word),
  ).replaceAll("_", " ");
}
