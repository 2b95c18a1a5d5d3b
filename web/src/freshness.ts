// Whether what the pages show is the present. The writer's clock and the reader's may differ, so that is judged by
// watching the state change. Nothing here says anything about the job: its writer may have died alone.
import type { State } from "./run";

// "unchecked": it looks old by the reader's clock, and has not been watched for long enough to tell.
export type Freshness = "fresh" | "unchecked" | "unrenewed" | "unreachable";

const now = () => Date.now() / 1000;

const watch = {
  writtenAt: 0,
  hasChanged: false,
  quiet: 0, // for how long it has been seen not to change
  answeredAt: 0,
  askedAt: undefined as number | undefined,
  failures: 0,
  updatedAt: 0,
  misses: 0, // of one update's parts, in a row. One may well be missed because the next update has replaced it
};

export function noteAsking(): void {
  watch.askedAt ??= now();
}

// Without a state, the asking has failed.
export function noteAnswer(state?: State): void {
  watch.askedAt = undefined;
  watch.failures = state ? 0 : watch.failures + 1;
  if (!state) return;
  const isNew = state.writtenAt !== watch.writtenAt;
  watch.hasChanged ||= isNew && watch.writtenAt !== 0;
  watch.quiet = isNew ? 0 : watch.quiet + Math.max(now() - watch.answeredAt, 0);
  if (state.updatedAt !== watch.updatedAt) watch.misses = 0;
  watch.updatedAt = state.updatedAt;
  watch.writtenAt = state.writtenAt;
  watch.answeredAt = now();
}

export function notePart(hasCome: boolean): void {
  watch.misses = hasCome ? 0 : watch.misses + 1;
}

export const failures = (): number => watch.failures;

export function freshnessOf(state: State): Freshness {
  const patience = 4 * state.heartbeat;
  if (state.mode === "file") return "fresh";
  if (watch.failures > 1 || watch.misses > 8 || now() - (watch.askedAt ?? now()) > 3 * patience) return "unreachable";
  if (state.isOver || state.mode === "served") return "fresh";
  if (watch.quiet > patience) return "unrenewed";
  if (watch.hasChanged || watch.answeredAt - state.writtenAt < patience) return "fresh";
  return watch.quiet > Math.min(state.interval, state.heartbeat) + 3 ? "unrenewed" : "unchecked";
}
