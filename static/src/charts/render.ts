/** Renders a chart card with ECharts, and downloads it as SVG or PNG. */
import { BarChart, HeatmapChart, LineChart, RadarChart, ScatterChart } from "echarts/charts";
import {
  GridComponent,
  LegendComponent,
  MarkLineComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
} from "echarts/components";
import * as echarts from "echarts/core";
import { LabelLayout } from "echarts/features";
import { CanvasRenderer, SVGRenderer } from "echarts/renderers";
import { createElement, queryElement, queryElements, readEmbeddedJson } from "../dom.ts";
import { buildChartOptions } from "./options.ts";
import type { ChartPoint, ChartSpec } from "./specs.ts";

echarts.use([BarChart, LineChart, ScatterChart, GridComponent, LegendComponent, MarkLineComponent, TooltipComponent]);
echarts.use([HeatmapChart, RadarChart, VisualMapContinuousComponent, LabelLayout, CanvasRenderer, SVGRenderer]);

/** Return the height of a chart that grows with its row count. The style sheet sets the height of the others. */
function computeHeightPx(spec: ChartSpec): number | undefined {
  if (spec.kind === "intervals") return 90 + 52 * spec.rows.length;
  if (spec.kind !== "heatmap") return undefined;
  const rowHeightPx = Math.max(20, Math.min(40, 280 / spec.rows.length));
  return 110 + rowHeightPx * spec.rows.length;
}

function createSvgUrl(spec: ChartSpec, widthPx: number, heightPx: number): string {
  const chart = echarts.init(null, null, { renderer: "svg", ssr: true, width: widthPx, height: heightPx });
  chart.setOption(buildChartOptions(spec));
  return URL.createObjectURL(new Blob([chart.renderToSVGString()], { type: "image/svg+xml" }));
}

/** Render the specification that is embedded in `card`, and bind the card's download buttons. */
export function renderChart(card: HTMLElement): void {
  const spec = readEmbeddedJson<ChartSpec>(card);
  const container = queryElement(".chart", card);
  const heightPx = computeHeightPx(spec);
  if (heightPx) container.style.height = `${heightPx}px`;
  const chart = echarts.init(container);
  chart.setOption(buildChartOptions(spec));
  chart.on("click", ({ data }) => {
    const url = (data as { point?: ChartPoint } | undefined)?.point?.url;
    if (url) location.href = url;
  });
  new ResizeObserver(() => chart.resize()).observe(container);

  for (const button of queryElements("[data-save]", card)) {
    const extension = button.dataset.save;
    button.addEventListener("click", () => {
      const href =
        extension === "svg"
          ? createSvgUrl(spec, chart.getWidth(), chart.getHeight())
          : chart.getDataURL({ pixelRatio: 3 });
      createElement("a", { href, download: `${card.dataset.chart}.${extension}` }).click();
    });
  }
}
