// The frame around the pages.
import { type ComponentType, render } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { address, choose, linkTo, setting } from "./address";
import { failures } from "./freshness";
import { Header } from "./header";
import { isOfManyRuns } from "./many/data";
import { showManyRuns } from "./many/frame";
import { pages } from "./pages/list";
import { Empty, Loading, phone } from "./parts/basics";
import { SelectionBar, WithinSelection } from "./parts/selection";
import { OtherTables } from "./parts/table";
import { changed, groupBy, refresh, run, useChanges, usedTables } from "./run";
import { holdView, watchScrolling } from "./scrolling";

// Going back to a page by the menu finds it as it was left.
const lastViews = new Map<string, URLSearchParams>();

function Menu({ current }: { current: string }) {
  const menu = useRef<HTMLElement>(null);
  useEffect(() => {
    const link = menu.current?.querySelector<HTMLElement>(`[data-page="${current}"]`);
    if (link) menu.current?.scrollTo({ left: link.offsetLeft - (innerWidth - link.offsetWidth) / 2 });
  }, [current]);
  return (
    <nav ref={menu} class="menu" aria-label="Pages">
      <a class="brand" href={linkTo("main")}>
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <path fill="var(--compute)" d="M0 1h16v4H0zM0 6h9v4H0zM0 11h12v4H0z" />
          <path fill="var(--waiting)" d="M10 6h6v4h-6zM13 11h3v4h-3z" />
        </svg>
        parscope
      </a>
      {[...groupBy(pages, (page) => page.group)].map(([group, members]) => (
        <div key={group}>
          <span>{group}</span>
          {members.map(({ name, title, about }) => (
            <a
              key={name}
              href={linkTo(name, lastViews.get(name))}
              title={about}
              data-page={name}
              aria-current={name === current ? "page" : undefined}
            >
              {title}
            </a>
          ))}
        </div>
      ))}
    </nav>
  );
}

function Guarded({ name, View }: { name: string; View: ComponentType }) {
  usedTables.clear();
  const [fault] = useErrorBoundary((error) => console.error(error));
  return fault ? (
    <Empty>This page could not be drawn ({String(fault)}). parscope report has its tables.</Empty>
  ) : (
    <>
      <View />
      <OtherTables page={name} />
    </>
  );
}

function App() {
  useChanges();
  const main = useRef<HTMLElement>(null);
  const job = run.state;
  if (!job && failures() === 0) return <Loading />;
  if (!job) return <Empty>There is no data yet. Keep the folder parscope-data beside this file.</Empty>;
  const page = pages.find(({ name }) => name === address.page);
  lastViews.set(address.page, address.settings);
  document.title = `${page?.title ?? "No such page"} · ${job.program}${job.status === "unknown" ? "" : `, ${job.status}`} · ${job.run} · parscope`;
  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip the menu
      </button>
      <Menu current={page?.name ?? ""} />
      <div class="content">
        <Header job={job} />
        <main ref={main} tabIndex={-1} aria-label={page?.title}>
          {page && !["links", "help"].includes(page.name) && <SelectionBar />}
          {page ? (
            <WithinSelection page={page.name}>
              <Guarded key={page.name} name={page.name} View={page.View} />
            </WithinSelection>
          ) : (
            <Empty>There is no page “{address.page}”.</Empty>
          )}
        </main>
      </div>
    </>
  );
}

// Wherever the focus is. A search field keeps its text until there is nothing else to close.
addEventListener("keydown", (event) => {
  const open = ["pick", "sample", "sum", "pair"].filter(setting);
  if (event.key !== "Escape" || open.length === 0) return;
  event.preventDefault();
  choose(Object.fromEntries(open.map((name) => [name, ""])));
});
phone.addEventListener("change", changed);

watchScrolling(document.body);
holdView(setting("show"), history.state?.top);
const place = document.getElementById("app") ?? document.body;
if (isOfManyRuns()) {
  void showManyRuns(place);
} else {
  render(<App />, place);
  void refresh();
}
