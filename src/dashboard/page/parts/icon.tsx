import type { VNode } from "preact";

const RING = "M2 8a6 6 0 1 0 12 0A6 6 0 0 0 2 8";

/** Strokes on a grid of 16. */
const PATHS = {
  logo: "M11.5 4h-5a2 2 0 0 0 0 4h3a2 2 0 0 1 0 4h-5",
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  flow: "M2 2h4.5v4.5H2zM9.5 9.5H14V14H9.5zM4.25 6.5v3.25a2 2 0 0 0 2 2H9.5",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  hourglass: "M4 2h8M4 14h8M5 2v2.5L8 8l-3 3.5V14M11 2v2.5L8 8l3 3.5V14",
  search: "M2.5 7a4.5 4.5 0 1 0 9 0 4.5 4.5 0 0 0-9 0M10.5 10.5L14 14",
  clock: `${RING}M8 4.5V8l2.5 1.5`,
  bolt: "M9 1.5L3 9h4.5L7 14.5 13 7H8.5z",
  database: "M3 4c0-2.6 10-2.6 10 0S3 6.6 3 4v8c0 2.6 10 2.6 10 0V4M3 8c0 2.6 10 2.6 10 0",
  server: "M2 2.5h12V7H2zM2 9h12v4.5H2zM4.5 4.75h.01M4.5 11.25h.01",
  shuffle: "M2.5 5.5h11L11 3M13.5 10.5h-11L5 13",
  fork: "M2 8h4l4-4h4M6 8l4 4h4",
  download: "M8 2v8M5 7l3 3 3-3M2.5 10.5v3h11v-3",
  check: "M3 8.5l3.5 3.5L13 4.5",
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M4.5 3l8 5-8 5z",
  replay: "M2.5 2.5V6H6M2.8 6A5.5 5.5 0 1 1 2.8 10",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.5 9h7l.5-9",
  edit: "M2.5 13.5l.7-3.2L11 2.5 13.5 5l-7.8 7.8z",
  next: "M6 3.5L10.5 8 6 12.5",
  back: "M10 3.5L5.5 8l4.5 4.5",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  theme: `${RING}M8 2v12M8 5.5h5M8 8h6M8 10.5h5`,
  keyboard: "M1.5 4h13v8h-13zM4.5 6.75h.01M8 6.75h.01M11.5 6.75h.01M5.5 9.5h5",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Tile({ icon, tone = "" }: { icon: IconName; tone?: string }): VNode {
  return (
    <span class={`tile ${tone}`}>
      <Icon name={icon} />
    </span>
  );
}
