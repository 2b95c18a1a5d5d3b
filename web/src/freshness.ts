// Whether what the pages show is the present. The writer's clock and the reader's may differ, so that is judged by
// watching the state change. Nothing here says anything about the job: its writer may have died alone.
import type { State } from "./run";

// "unchecked": it looks old by the reader's clock, and has not been watched for long enough to tell.
export type Freshness = "fresh" | "unchecked" | "unrenewed" | "unreachable";

const now = () => Date.now() / 1000;
const steady = () => performance.now() / 1000;

const watch = {
  writtenAt: 0,
  // When that state was written, by the reader's clock if it was seen to come, and its age at the last answer.
  cameAt: 0,
  age: 0,
  // For how long it has been seen not to change, by a clock that never jumps.
  seenAt: 0,
  quiet: 0,
  askedAt: undefined as number | undefined,
  failures: 0,
  updatedAt: 0,
  misses: 0, // of one update's parts, in a row. One may well be missed because the next update has replaced it
};

export function noteAsking(): void {
  watch.askedAt ??= steady();
}

// Without a state, the asking has failed.
export function noteAnswer(state?: State): void {
  watch.askedAt = undefined;
  watch.failures = state ? 0 : watch.failures + 1;
  if (!state) return;
  if (state.writtenAt !== watch.writtenAt) {
    watch.cameAt = watch.writtenAt === 0 ? state.writtenAt : now();
    watch.seenAt = steady();
  }
  watch.age = now() - watch.cameAt;
  watch.quiet = steady() - watch.seenAt;
  if (state.updatedAt !== watch.updatedAt) watch.misses = 0;
  watch.updatedAt = state.updatedAt;
  watch.writtenAt = state.writtenAt;
}

export function notePart(hasCome: boolean): void {
  watch.misses = hasCome ? 0 : watch.misses + 1;
}

export const failures = (): number => watch.failures;

export function freshnessOf(state: State): Freshness {
  const patience = 4 * state.heartbeat;
  if (state.mode === "file") return "fresh";
  if (watch.failures > 1 || watch.misses > 8 || steady() - (watch.askedAt ?? Infinity) > 3 * patience)
    return "unreachable";
  if (state.isOver || state.mode === "served") return "fresh";
  if (Math.max(watch.age, watch.quiet) < patience) return "fresh";
  return watch.quiet > Math.min(state.interval, state.heartbeat) + 3 ? "unrenewed" : "unchecked";
}
