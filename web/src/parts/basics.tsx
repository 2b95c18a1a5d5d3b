// The small pieces of which every page is made.
import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { choose, isSafeAddress, setting } from "../address";
import { percent } from "../format";
import { freshnessOf } from "../freshness";
import { run } from "../run";

export const phone = matchMedia("(max-width: 800px)");

type Children = { children?: ComponentChildren };

// `show=ID` in the address marks a card, and brings it into view.
export function Card(props: { title: string; id?: string; about?: string; tools?: ComponentChildren } & Children) {
  const isMeant = props.id !== undefined && setting("show") === props.id;
  return (
    <section class={isMeant ? "card meant" : "card"} data-card={props.id} aria-label={props.title}>
      <div class="card-head">
        <div>
          <h2>{props.title}</h2>
          {props.about && <p class="faint">{props.about}</p>}
        </div>
        {props.tools && <div class="tools">{props.tools}</div>}
      </div>
      {props.children}
    </section>
  );
}

export const Pair = ({ children }: Children) => <div class="pair">{children}</div>;
export const Empty = ({ children }: Children) => <p class="empty">{children}</p>;
export const Loading = () =>
  run.state && freshnessOf(run.state) === "unreachable" ? (
    <Empty>This could not be loaded. The top of the page says why.</Empty>
  ) : (
    <p class="empty loading">Loading…</p>
  );
export const Metrics = ({ children }: Children) => <dl class="metrics">{children}</dl>;

// Text of parscope's own, in which `this` is code.
export const Prose = ({ text }: { text: string }) => (
  <>{text.split("`").map((part, i) => (i % 2 === 1 ? <code key={part}>{part}</code> : part))}</>
);

export function Metric(props: { name: string; value: string; note?: string | undefined }) {
  return (
    <div class="metric" data-metric={props.name}>
      <dt>{props.name}</dt>
      <dd class="value">{props.value}</dd>
      {props.note && <dd class="faint">{props.note}</dd>}
    </div>
  );
}

// Those without a value are left out.
export function Facts({ facts }: { facts: [string, ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name} data-fact={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

// The first is the default.
export function Choice(props: { name: string; label: string; options: [value: string, words: string][] }) {
  const now = chosen(props.name, props.options);
  return (
    <fieldset class="choice" aria-label={props.label}>
      {props.options.map(([value, words], place) => (
        <button
          key={value}
          type="button"
          aria-pressed={value === now}
          onClick={() => choose({ [props.name]: place === 0 ? "" : value })}
        >
          {words}
        </button>
      ))}
    </fieldset>
  );
}

export const chosen = (name: string, options: [string, string][]): string =>
  (options.find(([value]) => value === setting(name)) ?? options[0])?.[0] ?? "";

export function Search(props: { name: string; label: string; onEnter?: (isBackwards: boolean) => void }) {
  return (
    <input
      type="search"
      placeholder={props.label}
      aria-label={props.label}
      value={setting(props.name)}
      onInput={(event) => choose({ [props.name]: event.currentTarget.value })}
      onKeyDown={(event) => event.key === "Enter" && props.onEnter?.(event.shiftKey)}
    />
  );
}

export const matches = (text: string, sought: string): boolean =>
  text.toLowerCase().includes(sought.trim().toLowerCase());

export function ExternalLink({ to, children }: { to: string } & Children) {
  if (!isSafeAddress(to)) return <>{children}</>;
  return (
    <a class="external" href={to} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

export interface Slice {
  name: string;
  share: number;
  fill: string; // a background of CSS
  words?: string;
}

export function Stack({ slices }: { slices: Slice[] }) {
  const words = (slice: Slice) => `${slice.name} ${percent(slice.share)}`;
  const shown = slices.filter((slice) => slice.share > 0);
  return (
    <div class="stack" role="img" aria-label={shown.map(words).join(", ")}>
      {shown.map((slice) => (
        <span
          key={slice.name}
          title={words(slice)}
          style={{ width: `${100 * slice.share}%`, background: slice.fill }}
        />
      ))}
    </div>
  );
}

export const Swatch = ({ fill }: { fill: string }) => <i class="swatch" style={{ background: fill }} />;

// A bar of shares, with its key in the same order.
export function Shares({ slices }: { slices: Slice[] }) {
  return (
    <div class="shares">
      <Stack slices={slices} />
      <ul class="key">
        {slices.map((slice) => (
          <li key={slice.name}>
            <Swatch fill={slice.fill} />
            <span>{slice.name}</span> <b>{percent(slice.share)}</b> <span class="faint">{slice.words}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}

export interface Bar {
  name: string;
  share: number;
  words: string;
  link?: string;
  note?: string;
  indent?: number;
  fill?: string;
  waiting?: number; // the part of its share that is waiting
}

// On a phone a long name wraps, after its namespaces if it can.
const breakable = (name: string) =>
  phone.matches ? name.split(/(?<=::)/).flatMap((part, place) => [part, <wbr key={place} />]) : name;

export function Bars({ bars }: { bars: Bar[] }) {
  return (
    <ul class="bars">
      {bars.map((bar) => (
        <li key={`${bar.name} ${bar.note}`} style={{ marginLeft: `${1.25 * (bar.indent ?? 0)}rem` }}>
          <span class="name" title={`${bar.name} ${bar.note ?? ""}`}>
            {bar.link ? <a href={bar.link}>{breakable(bar.name)}</a> : bar.name}{" "}
            <small class="faint">{breakable(bar.note ?? "")}</small>
          </span>
          <span class="amount">{bar.words}</span>
          <span class="track" hidden={Number.isNaN(bar.share)}>
            {bar.waiting ? (
              <span style={{ width: `${100 * bar.waiting}%`, background: "var(--waiting-fill)" }} />
            ) : null}
            <span style={{ width: `${100 * Math.min(bar.share - (bar.waiting ?? 0), 1)}%`, background: bar.fill }} />
          </span>
        </li>
      ))}
    </ul>
  );
}

export function useWidth(element: RefObject<HTMLElement>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const watched = element.current;
    if (!watched) return undefined;
    const observer = new ResizeObserver(() => setWidth(watched.clientWidth));
    observer.observe(watched);
    setWidth(watched.clientWidth);
    return () => observer.disconnect();
  }, [element]);
  return width;
}
