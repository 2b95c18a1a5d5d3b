// As much of a browser as the sources touch while they load, and the data that a page would hold, by name.
export const embedded = new Map();
export const location = { hash: "" };
export const addEventListener = () => {};
export const matchMedia = () => ({ matches: false, addEventListener });
export const window = new EventTarget();
export const navigator = { language: "en-US" };
export const devicePixelRatio = 1;
export const document = {
  documentElement: { dataset: {} },
  createElement: () => ({ getContext: () => null }),
  querySelector: (selector) => ({ textContent: embedded.get(/"(.*)"/.exec(selector)[1]) }),
};

// Debian's Node.js 18 has none.
export class CustomEvent extends Event {}
