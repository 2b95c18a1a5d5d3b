// Perfetto's own trace processor, from the WebAssembly build that its user interface has.
//   node trace_processor.mjs FOLDER TRACE SQL...
// prints a line for each query, which must give one cell of text.
import { webcrypto as crypto } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";

const [folder, trace, ...queries] = process.argv.slice(2);

// The little of Protocol Buffers that its calls need.
const varint = (number) => (number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))]);
const nested = (field, bytes) => Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(bytes.length)]), bytes]);

function fields(bytes, wanted) {
  const found = [];
  let at = 0;
  const next = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * next());
  while (at < bytes.length) {
    const key = next();
    const length = key % 8 === 2 ? next() : key % 8 === 1 ? 8 : 0 * next();
    if (key >> 3 === wanted) found.push(bytes.subarray(at, at + length));
    at += length;
  }
  return found;
}
const inside = (bytes, path) => path.reduce((all, field) => all.flatMap((one) => fields(one, field)), [bytes]);

// It expects to be a browser's worker.
class LocalRequest {
  open(_method, name) {
    this.response = readFileSync(join(folder, name));
  }
  send() {}
}
const worker = { location: { href: "" }, importScripts() {}, XMLHttpRequest: LocalRequest };
Object.assign(worker, { self: worker, console: { ...console, log() {} }, performance, crypto, TextDecoder, Uint8Array });
runInNewContext(readFileSync(join(folder, "engine_bundle.js"), "utf8"), worker);
let replies = [];
const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
await new Promise((resolve) => setTimeout(resolve));
worker.onmessage({ data: port });

let sequence = 0;
function call(method, argument = Buffer.alloc(0)) {
  replies = [];
  port.onmessage({ data: nested(1, Buffer.concat([Buffer.from([8, ...varint(sequence++), 16, method]), argument])) });
  const reply = Buffer.concat(replies);
  const [error] = [201, 203].flatMap((result) => inside(reply, [1, result, 2]));
  if (error?.length) throw new Error(error.toString());
  return reply;
}

const [append, finalize, query] = [1, 2, 3];
call(append, nested(101, readFileSync(trace)));
call(finalize);
for (const sql of queries) {
  const reply = call(query, nested(103, nested(1, Buffer.from(sql))));
  console.log(Buffer.concat(inside(reply, [1, 203, 3, 5])).toString().replaceAll("\0", ""));
}
