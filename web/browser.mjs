// Lets the tests and the benchmark, which are Python, drive Chromium: node browser.mjs CHROMIUM
// Each line of input is a method of Playwright's page and its arguments, as JSON. Each line of output is the result.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2], args: ["--disable-gpu", "--disable-quic"] });
let page = await browser.newPage();
let faults = [];
let requests = [];

const own = {
  async open(options) {
    await page.context().close();
    page = await browser.newPage({ viewport: { width: 1360, height: 860 }, ...options });
    page.setDefaultTimeout(30_000);
    [faults, requests] = [[], []];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("request", (request) => requests.push(request.url()));
    page.on("console", (message) => {
      // A part may be replaced while it is being loaded.
      if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
    });
  },
  faults: () => faults,
  requests: () => requests,
};

for await (const line of createInterface({ input: process.stdin })) {
  const [method, ...words] = JSON.parse(line);
  const [first, second] = method.split(".");
  try {
    const holder = second ? page[first] : first in own ? own : page;
    const result = await holder[second ?? first](...words);
    const isData = /^(evaluate|innerText|getAttribute|inputValue|url|faults|requests)$/.test(method);
    console.log(JSON.stringify({ result: isData ? result : null }));
  } catch (error) {
    console.log(JSON.stringify({ error: `${error}\n${faults.join("\n")}` }));
  }
}
await browser.close();
