/** Loaded on every page: configures htmx, and enhances the elements that have a known data attribute. */
import htmx from "htmx.org";
import { getCsrfToken } from "../api/client.ts";
import { enhanceElements, queryElement } from "../dom.ts";
import { setUpSelection } from "../selection.ts";

function setOfflineAlertVisible(isVisible: boolean): void {
  queryElement("#offline").hidden = !isVisible;
}

htmx.config.includeIndicatorCSS = false;
document.addEventListener("htmx:config:request", (event) => {
  (event as CustomEvent).detail.ctx.request.headers["X-CSRFToken"] = getCsrfToken();
});
document.addEventListener("htmx:error", (event) => {
  setOfflineAlertVisible((event as CustomEvent).detail.error?.name !== "AbortError");
});
document.addEventListener("htmx:after:request", () => setOfflineAlertVisible(false));
// An error response is a full page, and must not replace a fragment.
document.addEventListener("htmx:before:swap", (event) => {
  if ((event as CustomEvent).detail.ctx.response.status >= 400) {
    event.preventDefault();
    setOfflineAlertVisible(true);
  }
});

enhanceElements<HTMLFormElement>("form[data-selection]", setUpSelection);

enhanceElements<HTMLSelectElement>("select[data-lookup]", async (select) => {
  const { setUpLookup } = await import("../lookup.ts");
  setUpLookup(select);
});

enhanceElements("[data-chart]", async (card) => {
  const { renderChart } = await import("../charts/render.ts");
  renderChart(card);
});

// `data-resets` names the fields that are omitted from the submission when this field changes.
enhanceElements<HTMLFormElement>("form[data-autosubmit]", (form) => {
  form.addEventListener("change", (event) => {
    const dependentNames = (event.target as HTMLElement).dataset.resets?.split(" ") ?? [];
    for (const name of dependentNames) form[name].disabled = true;
    form.requestSubmit();
  });
});

enhanceElements<HTMLInputElement>("input[data-copy]", (input) => {
  input.addEventListener("focus", () => input.select());
});

// `data-fills` is the selector of the input that receives the selected value.
enhanceElements<HTMLSelectElement>("select[data-fills]", (select) => {
  select.addEventListener("input", () => {
    queryElement<HTMLInputElement>(select.dataset.fills!).value = select.value;
  });
});

enhanceElements("[data-confirm]", (button) => {
  button.addEventListener("click", (event) => {
    if (!confirm(button.dataset.confirm)) event.preventDefault();
  });
});

enhanceElements("[data-print]", (button) => {
  button.addEventListener("click", () => print());
});

enhanceElements<HTMLFormElement>("form[data-busy]", (form) => {
  form.addEventListener("submit", () => queryElement("button", form).classList.add("btn-loading"));
  addEventListener("pageshow", () => queryElement("button", form).classList.remove("btn-loading"));
});

// Scrolls the current tab into view on a narrow screen.
enhanceElements(".tabs [aria-current]", (tab) => {
  tab.parentElement!.scrollLeft = tab.offsetLeft - innerWidth / 3;
});
