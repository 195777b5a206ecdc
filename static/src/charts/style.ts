/** Colours, number formats and option fragments that all charts share. */
import { createElement } from "../dom.ts";
import type { ChartPoint } from "./specs.ts";

/** The Okabe–Ito palette, which colour-blind readers can distinguish. Series also differ in their symbol. */
export const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31"];
export const TEXT_COLOUR = "#374151";
export const REFERENCE_LINE_STYLE = { color: "#6b7280", type: "dashed", width: 1 };
const SYMBOLS = ["circle", "triangle", "rect", "diamond", "roundRect", "pin", "arrow"];

export function getSymbol(seriesIndex: number): string {
  return SYMBOLS[seriesIndex % SYMBOLS.length];
}

/** Format `value` with 4 significant digits. */
export function formatNumber(value: number): string {
  return Number(value.toPrecision(4)).toLocaleString("en-GB", { maximumFractionDigits: 6 });
}

export function formatOptionalNumber(value: number | null | undefined): string {
  return value == null ? "–" : formatNumber(value);
}

export function buildAxis(title: string, overrides: object = {}) {
  return {
    name: title,
    nameLocation: "middle",
    nameGap: 28,
    nameTextStyle: { color: TEXT_COLOUR },
    scale: true,
    axisLine: { onZero: false },
    splitLine: { lineStyle: { color: "#eceef1" } },
    ...overrides,
  };
}

export function buildLayout({ hasLegend }: { hasLegend: boolean }) {
  return {
    grid: {
      left: 16,
      right: 36,
      top: hasLegend ? 44 : 20,
      bottom: 12,
      outerBoundsMode: "same",
      outerBoundsContain: "all",
    },
    legend: { show: hasLegend, top: 4, type: "scroll" },
  };
}

/** Return a tooltip as DOM elements, so that a name containing markup is displayed as text. */
export function createTooltip(title: string | undefined, lines: string[], point?: ChartPoint): HTMLElement {
  const rows = lines.map((line) => createElement("div", {}, line));
  const tooltip = createElement("div", {}, createElement("strong", {}, title ?? ""), ...rows);
  if (point?.is_image) {
    tooltip.append(createElement("img", { src: `${point.url}thumbnail.jpg`, width: 180, className: "mt-1 rounded" }));
  }
  return tooltip;
}
