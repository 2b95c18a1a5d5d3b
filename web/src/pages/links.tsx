// The links that the user set, and the manual.
import { useEffect, useRef, useState } from "preact/hooks";
import { isSafeAddress, linkTo, setting } from "../address";
import { freshnessOf } from "../freshness";
import { type Chapter, readManual, slugOf } from "../manual";
import { Card, Empty, ExternalLink, Loading, Prose } from "../parts/basics";
import { textIn, useJob, useTable } from "../run";

function Manual() {
  // A second click on one link changes no address.
  const [clicks, setClicks] = useState(0);
  const isAsked = setting("doc") !== "";
  const [chapters, setChapters] = useState<Chapter[]>([]);
  const article = useRef<HTMLElement>(null);
  const chapter = chapters.find(({ name }) => name === setting("doc")) ?? chapters[0];
  const section = setting("section");
  useEffect(() => {
    const count = (event: MouseEvent) => {
      if ((event.target as Element).closest(".manual a")?.getAttribute("href") === location.hash)
        setClicks((n) => n + 1);
    };
    addEventListener("click", count);
    return () => removeEventListener("click", count);
  }, []);
  useEffect(() => void readManual().then(setChapters), []);
  useEffect(() => {
    if (!article.current || !chapter) return;
    // This is parscope's own text, built into the page. Nothing of a run's is ever read as HTML.
    article.current.innerHTML = chapter.html;
    const titles = [...article.current.querySelectorAll("h1, h2, h3, h4")];
    const title = titles.find((one) => slugOf(one.textContent) === section) ?? (isAsked ? titles[0] : undefined);
    title?.classList.add("meant");
    title?.scrollIntoView();
  }, [chapter, section, isAsked, clicks]);
  return (
    <Card id="manual" title="The manual">
      {!chapter && <Loading />}
      <div class="manual">
        <nav aria-label="Chapters">
          {chapters.map(({ name, title }) => (
            <a
              key={name}
              href={linkTo("links", { doc: name })}
              aria-current={name === chapter?.name ? "page" : undefined}
            >
              {title}
            </a>
          ))}
        </nav>
        <article ref={article} />
      </div>
    </Card>
  );
}

export function Links() {
  const job = useJob();
  const regions = useTable("regions");
  const documented = new Map(regions?.rows.map((row) => [textIn(row, "name"), textIn(row, "link")]));
  const links = [...job.links, ...[...documented].map(([title, address]) => ({ title, address }))].filter(
    ({ address }) => isSafeAddress(address),
  );
  return (
    <>
      <Card id="links" title="Your links">
        {links.length === 0 && (
          <Empty>
            <Prose text="There are none. Add one with `--link 'Title=https://…'`, or in `PARSCOPE_LINKS`." />
          </Empty>
        )}
        <ul class="links">
          {links.map(({ title, address }) => (
            <li key={title + address}>
              <ExternalLink to={address}>{title}</ExternalLink>{" "}
              {title !== address && <span class="faint">{address}</span>}
            </li>
          ))}
        </ul>
      </Card>
      {/* It is scrolled to, so what is above it must have its height first. */}
      {regions || freshnessOf(job) === "unreachable" ? <Manual /> : <Loading />}
    </>
  );
}
