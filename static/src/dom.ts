/** Helpers for querying and creating DOM elements. */

/** Return the first element under `root` that matches `selector`. Throw if there is none. */
export function queryElement<T extends HTMLElement = HTMLElement>(selector: string, root: ParentNode = document): T {
  const element = root.querySelector<T>(selector);
  if (!element) throw new Error(`No element matches the selector "${selector}".`);
  return element;
}

export function queryElements<T extends HTMLElement = HTMLElement>(selector: string, root: ParentNode = document): T[] {
  return [...root.querySelectorAll<T>(selector)];
}

/** Parse the data that Django's `json_script` filter embedded under `root`. */
export function readEmbeddedJson<T>(root: ParentNode): T {
  return JSON.parse(queryElement("script[type='application/json']", root).textContent ?? "null");
}

/** Create an element with `properties`. String `children` become text nodes and are never parsed as HTML. */
export function createElement<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function createSvgElement(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: Element[]
): Element {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** Call `initialize` once for each element that matches `selector`, including those that htmx inserts later. */
export function enhanceElements<T extends HTMLElement>(selector: string, initialize: (element: T) => void): void {
  const initializedElements = new WeakSet<T>();
  const initializeNewElements = () => {
    for (const element of queryElements<T>(selector)) {
      if (initializedElements.has(element)) continue;
      initializedElements.add(element);
      initialize(element);
    }
  };
  initializeNewElements();
  document.addEventListener("htmx:after:settle", initializeNewElements);
}

export function isDialogOpen(): boolean {
  return document.querySelector("dialog[open]") !== null;
}

/** Make the browser ask for confirmation before it leaves the page while `hasUnsavedWork` returns true. */
export function confirmBeforeUnload(hasUnsavedWork: () => boolean): void {
  addEventListener("beforeunload", (event) => {
    if (hasUnsavedWork()) event.preventDefault();
  });
}
