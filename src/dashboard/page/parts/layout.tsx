import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { sentence } from "../format.ts";
import type { Polled } from "../polling.ts";
import { Icon, type IconName, Tile } from "./icon.tsx";

interface Titled {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function View({ title, badge, note, actions, children }: Titled & { badge?: VNode }): VNode {
  useEffect(() => void (document.title = `${title} · Sohara`), [title]);
  return (
    <div class="view">
      <header class="view-head">
        <div>
          <div class="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {note && <p class="muted">{note}</p>}
        </div>
        <div class="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export function Card({ title, note, actions, children }: Titled): VNode {
  return (
    <section class="card" aria-label={title}>
      <header class="card-head">
        <h2>{title}</h2>
        <span class="muted grow">{note}</span>
        {actions}
      </header>
      {children}
    </section>
  );
}

export function Brand(): VNode {
  return (
    <span class="brand">
      <span class="logo">
        <Icon name="logo" />
      </span>Sohara
    </span>
  );
}

export function Empty({ icon, title, children }: Pick<Titled, "title" | "children"> & { icon: IconName }): VNode {
  return (
    <div class="empty">
      <Tile icon={icon} />
      <strong>{title}</strong>
      {children && <p class="muted">{children}</p>}
    </div>
  );
}

export function Failure({ message }: { message?: string }): VNode | null {
  return message ? <p class="callout bad" role="alert">{sentence(message)}</p> : null;
}

/** A placeholder for data that is still loading. */
export function Pending({ of }: { of: Polled<unknown> }): VNode {
  return <div class="padded">{of.error ? <Failure message={of.error.message} /> : <p class="loading">Loading…</p>}
  </div>;
}

/** Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts).filter(([, value]) => value).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface TableProps<Item> {
  items: Item[];
  keyOf(item: Item): string;
  /** A cell's `class` may be `number`, or `main` for the one that takes the spare width. */
  columns: { name: string; class?: string; cell(item: Item): ComponentChildren }[];
}

/** On a phone, each row becomes a block of labelled cells. */
export function Table<Item>({ items, keyOf, columns }: TableProps<Item>): VNode {
  return (
    <div class="table">
      <table>
        <thead>
          <tr>{columns.map((column) => <th key={column.name} class={column.class}>{column.name}</th>)}</tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {columns.map(({ name, cell, class: kind }) => (
                <td key={name} class={kind} data-label={name}>{cell(item)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
