import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Page, Paging, StepMetrics, StoredRecord, Where } from "../../../api/mod.ts";
import type { Held } from "../client.ts";
import { whole } from "../format.ts";
import { flows } from "../live.ts";
import { href, route, type ViewName } from "../route.ts";
import { Button } from "./actions.tsx";
import { EventLink, StepLink, Time } from "./labels.tsx";
import { Empty, Facts, Pending } from "./layout.tsx";
import { usePages } from "./paging.tsx";

/** Screens on which the list leaves no room for a record beside it. views.css has the same width. */
const NARROW = matchMedia("(max-width: 1080px)");

interface BrowserProps<Item> {
  view: ViewName;
  /** How many such records a step holds. */
  countAt(flow: string, step: string, counts: StepMetrics): number;
  load(query: Paging & Where, signal: AbortSignal): Promise<Page<Item>>;
  headline(item: Item): ComponentChildren;
  detail(item: Item): VNode;
  empty: VNode;
}

/** Stored records: a filter by step, a page of them, and the chosen one beside it. */
export function RecordBrowser<Item extends Held<StoredRecord>>(props: BrowserProps<Item>): VNode {
  const { flow, step } = route.value.params;
  return (
    <>
      <StepFilter {...props} />
      <Records key={`${flow}/${step}`} {...props} where={{ flow, step }} />
    </>
  );
}

function StepFilter({ view, countAt }: Pick<BrowserProps<unknown>, "view" | "countAt">): VNode | null {
  const here = route.value.params;
  const places = flows.value.flatMap(({ name: flow, steps }) =>
    Object.entries(steps).map(([step, counts]) => ({ flow, step, count: countAt(flow, step, counts) }))
  ).filter(({ count }) => count > 0);
  if (places.length === 0 && !here.flow) return null;
  return (
    <nav class="chips" aria-label="Steps">
      <a href={href(view)} aria-current={!here.flow}>All</a>
      {here.flow && !here.step && <a href={href(view, here)} aria-current>{here.flow}</a>}
      {places.map(({ flow, step, count }) => (
        <a
          key={`${flow}/${step}`}
          href={href(view, { flow, step })}
          aria-current={flow === here.flow && step === here.step}
        >
          {flow} / {step} <b>{whole(count)}</b>
        </a>
      ))}
    </nav>
  );
}

function Records<Item extends Held<StoredRecord>>(
  { where, load, headline, detail, empty }: BrowserProps<Item> & { where: Where },
): VNode {
  const page = usePages([], (paging, signal) => load({ ...paging, ...where }, signal)), items = page.data?.items;
  const [chosenId, choose] = useState<string>(), list = useRef<HTMLUListElement>(null), place = useRef(0);
  const pane = useRef<HTMLElement>(null);
  const index = items?.findIndex(({ id }) => id === chosenId) ?? -1, chosen = items?.[index];
  if (chosen) place.current = index;

  // Only the first record is selected automatically. Otherwise a click meant for one that has gone could hit another.
  useEffect(() => {
    if (chosenId === undefined && !NARROW.matches) choose(items?.[0]?.id);
    if (chosenId === undefined || chosen || document.activeElement !== document.body) return;
    const rows = list.current?.querySelectorAll("button") ?? [];
    rows[Math.min(place.current, rows.length - 1)]?.focus();
  }, [chosen === undefined, items?.[0]?.id]);

  function open(id: string) {
    choose(id);
    // On a narrow screen it is not in sight until the next render.
    requestAnimationFrame(() => pane.current?.focus());
  }

  if (items?.length === 0) return <div class="card">{empty}</div>;
  return (
    <div class={`browser ${chosen ? "is-open" : ""}`}>
      <div class="card browser-list">
        {!items && <Pending of={page} />}
        <ul ref={list}>
          {items?.map((item) => (
            <li key={item.id}>
              <button type="button" data-row aria-current={item === chosen} onClick={() => open(item.id)}>
                <strong class="clipped">{headline(item)}</strong>
                <span class="muted">
                  <span class="clipped grow">{item.flow} / {item.step}</span>
                  <Time at={item.since} />
                </span>
              </button>
            </li>
          ))}
        </ul>
        {page.pager}
      </div>
      <section class="card browser-detail" aria-label="Details" ref={pane} tabIndex={-1}>
        {chosen
          ? (
            <div key={chosen.id} class="stack padded">
              <div class="browser-back">
                <Button label="Back to the list" icon="back" onClick={() => choose("")} />
              </div>
              {detail(chosen)}
            </div>
          )
          : <Empty icon="back" title="Choose one from the list" />}
      </section>
    </div>
  );
}

export function RecordFacts({ of, more }: { of: Held<StoredRecord>; more: Record<string, ComponentChildren> }): VNode {
  const { flow, step, since, place, record_id } = of;
  return (
    <Facts
      facts={{
        Step: <StepLink flow={flow} step={step} />,
        Event: !place && <EventLink id={`${flow}:${record_id.split("/")[0]}`} />,
        Place: place,
        Since: <Time at={since} />,
        ...more,
      }}
    />
  );
}
