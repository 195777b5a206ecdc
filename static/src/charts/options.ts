/** Converts each kind of chart specification to ECharts options. */
import type { BarsSpec, ChartPoint, ChartSpec, HeatmapSpec, IntervalsSpec, RadarSpec, ScatterSpec } from "./specs.ts";
import {
  buildAxis,
  buildLayout,
  COLOURS,
  createTooltip,
  formatNumber,
  formatOptionalNumber,
  getSymbol,
  REFERENCE_LINE_STYLE,
  TEXT_COLOUR,
} from "./style.ts";

/** The argument that ECharts passes to a formatter. */
interface FormatterParams {
  data: { value: number[]; point?: ChartPoint };
}

interface AxisRange {
  min: number;
  max: number;
}

const CORRELATION_RANGE: AxisRange = { min: -1.2, max: 1.2 };
/** The circles of a correlation plot on which 100% and 50% of a variable's variance is explained. */
const CORRELATION_CIRCLE_RADII = [1, Math.SQRT1_2];

function buildReferenceLines(lines: object[]) {
  return {
    silent: true,
    symbol: "none",
    lineStyle: REFERENCE_LINE_STYLE,
    label: { position: "insideEndTop", formatter: "{b}" },
    data: lines,
  };
}

/** Return a range that contains `values` with a margin, and whose ends are multiples of a power of ten. */
function computeRoundedRange(values: number[]): AxisRange {
  // Spreading `values` into `Math.min` would exceed the argument limit for a large series.
  const minimum = values.reduce((a, b) => Math.min(a, b));
  const maximum = values.reduce((a, b) => Math.max(a, b));
  const step = 10 ** Math.floor(Math.log10((maximum - minimum || 1) / 2));
  return {
    min: Number((Math.floor(minimum / step - 0.2) * step).toPrecision(12)),
    max: Number((Math.ceil(maximum / step + 0.2) * step).toPrecision(12)),
  };
}

function buildCircleSeries(radius: number) {
  const angles = Array.from({ length: 73 }, (_, index) => (index * Math.PI) / 36);
  const data = angles.map((angle) => [radius * Math.cos(angle), radius * Math.sin(angle)]);
  return { type: "line", silent: true, symbol: "none", lineStyle: REFERENCE_LINE_STYLE, data };
}

/** Return the range that both axes share, if the chart needs equal axes. */
function computeSharedRange(spec: ScatterSpec, points: ChartPoint[]): AxisRange | undefined {
  if (spec.show_diagonal) return computeRoundedRange(points.flatMap((point) => [point.x, point.y!]));
  return spec.show_unit_circle ? CORRELATION_RANGE : undefined;
}

function getSymbolSize(spec: ScatterSpec, seriesIndex: number, pointCount: number): number {
  if (pointCount > 2000 || (spec.series[seriesIndex].is_joined && pointCount > 50)) return 4;
  // In a chart with named ticks, the series after the first highlight points of the first.
  return spec.x_tick_labels && seriesIndex > 0 ? 15 : 9;
}

function buildScatterOptions(spec: ScatterSpec) {
  const { x_tick_labels: ticks } = spec;
  const lines = spec.guide_lines ?? [];
  const points = spec.series.flatMap((series) => series.points);
  const sharedRange = computeSharedRange(spec, points);
  const referenceLines: object[] = lines.map((line) => ({ xAxis: line.x, yAxis: line.y, name: line.label ?? "" }));
  if (sharedRange && spec.show_diagonal) {
    const { min, max } = sharedRange;
    referenceLines.push([{ coord: [min, min], name: "perfect agreement" }, { coord: [max, max] }]);
  }
  const tickAxis = ticks && {
    minInterval: 1,
    min: 0,
    max: "dataMax",
    axisLabel: { hideOverlap: true, formatter: (index: number) => ticks[index] ?? "" },
  };
  const yRange = ticks && points.length ? computeRoundedRange([...points, ...lines].map(({ y }) => y!)) : sharedRange;
  const dataSeries = spec.series.map((series, index) => ({
    type: series.is_joined ? "line" : "scatter",
    name: series.name,
    symbol: getSymbol(index),
    symbolSize: getSymbolSize(spec, index, points.length),
    large: points.length > 5000,
    progressive: 0,
    itemStyle: { opacity: spec.show_point_labels || series.is_joined ? 1 : 0.65 },
    label: {
      show: spec.show_point_labels,
      position: "top",
      color: TEXT_COLOUR,
      formatter: ({ data }: FormatterParams) => data.point?.label,
    },
    labelLayout: { moveOverlap: "shiftY" },
    data: series.points.map((point) => ({ value: [point.x, point.y], point })),
    markLine: index === 0 ? buildReferenceLines(referenceLines) : undefined,
  }));
  return {
    ...buildLayout({ hasLegend: spec.series.length > 1 }),
    xAxis: buildAxis(spec.x_label, tickAxis || sharedRange),
    yAxis: buildAxis(spec.y_label, yRange),
    tooltip: {
      formatter({ data }: FormatterParams) {
        const xText = `${spec.x_label}: ${formatNumber(data.value[0])}`;
        const yText = `${spec.y_label}: ${formatNumber(data.value[1])}`;
        return createTooltip(data.point?.label, ticks ? [yText] : [xText, yText], data.point);
      },
    },
    series: [...dataSeries, ...(spec.show_unit_circle ? CORRELATION_CIRCLE_RADII.map(buildCircleSeries) : [])],
  };
}

function buildIntervalsOptions(spec: IntervalsSpec) {
  const { rows } = spec;
  const intervalSeries = rows.map((row, rowIndex) => ({
    type: "line",
    silent: true,
    symbol: "rect",
    symbolSize: [2, 12],
    color: COLOURS[0],
    data: row.low === null ? [] : [row.low, row.high].map((bound) => [bound, rowIndex]),
  }));
  const observationSeries = {
    type: "scatter",
    symbolSize: 7,
    itemStyle: { color: "#6b7280", opacity: 0.55 },
    // Observations are drawn below their interval, on three lines to reduce overlap.
    data: rows.flatMap((row, rowIndex) =>
      (row.points ?? []).map((point, index) => ({
        value: [point.x, rowIndex],
        point,
        symbolOffset: [0, 11 + (index % 3) * 3],
      })),
    ),
  };
  const meanSeries = {
    type: "scatter",
    symbol: "diamond",
    symbolSize: 15,
    z: 5,
    itemStyle: { color: COLOURS[0], opacity: 1 },
    label: {
      show: true,
      position: "top",
      distance: 3,
      color: TEXT_COLOUR,
      formatter({ data }: FormatterParams) {
        const [mean, rowIndex] = data.value;
        return `${formatNumber(Number(mean.toPrecision(3)))} ${rows[rowIndex].note ?? ""}`;
      },
    },
    data: rows.map((row, rowIndex) => ({ value: [row.mean, rowIndex], point: { url: row.url } })),
    markLine: buildReferenceLines(spec.target == null ? [] : [{ xAxis: spec.target, name: "target" }]),
  };
  return {
    ...buildLayout({ hasLegend: false }),
    xAxis: buildAxis(spec.x_label),
    yAxis: {
      type: "category",
      inverse: true,
      data: rows.map((row) => row.label),
      axisLine: { onZero: false, lineStyle: { color: "#cbd0d6" } },
      axisLabel: { color: TEXT_COLOUR, fontSize: 13, width: 170, overflow: "truncate", interval: 0 },
    },
    tooltip: {
      formatter({ data }: FormatterParams) {
        const [value, rowIndex] = data.value;
        return createTooltip(data.point?.label ?? rows[rowIndex].label, [formatNumber(value)], data.point);
      },
    },
    series: [...intervalSeries, observationSeries, meanSeries],
  };
}

function buildBarsOptions(spec: BarsSpec) {
  const axisLabel = spec.x_label ? {} : { interval: 0, rotate: spec.labels.length > 8 ? 45 : 0 };
  return {
    ...buildLayout({ hasLegend: spec.series.length > 1 }),
    xAxis: buildAxis(spec.x_label, { type: "category", data: spec.labels, axisLabel }),
    yAxis: buildAxis(spec.y_label, { scale: false }),
    tooltip: { trigger: "axis", renderMode: "richText", valueFormatter: formatOptionalNumber },
    series: spec.series.map((series) => ({ type: "bar", name: series.name, data: series.values, barMaxWidth: 60 })),
  };
}

function buildRadarOptions(spec: RadarSpec) {
  const values = spec.series.flatMap((series) => series.values.filter((value) => value !== null));
  const range = { min: Math.min(0, ...values), max: Math.ceil(Math.max(...values)) };
  return {
    legend: { top: 4, type: "scroll" },
    radar: {
      indicator: spec.axes.map((name) => ({ name, ...range })),
      center: ["50%", "56%"],
      radius: "64%",
      axisName: { color: TEXT_COLOUR },
      splitArea: { show: false },
    },
    tooltip: { renderMode: "richText", valueFormatter: formatOptionalNumber },
    series: {
      type: "radar",
      data: spec.series.map((series, index) => ({
        name: series.name,
        value: series.values,
        symbol: getSymbol(index),
        symbolSize: 7,
      })),
    },
  };
}

function buildHeatmapAxis(labels: string[], labelOverrides: object = {}) {
  return {
    type: "category",
    data: labels,
    axisLabel: { interval: 0, width: 150, overflow: "truncate", ...labelOverrides },
  };
}

function buildHeatmapOptions(spec: HeatmapSpec) {
  const maximum = spec.high ?? 1;
  const palette = spec.low < 0 ? ["#f0a15a", "#ffffff", "#63a9d6"] : ["#ffffff", "#63a9d6"];
  const cells = spec.values.flatMap((row, rowIndex) =>
    row.flatMap((value, columnIndex) => (value === null ? [] : [{ value: [columnIndex, rowIndex, value] }])),
  );
  return {
    ...buildLayout({ hasLegend: false }),
    xAxis: buildHeatmapAxis(spec.columns, { rotate: spec.columns.length > 5 ? 40 : 0 }),
    yAxis: { ...buildHeatmapAxis(spec.rows), inverse: true },
    visualMap: { show: false, min: spec.low, max: maximum, inRange: { color: palette } },
    tooltip: {
      formatter({ data }: FormatterParams) {
        const [columnIndex, rowIndex, value] = data.value;
        return createTooltip(`${spec.rows[rowIndex]}, ${spec.columns[columnIndex]}`, [formatNumber(value)]);
      },
    },
    series: {
      type: "heatmap",
      label: {
        show: spec.columns.length <= 14,
        color: "#111",
        formatter: ({ data }: FormatterParams) => data.value[2].toFixed(maximum > 1 ? 1 : 2),
      },
      data: cells,
    },
  };
}

function buildKindOptions(spec: ChartSpec): object {
  switch (spec.kind) {
    case "scatter":
      return buildScatterOptions(spec);
    case "intervals":
      return buildIntervalsOptions(spec);
    case "bars":
      return buildBarsOptions(spec);
    case "radar":
      return buildRadarOptions(spec);
    case "heatmap":
      return buildHeatmapOptions(spec);
  }
}

export function buildChartOptions(spec: ChartSpec) {
  return { color: COLOURS, animation: false, backgroundColor: "#fff", ...buildKindOptions(spec) };
}
