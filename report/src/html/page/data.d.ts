// What report/src/html writes into the page. Times are nanoseconds.

export type Label = [name: string, category: string, file: number, line: number, isMuted: boolean];

/** A column for each figure. Path 0 is the whole, and a parent comes before its children. */
export interface Paths {
  parents: number[];
  labels: number[];
  calls: number[];
  totals: number[];
  owns: number[];
}

export type FunctionRow = [label: number, calls: number, total: number, own: number, mostOwn: number, atRank: number];

export interface View {
  source: "calls" | "samples" | "devices";
  clock: string;
  paths: Paths;
  functions: FunctionRow[];
  /** For the first few functions, the self time in each of the page's columns. */
  heat: number[][];
}

export interface Messages {
  /** The ranks of each row, and of each column. */
  blocks: string[];
  cells: [from: number, to: number, count: number, bytes: number][];
}

export interface Counter {
  name: string;
  unit: string;
  rank: number | null;
  points: [seconds: number, value: number][];
}

export interface WaitPlace {
  call: string | null;
  caller: string | null;
  count: number;
  waited_ns: number;
  caused_by: { name: string }[];
}

/** As in critical-trace.json. */
export interface CriticalPath {
  length_ns: number;
  notes: string[];
  functions: { name: string; on_path_ns: number; total_ns: number; category: string; file: string | null; line: number | null }[];
  waits: { title: string; places: WaitPlace[] }[];
  strands: { name: string; on_path_ns: number }[];
  stretches: { start_ns: number; length_ns: number; strand: number; function: string; function_ns: number }[];
}

export type CoverageRow = [name: string, file: string, line: number, covered: number, points: number, hits: number];

/** Fractions of 1. A margin is null after a single measurement. */
export interface Curve {
  target: string;
  experiments: number;
  verdict: string;
  slope: [value: number, margin: number | null] | null;
  steps: [speedup: number, gain: number, margin: number | null][];
}

export interface Chart {
  title: string;
  curves: Curve[];
}

export interface Data {
  title: string;
  command: string;
  facts: [what: string, value: string][];
  notes: string[];
  labels?: Label[];
  files?: string[];
  /** The ranks in each column of a heat map. */
  columns?: string[];
  views?: View[];
  messages?: Messages;
  counters?: Counter[];
  critical?: CriticalPath;
  coverage?: CoverageRow[];
  causal?: Chart[];
}
