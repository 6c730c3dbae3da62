// What to tell someone who calls a function by its name in SQL, jq, Miller, pandas, Excel or JavaScript.
import { bareName, didYouMean } from "../../util/suggest.ts";
import { FUNCTIONS } from "./mod.ts";

/** By function, its names elsewhere. Here and below, letter case and underscores don't count. */
const SYNONYMS: Record<string, string> = {
  int: "integer to_int to_integer parse_int trunc truncate",
  float: "number to_number to_numeric to_float parse_float double value number_value",
  decimal: "numeric to_decimal",
  str: "string to_string to_str varchar",
  bool: "boolean to_bool to_boolean",
  json: "to_json json_encode json_stringify stringify dumps",
  parse_json: "from_json json_decode json_parse json_extract json_value parse loads",
  len: "length size strlen char_length character_length array_length cardinality",
  lower: "lowercase to_lower to_lowercase lcase ascii_downcase downcase casefold",
  upper: "uppercase to_upper to_uppercase ucase ascii_upcase upcase",
  trim: "strip btrim",
  replace: "replace_all str_replace substitute ssub gssub",
  split: "string_split str_split string_to_array splitax splita text_split",
  join: "array_to_string array_join joinv text_join",
  substr: "substring substr0 substr1 slice mid char_at",
  contains: "includes has has_key list_contains array_contains",
  extract: "regexp_extract regex_extract regexp_substr regextract regextract_or_else match",
  captures: "capture strmatchx regexp_match parse_regex",
  regex_replace: "regexp_replace replace_regex gsub sub re_sub",
  pad: "lpad left_pad pad_start rjust zfill",
  ceil: "ceiling round_up",
  floor: "round_down",
  min: "least list_min array_min",
  max: "greatest list_max array_max",
  sum: "add total list_sum array_sum",
  pow: "power",
  format_number: "fmtnum fmtifnum to_fixed fixed number_format to_locale_string",
  now: "today current_date current_timestamp getdate sysdate systime utcnow",
  date: "strptime to_date to_datetime to_timestamp timestamp datetime parse_date from_date from_unixtime sec2gmt " +
    "sec2date sec2gmtdate date_value",
  format_date: "strftime strftime_local date_format to_char",
  date_add: "date_sub add_days add_months timestamp_add edate",
  date_diff: "datedif timestamp_diff months_between age days",
  date_trunc: "timestamp_trunc date_bin time_bucket start_of",
  map: "list_transform array_transform transform list_apply array_map apply for_each",
  filter: "list_filter array_filter",
  any: "some",
  all: "every",
  sort_by: "list_sort array_sort sort_by_key sorted to_sorted",
  unique: "unique_by list_distinct array_distinct",
  reverse: "list_reverse array_reverse reversed",
  keys: "keys_unsorted get_keys map_keys json_keys object_keys",
  to_entries: "entries map_entries items",
  from_entries: "map_from_entries dict",
  base64_encode: "base64 to_base64 encode_base64 b64encode btoa",
  base64_decode: "base64d from_base64 decode_base64 unbase64 b64decode atob",
  url_encode: "uri encode_uri encode_uri_component encode_url quote percent_encode",
  url_decode: "urid decode_uri decode_uri_component decode_url unquote percent_decode",
  parse_url: "url url_parse url_split url_extract_host",
  parse_logfmt: "logfmt parse_key_value splitkv splitkvx",
  sha256: "sha2 hash digest",
  hmac: "hmac_sha256 create_hmac",
  coalesce: "if_null nvl if_na",
  uuid: "gen_random_uuid random_uuid uuid4 newid",
  env: "getenv",
};

/** Names that have no function of their own here, and what does their work. */
const ADVICE: [names: string, advice: string][] = [
  ["if iif ifs if_else case switch", 'Write "condition ? a : b"'],
  ["null_if", 'Write "a == b ? null : a"'],
  ["is_null is_na is_absent is_blank is_empty", 'Write x == null, or x == "" for empty text'],
  ["is_not_null not_null not_na is_present is_not_empty", 'Write x != null, or x != "" for empty text'],
  ["cast try_cast convert as_type", "Convert with int(), float(), decimal(), str(), bool() or date()"],
  ["concat concatenate concat_ws", 'Write "${a} ${b}", or join([a, b], " ")'],
  ["format printf sprintf text", 'Write a template such as "${a} of ${b}", or use format_number() or format_date()'],
  ["test regexp_matches regexp_like regex_match strmatch like ilike rlike", 'Write text matches "pattern"'],
  ["is_in", "Write x in [1, 2]"],
  ["between", 'Write "x >= low and x <= high"'],
  ["left", "Write substr(text, 0, n)"],
  ["right", "Write substr(text, -n)"],
  ["split_part", 'Write split(text, ",")[0], which counts from 0'],
  ["ltrim lstrip trim_start", 'Write regex_replace(text, "^\\s+", "")'],
  ["rtrim rstrip trim_end", 'Write regex_replace(text, "\\s+$", "")'],
  ["rpad right_pad pad_end ljust", "Write pad(text, -width)"],
  ["mod", "Write a % b"],
  ["log", "Write ln(x) or log10(x)"],
  ["log2", "Write ln(x) / ln(2)"],
  ["cbrt", "Write pow(x, 1 / 3)"],
  ["sign sgn", "Write x > 0 ? 1 : x < 0 ? -1 : 0"],
  ["clamp clip", "Write min(max(x, low), high)"],
  [
    "year month day hour minute second quarter week weekday day_of_week day_of_year date_part",
    'Write int(format_date(time, "%Y")) with the code of that part, or use date_trunc()',
  ],
  ["epoch unix_timestamp to_unixtime gmt2sec mktime", 'Write int(format_date(time, "%s"))'],
  ["values get_values map_values", "Write object[*]"],
  ["with_entries", "Write from_entries(map(to_entries(object), e => [e.key, e.value]))"],
  ["sum_product reduce fold", "Write sum(map(items, i => i.qty * i.price)), or use `state` or a `script` step"],
  ["count count_if", "Count records with an `aggregate` step, and items with len(array)"],
  ["avg mean average", "Use the reducer avg in an `aggregate` step, or sum(array) / len(array)"],
  ["first last", "It is a reducer of the `aggregate` step. For an item, write items[0] or items[-1]"],
  ["min_by max_by arg_min arg_max", "Use the reducer min_by or max_by in an `aggregate` step, or sort_by(array, …)[0]"],
  ["lag lead row_number rank dense_rank", "It is a function of the `window` step"],
  ["shift diff prev", "Use lag in a `window` step"],
  ["cumsum running_sum rolling", "Use sum in a `window` step"],
  ["select where", "Use a `filter` step for records, a `select` step for fields, and filter(array, i => …) for items"],
  ["sort order_by sort_values", "Use a `sort` step for records, and sort_by(array, i => …) for items"],
  ["distinct uniq dedup drop_duplicates", "Use a `dedup` step for records, and unique(array) for items"],
];

/** By reducer, its names elsewhere. */
const REDUCERS: Record<string, string> = {
  avg: "mean average",
  sum: "total",
  count: "size len",
  median: "",
  mode: "most_common",
  quantile: "quantile_cont percentile percentile_cont percentiles quantiles",
  stddev: "stddev_samp stdev std sd stdev_s",
  variance: "var var_samp var_s",
  min_by: "arg_min idxmin",
  max_by: "arg_max idxmax",
  first: "any_value arbitrary first_value",
  last: "last_value",
  collect: "list array_agg string_agg group_concat listagg",
  count_distinct: "nunique distinct_count count_unique",
  approx_quantile: "approx_percentile approx_quantiles reservoir_quantile",
  approx_count_distinct: "approx_distinct approx_n_unique hll",
};

/** Statistics that have no reducer of their own here, and what gives them. */
const REDUCER_ADVICE: [names: string, advice: string][] = [
  ["var_pop var_p", "Reduce to v: variance(x) and n: count(x), and then map v * (n - 1) / n"],
  ["stddev_pop stdev_p", "Reduce to s: stddev(x) and n: count(x), and then map s * sqrt((n - 1) / n)"],
  ["meaneb sem", "Reduce to s: stddev(x) and n: count(x), and then map s / sqrt(n)"],
  ["iqr", "Reduce to quantile(x, 0.25) and quantile(x, 0.75), and then subtract them in a map"],
  ["quantile_disc percentile_disc", "The reducer quantile(x, q) interpolates between two values"],
  ["minlen", "Use the reducer min(len(x))"],
  ["maxlen", "Use the reducer max(len(x))"],
  ["null_count", "Use the reducer sum(x == null ? 1 : 0)"],
];

/** By type of step, its names elsewhere. */
const STEPS: Record<string, string> = {
  aggregate: "group_by agg stats1 value_counts",
  split: "explode unnest",
  join: "merge lookup vlookup xlookup",
  drop: "del unset mapexcept",
  select: "pick cut mapselect",
  rename: "",
  pivot: "pivot_table",
  unpivot: "melt",
  flatten: "json_normalize",
  unflatten: "",
  limit: "head top",
  tail: "",
  sample: "",
  filter: "where",
  map: "put mutate with_columns",
  sort: "order_by sort_values",
  dedup: "distinct uniq drop_duplicates",
  describe: "summary summarize",
  fill: "fill_na ffill fill_down fill_empty",
};

function isAmong(name: string, names: string): boolean {
  return names.split(" ").some((each) => bareName(each) === bareName(name));
}

function ownName(name: string, table: Record<string, string>): string | undefined {
  return Object.keys(table).find((own) => isAmong(name, `${own} ${table[own]}`));
}

/** The type of step that does what another tool calls by this name. */
export function stepKnownAs(name: string): string | undefined {
  return ownName(name, STEPS);
}

/** Miller writes the 90th percentile as `p90`. */
function adviceOnStatistic(name: string): string | undefined {
  const percent = /^p(\d\d?|100)$/i.exec(name)?.[1];
  if (percent) return `Use the reducer quantile(x, ${Number(percent) / 100})`;
  return REDUCER_ADVICE.find(([names]) => isAmong(name, names))?.[1];
}

/** As `hintFor`, for a name that stands where a reducer must. */
export function adviceOnReducer(name: string): string {
  const own = ownName(name, REDUCERS), advice = own ? `Did you mean "${own}"?` : adviceOnStatistic(name);
  return advice ? ` ${advice}` : "";
}

/** The sentence, with a space before it, that leads from a name to what does its work here. It may be empty. */
export function hintFor(name: string): string {
  const builtIn = FUNCTIONS.keys().find((each) => isAmong(name, each)) ?? ownName(name, SYNONYMS);
  if (builtIn) return ` Did you mean "${builtIn}"? Write ${FUNCTIONS.get(builtIn)!.signature}`;
  const advice = ADVICE.find(([names]) => isAmong(name, names))?.[1] ?? adviceOnStatistic(name);
  const reducer = ownName(name, REDUCERS), step = stepKnownAs(name);
  if (advice) return ` ${advice}`;
  if (reducer) return ` Use the reducer ${reducer} in an \`aggregate\` or \`window\` step`;
  return step ? ` Use the step \`${step}\`` : didYouMean(name, FUNCTIONS.keys());
}
