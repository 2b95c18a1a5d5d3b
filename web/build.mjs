// Builds the pages into one HTML file: node build.mjs OUTPUT [FOLDER], where FOLDER holds node_modules.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, posix, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

const web = dirname(fileURLToPath(import.meta.url));
const [output = join(web, "dist/index.html"), folder = web] = process.argv.slice(2);
const packages = resolve(folder, "node_modules");
const require = createRequire(join(packages, "any.js"));
const { buildSync } = require("esbuild");
const { Marked } = require("marked");

const read = (...path) => readFileSync(join(...path), "utf8");

// The pages of docs/, with their links to each other as addresses of the Links page.
function manual() {
  const docs = join(web, "../docs");
  const first = ["use.md", "pages.md", "reference/tables.md"];
  const pagesIn = (folder) =>
    readdirSync(join(docs, folder))
      .filter((file) => file.endsWith(".md"))
      .sort()
      .map((file) => posix.join(folder, file));
  const all = [...pagesIn("."), ...pagesIn("reference")];
  const files = new Set([...first.filter((file) => all.includes(file)), ...all]);
  return [...files].map((file) => {
    const name = file.slice(0, -3);
    const renderer = {
      link({ href, tokens }) {
        const text = this.parser.parseInline(tokens);
        if (href.startsWith("https://")) return `<a href="${href}">${text}</a>`;
        const [path, section = ""] = href.split("#");
        const page = path ? posix.join(posix.dirname(file), path) : file;
        if (!files.has(page)) return text;
        return `<a href="#links?doc=${page.slice(0, -3)}&amp;section=${section}">${text}</a>`;
      },
      image: () => "",
    };
    const text = read(docs, file);
    return { name, title: /^# (.*)/m.exec(text)?.[1] ?? name, html: new Marked({ renderer }).parse(text) };
  });
}

const licences = [
  { name: "parscope", text: read(web, "../LICENSE") },
  ...["preact", "uplot", "fzstd"].map((name) => ({ name, text: read(packages, name, "LICENSE") })),
];

const { outputFiles } = buildSync({
  entryPoints: [join(web, "src/main.tsx"), join(web, "src/styles/all.css")],
  outdir: "bundle",
  write: false,
  bundle: true,
  minify: true,
  target: ["es2022", "chrome105", "firefox113", "safari16.4"],
  nodePaths: [packages],
  define: {
    MANUAL: JSON.stringify(gzipSync(JSON.stringify(manual()), { level: 9 }).toString("base64")),
    LICENCES: JSON.stringify(licences),
  },
});
const built = (ending) => outputFiles.find((file) => file.path.endsWith(ending)).text;
const script = built(".js");
const parts = { script, style: built(".css"), hash: createHash("sha256").update(script).digest("base64") };
mkdirSync(dirname(output), { recursive: true });
writeFileSync(
  output,
  read(web, "src/index.html").replace(/\{\{(\w+)\}\}/g, (_, name) => parts[name]),
);
