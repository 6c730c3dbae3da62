import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Page, Paging } from "../../../api/mod.ts";
import { whole } from "../format.ts";
import { type Polled, usePolled } from "../polling.ts";
import { Button } from "./actions.tsx";
import { Pending, Table, type TableProps } from "./layout.tsx";

const PAGE_SIZE = 50;

/** One page of a list at a time, so the list's length costs nothing. `pager` links to the other pages. */
export function usePages<Item>(
  subject: unknown[],
  load: (paging: Paging, signal: AbortSignal) => Promise<Page<Item>>,
): Polled<Page<Item>> & { pager: VNode | null } {
  const key = JSON.stringify(subject), [trail, setTrail] = useState({ key, cursors: [] as string[] });
  const cursors = trail.key === key ? trail.cursors : [], after = cursors.at(-1);
  const page = usePolled([key, after], (signal) => load({ after, limit: PAGE_SIZE }, signal));
  const { items, next } = page.data ?? {}, first = cursors.length * PAGE_SIZE;
  const goBack = () => setTrail({ key, cursors: cursors.slice(0, -1) });
  useEffect(() => {
    if (after && items?.length === 0) goBack();
  }, [items]);

  const pager = !after && !next ? null : (
    <nav class="pager" aria-label="Pages">
      <span class="muted grow">{items && `${whole(first + 1)}–${whole(first + items.length)}`}</span>
      <Button label="Previous page" icon="back" look="icon-only" disabled={!after} onClick={goBack} />
      <Button
        label="Next page"
        icon="next"
        look="icon-only"
        disabled={items && !next}
        onClick={() => next && setTrail({ key, cursors: [...cursors, next] })}
      />
    </nav>
  );
  return { ...page, pager };
}

export function PagedTable<Item>(
  { page, empty, ...table }: Omit<TableProps<Item>, "items"> & {
    page: ReturnType<typeof usePages<Item>>;
    empty: VNode;
  },
): VNode {
  const items = page.data?.items;
  return (
    <>
      {!items ? <Pending of={page} /> : items.length === 0 ? empty : <Table items={items} {...table} />}
      {page.pager}
    </>
  );
}
