// Fetches a named piece of data: from this very file, or else by a script element, which works from file:// too.
import { decompress } from "fzstd";

declare global {
  interface Window {
    parscopeTake: (name: string, data: string) => void;
  }
}

const arrived = new WeakMap<Element, string>();
window.parscopeTake = (_name, data) => {
  if (document.currentScript) arrived.set(document.currentScript, data);
};

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

function byScript(address: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.onload = script.onerror = () => {
      script.remove();
      const data = arrived.get(script);
      if (data === undefined) reject(new Error(`${address} could not be loaded`));
      else resolve(data);
    };
    script.src = address;
    document.head.append(script);
  });
}

const scriptNamed = (name: string) => document.querySelector(`script[id="${name}"]`);
export const isEmbedded = (name: string): boolean => scriptNamed(name) !== null;

export async function loadBytes(name: string, query = ""): Promise<Uint8Array> {
  const embedded = scriptNamed(name)?.textContent;
  return decompress(fromBase64(embedded ?? (await byScript(`parscope-data/${name}.js${query}`))));
}

export async function loadJson<T>(name: string, query = ""): Promise<T> {
  return JSON.parse(new TextDecoder().decode(await loadBytes(name, query))) as T;
}
