/** The chart specifications that the server embeds in a page. `webapp/core/charts.py` defines them. */

export interface ChartPoint {
  x: number;
  y?: number;
  label?: string;
  /** The page that a click opens. */
  url?: string | null;
  /** Whether `url` is an image's page. The tooltip then shows the image's thumbnail. */
  is_image?: boolean;
}

export interface ScatterSpec {
  kind: "scatter";
  x_label: string;
  y_label: string;
  /** Draw y = x, on equal axes. */
  show_diagonal?: boolean;
  /** Draw the unit circle, for correlations. */
  show_unit_circle?: boolean;
  /** Write each point's label beside it. */
  show_point_labels?: boolean;
  /** Tick labels for x = 0, 1, 2 and so on. The y axis then also spans `guide_lines`. */
  x_tick_labels?: string[];
  /** Vertical (`x`) or horizontal (`y`) reference lines. */
  guide_lines?: { x?: number; y?: number; label?: string }[];
  series: { name: string; points: ChartPoint[]; is_joined?: boolean }[];
}

export interface IntervalRow {
  label: string;
  mean: number;
  low: number | null;
  high: number | null;
  note?: string;
  url?: string;
  points?: ChartPoint[];
}

export interface IntervalsSpec {
  kind: "intervals";
  x_label: string;
  target?: number | null;
  rows: IntervalRow[];
}

export interface ValueSeries {
  name: string;
  values: (number | null)[];
}

export interface BarsSpec {
  kind: "bars";
  x_label: string;
  y_label: string;
  labels: string[];
  series: ValueSeries[];
}

export interface RadarSpec {
  kind: "radar";
  axes: string[];
  series: ValueSeries[];
}

export interface HeatmapSpec {
  kind: "heatmap";
  columns: string[];
  rows: string[];
  values: (number | null)[][];
  /** The bottom of the colour scale. A negative value selects a diverging palette. */
  low: number;
  /** The top of the colour scale. The default is 1. */
  high?: number;
}

export type ChartSpec = ScatterSpec | IntervalsSpec | BarsSpec | RadarSpec | HeatmapSpec;
