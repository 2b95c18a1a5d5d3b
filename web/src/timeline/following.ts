// Where a call or a part of the critical path leads to.
import { finestAt } from "./queries";
import { type Arrow, formatThread, type Index, type Item, pathLane, type Tiles, within } from "./tiles";

// The call, or the part of the path, that begins or ends on a row at a time.
export interface Target {
  row: number;
  time: number;
  edge: "start" | "end";
  isOnPath?: boolean;
}

export interface Lead extends Target {
  words: string;
  arrow?: Arrow;
}

export const senderOf = (arrow: Arrow): Target => ({ row: arrow.from, time: arrow.sent, edge: "start" });
export const receiverOf = (arrow: Arrow): Target => ({ row: arrow.to, time: arrow.received, edge: "end" });

export const alongPath = (item: Item, sign: number): Target =>
  sign > 0
    ? { row: item.peer, time: item.end, edge: "start", isOnPath: true }
    : { row: item.tag, time: item.start, edge: "end", isOnPath: true };

const isCall = (index: Index, item: Item) => index.states[item.kind.state]?.subject.startsWith("mpi") === true;

export async function itemAt(tiles: Tiles, { row, time, edge, isOnPath }: Target): Promise<Item | undefined> {
  const slack = 1e5; // a wait is stored less exactly than a time
  const lanes = (await finestAt(tiles, row, time))?.rows.get(row) ?? [];
  const distance = (item: Item) => Math.abs(item[edge] - time);
  return lanes
    .flatMap((lane) => within(lane?.items ?? [], time - slack, time + slack))
    .filter((item) => (isOnPath ? item.lane === pathLane && distance(item) === 0 : isCall(tiles.index, item)))
    .sort((a, b) => distance(a) - distance(b))[0];
}

export async function leadsOf(tiles: Tiles, item: Item): Promise<Lead[]> {
  const { index } = tiles;
  const lead = (words: string, target: Target, arrow?: Arrow): Lead => ({
    ...target,
    ...(arrow && { arrow }),
    words: words.replace(
      "%",
      formatThread(index.rows[target.row]).replace(/^\w/, (letter) => letter.toLowerCase()),
    ),
  });
  if (item.lane === pathLane)
    return [lead("← Before: %", alongPath(item, -1)), lead("After: % →", alongPath(item, 1))].filter(
      ({ row }) => row >= 0,
    );
  if (!isCall(index, item)) return [];
  const arrowsAt = async (time: number) => (await finestAt(tiles, item.row, time))?.arrows ?? [];
  const received = (await arrowsAt(item.end)).filter(({ to, received }) => to === item.row && received === item.end);
  const sent = (await arrowsAt(item.start)).filter(
    ({ from, sent }) => from === item.row && (sent === item.start || (sent > item.start && sent < item.end)),
  );
  const leads = [
    ...received.map((arrow) => lead("← Sent by %", senderOf(arrow), arrow)),
    ...sent.map((arrow) => lead("Received by % →", receiverOf(arrow), arrow)),
  ];
  const world = index.rows[item.row]?.world;
  const peer = index.rows.findIndex((row) => row.rank === item.peer && row.world === world && row.child === null);
  if (peer < 0 || leads.some(({ row }) => index.rows[row]?.rank === item.peer)) return leads;
  const came: Target = { row: peer, time: item.start + Math.max(item.wait, 0), edge: "start" };
  return [lead(item.wait > 0 ? "← Waited for %" : "Go to %", came), ...leads];
}
