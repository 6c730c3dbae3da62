export interface Paging {
  /** The `next` of the page before. */
  after?: string;
  /** By default 100. The admin API takes from 1 to 1,000. */
  limit?: number;
}

export interface Page<Item> {
  items: Item[];
  /** Set if there are more. */
  next?: string;
}
