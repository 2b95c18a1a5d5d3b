// The frame around a page that is about many runs.
import { render } from "preact";
import { moment } from "../format";
import { useChanges } from "../run";
import { ThemeButton, theme } from "../theme";
import { ComparisonPage } from "./comparison";
import { loadMany, type Many } from "./data";
import { ListPage } from "./list";
import { SweepPage, sweepTitle } from "./sweep";

function Frame({ many }: { many: Many }) {
  useChanges();
  const title = many.kind === "sweep" ? sweepTitle(many) : many.title;
  document.title = `${title} · parscope`;
  const day = new Date(1000 * many.writtenAt).toLocaleDateString("en-GB", { dateStyle: "long" });
  return (
    <div class="many">
      <header>
        <h1>{title}</h1>
        <div class="controls">
          <span class="faint" title={moment(many.writtenAt)}>
            parscope {many.version} · {day}
          </span>
          <button type="button" onClick={() => print()}>
            Print
          </button>
          <ThemeButton />
        </div>
      </header>
      <main>
        {many.kind === "sweep" && <SweepPage {...many} />}
        {many.kind === "comparison" && <ComparisonPage {...many} />}
        {many.kind === "list" && <ListPage {...many} />}
      </main>
    </div>
  );
}

export async function showManyRuns(place: HTMLElement): Promise<void> {
  // Paper is white.
  addEventListener("beforeprint", () => document.documentElement.setAttribute("data-theme", "light"));
  addEventListener("afterprint", () => document.documentElement.setAttribute("data-theme", theme()));
  render(<Frame many={await loadMany()} />, place);
}
